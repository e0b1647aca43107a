"""A uv workspace and its members, read from their pyproject.toml files alone."""

import re
import tomllib
from collections.abc import Iterable
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cached_property
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from typing import Any, Self

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from agent_skills_workspace.errors import RepoError

PYPROJECT = "pyproject.toml"
_NOT_SHIPPED = ("test", "tests", "docs", "examples", "scripts", "tools", "benchmarks")


def parse_toml(text: str, origin: object) -> dict[str, Any]:
    """Parse TOML, naming `origin` in the error."""
    try:
        return tomllib.loads(text.removeprefix("\ufeff"))
    except tomllib.TOMLDecodeError as error:
        raise RepoError(f"{origin} is not valid TOML: {error}") from None


def read_toml(path: Path) -> dict[str, Any]:
    """Parse the TOML file at `path`."""
    try:
        return parse_toml(path.read_text("utf-8"), path)
    except UnicodeDecodeError:
        raise RepoError(f"{path} is not UTF-8. Save it as UTF-8.") from None


def uv_table(project: dict[str, Any]) -> dict[str, Any]:
    """`[tool.uv]` of a parsed pyproject.toml."""
    return dict(project.get("tool", {}).get("uv", {}))


def name_of(requirement: str) -> str:
    """The normalized name that a requirement starts with."""
    return canonicalize_name(re.split(r"[^\w.-]", requirement.strip(), maxsplit=1)[0])


def declared(project: dict[str, Any]) -> list[str]:
    """The dependencies in a parsed pyproject.toml, then those of its extras."""
    table = project.get("project", {})
    extras = table.get("optional-dependencies", {}).values()
    return [*table.get("dependencies", []), *(line for extra in extras for line in extra)]


@dataclass(frozen=True, eq=False)
class Member:
    """One package of the workspace."""

    name: str
    """Normalized."""
    folder: Path
    relative: str
    """The folder from the workspace's root, with forward slashes: `.` for the root itself."""
    project: dict[str, Any]
    """The whole pyproject.toml, parsed."""
    siblings: frozenset[str]
    """The other members that it depends on, through extras too."""

    @property
    def version(self) -> str:
        """The declared version."""
        if "version" not in self.project["project"]:
            raise RepoError(f'{self.relative}/{PYPROJECT} declares no version. Add version = "1.0.0" to [project].')
        return str(self.project["project"]["version"])

    @property
    def is_package(self) -> bool:
        """Whether uv builds it."""
        return bool(uv_table(self.project).get("package", "build-system" in self.project))

    @cached_property
    def requirements(self) -> tuple[Requirement, ...]:
        """Its dependencies, then those of its extras."""
        try:
            return tuple(Requirement(line) for line in declared(self.project))
        except InvalidRequirement as error:
            raise RepoError(f"{self.relative}/{PYPROJECT} has an invalid dependency: {error}") from None

    @property
    def skill_modules(self) -> tuple[str, ...]:
        """The modules that its `agent_skills` entry points name."""
        points = self.project["project"].get("entry-points", {}).get("agent_skills", {})
        return tuple(dict.fromkeys(target.partition(":")[0].strip() for target in points.values()))

    @cached_property
    def source_root(self) -> Path:
        """The folder that holds its top-level modules."""
        default = "src" if (self.folder / "src").is_dir() else ""
        return self.folder / str(uv_table(self.project).get("build-backend", {}).get("module-root", default))

    @cached_property
    def modules(self) -> dict[str, Path]:
        """The file or folder of each top-level module that it ships."""
        named = uv_table(self.project).get("build-backend", {}).get("module-name", [])
        expected = [self.name.replace("-", "_"), *self.skill_modules, *([named] if isinstance(named, str) else named)]
        tops = {module.partition(".")[0] for module in expected}
        code = [path for path in sorted(self.source_root.glob("*")) if path.suffix == ".py" or path.is_dir()]
        if self.source_root == self.folder:  # A flat layout keeps its tests and scripts beside the code.
            packages = [path for path in code if (path / "__init__.py").is_file() and path.name not in _NOT_SHIPPED]
            code = [path for path in code if path.stem in tops] or packages
        code = [path for path in code if path.is_file() or any(path.rglob("*.py"))]
        return {path.stem: path for path in code if path.name.removesuffix(".py").isidentifier()}

    @property
    def manifests(self) -> tuple[Path, ...]:
        """Where the `skill.json` of each of `skill_modules` belongs, whether or not it is there."""
        folders = (self.source_root.joinpath(*module.split(".")) for module in self.skill_modules)
        return tuple((each.parent if each.with_suffix(".py").is_file() else each) / "skill.json" for each in folders)


