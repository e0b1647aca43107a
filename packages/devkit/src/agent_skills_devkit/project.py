"""An author's packages, as their `pyproject.toml` files describe them."""

import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from agent_skills_core.manifest import FILE_NAME

PYPROJECT = "pyproject.toml"


class DevkitError(Exception):
    """The work cannot start. The message says what to do."""


@dataclass(frozen=True)
class Project:
    """The source of one distribution of skills."""

    folder: Path
    name: str
    modules: dict[str, str]
    """By the name of their entry point."""
    import_roots: tuple[Path, ...]
    """Its own source folder, then those of its workspace."""
    metadata_schema: Path | None

    def manifest_file(self, module: str) -> Path:
        """Where the `skill.json` of one of its modules belongs."""
        root = self.import_roots[0]
        place = root.joinpath(*module.split("."))
        folder = place if place.is_dir() else place.parent
        if folder == root or not folder.is_dir():
            raise DevkitError(f"{self.name}: its entry point names {module}, but there is no folder {place}.")
        return folder / FILE_NAME

    @property
    def case_files(self) -> list[Path]:
        """`tests/cases.jsonl`, and the JSONL files under `tests/cases`."""
        files = [*self.folder.glob("tests/cases.*"), *self.folder.glob("tests/cases/**/*")]
        return sorted(file for file in files if file.suffix.lower() == ".jsonl" and not file.name.startswith("."))


def find_projects(path: Path) -> list[Project]:
    """The package at `path` or, if that is a workspace, its members that hold skills."""
    folder = (path.parent if path.name == PYPROJECT else path).resolve()
    if not (folder / PYPROJECT).is_file():
        raise DevkitError(f"{folder} has no {PYPROJECT}. Name a package or a workspace, or make one with `skctl init`.")
    root = workspace_of(folder) or folder
    members = _members(root)
    sources = [_source(member) for member in members]
    projects = []
    for each in dict.fromkeys([folder, *members] if folder == root else [folder]):
        if points := _setting(each, "project", "entry-points", "agent_skills"):
            modules = {name: target.partition(":")[0].strip() for name, target in points.items()}
            roots = tuple(dict.fromkeys([_source(each), *sources]))
            name = _setting(each, "project", "name") or each.name
            projects.append(Project(each, name, modules, roots, _metadata_schema(each) or _metadata_schema(root)))
    if not projects:
        raise DevkitError(f"{folder} holds no skills. A package names them in [project.entry-points.agent_skills].")
    return projects


def member_patterns(folder: Path) -> list[str]:
    """The globs of the workspace at `folder`, if there is one."""
    return _setting(folder, "tool", "uv", "workspace", "members") or []


def workspace_of(folder: Path) -> Path | None:
    """The workspace that has `folder` as a member, or would once it exists."""
    return next((root for root in folder.parents if _is_member(root, folder)), None)


def _is_member(root: Path, folder: Path) -> bool:
    def matches(patterns: list[str]) -> bool:
        return any(len(folder.parts) == len((root / p).parts) and folder.match(str(Path(p))) for p in patterns)

    return matches(member_patterns(root)) and not matches(_setting(root, "tool", "uv", "workspace", "exclude") or [])


def _members(root: Path) -> list[Path]:
    found = {file.parent for pattern in member_patterns(root) for file in root.glob(f"{pattern}/{PYPROJECT}")}
    return sorted(folder for folder in found if _is_member(root, folder))


def _source(folder: Path) -> Path:
    declared: str | None = _setting(folder, "tool", "uv", "build-backend", "module-root")
    if declared is not None:
        return folder / declared
    return folder / "src" if (folder / "src").is_dir() else folder


def _metadata_schema(folder: Path) -> Path | None:
    name: str | None = _setting(folder, "tool", "agent-skills", "metadata-schema")
    return folder / name if name else None


def _setting(folder: Path, *keys: str) -> Any:
    try:
        value: Any = tomllib.loads((folder / PYPROJECT).read_text("utf-8-sig"))
    except FileNotFoundError:
        return None
    except ValueError as error:
        raise DevkitError(f"{folder / PYPROJECT} is not valid TOML in UTF-8: {error}") from None
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value
