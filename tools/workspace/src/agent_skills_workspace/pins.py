"""Which third-party pins changed, and who uses them."""

from collections.abc import Iterable
from typing import Any

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from agent_skills_workspace.workspace import name_of, reachable, uv_table

PIN_KEYS = ("constraint-dependencies", "override-dependencies")


def constraints(project: dict[str, Any]) -> set[tuple[str, str]]:
    """The name and text of each constraint in the root's pyproject.toml."""
    table = uv_table(project)
    return {(name_of(line), "".join(line.split())) for key in PIN_KEYS for line in table.get(key, [])}


def without_constraints(project: dict[str, Any]) -> dict[str, Any]:
    """The rest of the root's pyproject.toml."""
    rest = {key: value for key, value in uv_table(project).items() if key not in PIN_KEYS}
    return {**project, "tool": {**project.get("tool", {}), "uv": rest}}


def locked(lock: dict[str, Any]) -> set[tuple[str, str]]:
    """The name, and the version and source, of each third-party package in a uv.lock."""
    return {
        (package["name"], f"{package.get('version')} {package.get('source')}")
        for package in lock.get("package", [])
        if not {"editable", "virtual"} & package.get("source", {}).keys()
    }


def groups(project: dict[str, Any], names: Iterable[str] | None = None) -> list[str]:
    """The requirements in a project's dependency groups: all, or those named and what they include."""
    table = {"dev": [], **project.get("dependency-groups", {})}
    table["dev"] = [*table["dev"], *uv_table(project).get("dev-dependencies", [])]
    includes = {name: {e["include-group"] for e in entries if isinstance(e, dict)} for name, entries in table.items()}
    chosen = reachable(table if names is None else names, includes)
    return [entry for name in chosen for entry in table.get(name, []) if isinstance(entry, str)]


class Usage:
    """What each requirement brings with it: by the locks, or else by what is installed here."""

    def __init__(self, locks: Iterable[dict[str, Any]], members: Iterable[str]) -> None:
        self._members = set(members)
        self._edges: dict[str, set[str] | None] = {}
        for package in (package for lock in locks for package in lock.get("package", [])):
            name = package["name"]
            extras = {f"{name}[{extra}]": uses for extra, uses in package.get("optional-dependencies", {}).items()}
            for node, uses in {name: package.get("dependencies", []), **extras}.items():
                found = {each for use in uses for each in _nodes(use["name"], use.get("extra", []))}
                self._edges[node] = found | (self._edges.get(node) or set())

    def reaches(self, requirements: Iterable[str], names: set[str]) -> bool:
        """Whether the requirements bring in any of `names`. What cannot be traced is taken to."""
        pending = [node for each in map(Requirement, requirements) for node in _nodes(each.name, each.extras)]
        seen = set()
        while pending:
            node = pending.pop()
            if node in seen or node.partition("[")[0] in self._members:
                continue
            seen.add(node)
            if node not in self._edges:
                self._edges[node] = _installed(node)
            uses = self._edges[node]
            if node in names or uses is None:
                return True
            pending += uses
        return False


def _nodes(name: str, extras: Iterable[str]) -> list[str]:
    name = canonicalize_name(name)
    return [name, *(f"{name}[{canonicalize_name(extra)}]" for extra in extras)]


def _installed(node: str) -> set[str] | None:
    from importlib import metadata  # Slow to import, and a lock makes it needless.

    name, _, extra = node.removesuffix("]").partition("[")
    try:
        requirements = map(Requirement, metadata.requires(name) or [])
    except metadata.PackageNotFoundError:
        return None
    used = (each for each in requirements if not each.marker or each.marker.evaluate({"extra": extra}))
    return {node for each in used for node in _nodes(each.name, each.extras)}