@dataclass(frozen=True, eq=False)
class Workspace:
    """The packages that one root pyproject.toml gathers."""

    root: Path
    project: dict[str, Any]
    """The root's pyproject.toml, parsed."""
    members: dict[str, Member]
    """By normalized name, sorted. The root is one only when it is a package with code of its own."""

    @classmethod
    def find(cls, start: Path) -> Self:
        """The workspace that holds `start`."""
        start = start.resolve()
        for root in (start, *start.parents):
            if (root / PYPROJECT).is_file() and "workspace" in uv_table(project := read_toml(root / PYPROJECT)):
                return cls(root, project, _read_members(root, project))
        raise RepoError(f"No {PYPROJECT} in or above {start} has [tool.uv.workspace]. Run this inside a uv workspace.")

    def named(self, names: Iterable[str]) -> list[Member]:
        """The members with these names, however they are spelled."""
        wanted = list(dict.fromkeys(canonicalize_name(name) for name in names))
        if unknown := [name for name in wanted if name not in self.members]:
            raise RepoError(f"No member is named {', '.join(unknown)}. Choose from: {', '.join(self.members)}.")
        return [self.members[name] for name in wanted]

    def dependants(self, names: Iterable[str]) -> set[str]:
        """The members that depend on any of `names`, directly or not, without `names` themselves."""
        users: dict[str, set[str]] = {}
        for member in self.members.values():
            for sibling in member.siblings:
                users.setdefault(sibling, set()).add(member.name)
        start = set(names)
        return reachable(start, users) - start

    def with_dependencies(self, name: str) -> list[Member]:
        """A member and the members that it depends on, directly or not."""
        edges = {member.name: set(member.siblings) for member in self.members.values()}
        return [self.members[each] for each in sorted(reachable([name], edges))]

    def in_order(self) -> list[Member]:
        """Every member, each after the ones it depends on."""
        graph = {name: sorted(member.siblings) for name, member in self.members.items()}
        try:
            return [self.members[name] for name in TopologicalSorter(graph).static_order()]
        except CycleError as error:
            cycle = " -> ".join(reversed(error.args[1]))
            raise RepoError(f"Dependency cycle: {cycle}. Move what they share into a package of its own.") from None


def reachable(start: Iterable[str], edges: dict[str, set[str]]) -> set[str]:
    """`start` and all that the edges lead to from there."""
    found = set(start)
    pending = list(found)
    while pending:
        new = edges.get(pending.pop(), set()) - found
        found |= new
        pending += new
    return found


def _read_members(root: Path, project: dict[str, Any]) -> dict[str, Member]:
    table = uv_table(project)["workspace"]
    patterns, excluded = ([Path(each).as_posix() for each in table.get(key, [])] for key in ("members", "exclude"))
    files = {file for pattern in patterns for file in root.glob(f"{pattern}/{PYPROJECT}")} - {root / PYPROJECT}
    folders = sorted(file.parent.relative_to(root).as_posix() for file in files)
    projects = {
        folder: read_toml(root / folder / PYPROJECT)
        for folder in folders
        if not any(fnmatchcase(folder, pattern) for pattern in excluded)
    }
    if _root_ships_code(root, project):
        projects["."] = project
    places: dict[str, str] = {}
    for folder, parsed in projects.items():
        if "name" not in parsed.get("project", {}):
            raise RepoError(f"{folder}/{PYPROJECT} has no [project] name. Add one, or exclude it from the workspace.")
        name: str = canonicalize_name(parsed["project"]["name"])
        if places.setdefault(name, folder) != folder:
            raise RepoError(f"Both {places[name]} and {folder} are named {name}. Rename one.")
    members = {}
    for name, folder in sorted(places.items()):
        siblings = frozenset(each for each in map(name_of, declared(projects[folder])) if each in places) - {name}
        members[name] = Member(name, root / folder, folder, projects[folder], siblings)
    return members


def _root_ships_code(root: Path, project: dict[str, Any]) -> bool:
    """A root that only lists the members has nothing to test or release."""
    if "name" not in project.get("project", {}):
        return False
    member = Member(canonicalize_name(project["project"]["name"]), root, ".", project, frozenset())
    return member.is_package and bool(member.modules)
