"""Whether each member declares what its shipped code imports."""

import ast
import sys
from collections.abc import Iterator
from importlib import metadata
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from agent_skills_workspace.workspace import Member, Workspace

# The standard library of the oldest supported Python lacks the newer names.
_BUILT_IN = sys.stdlib_module_names | {"__main__", "_typeshed", "annotationlib", "compression"}


def import_failures(workspace: Workspace) -> Iterator[str]:
    """One line for each module that a member imports and may not."""
    providers = {top: set(map(_normal, names)) for top, names in metadata.packages_distributions().items()}
    owners: dict[str, set[str]] = {}
    for member in workspace.members.values():
        for top in member.modules:
            owners.setdefault(top, set()).add(member.name)
    for member in workspace.members.values():
        places: dict[str, str] = {}
        for file in _files(member):
            where = file.relative_to(workspace.root).as_posix()
            try:
                for top, line in _imports(file):
                    places.setdefault(top, f"{where}:{line}")
            except SyntaxError as error:
                yield f"{where}:{error.lineno} is not valid Python: {error.msg}."
        allowed = _allowed(member)
        for top in sorted(places.keys() - _BUILT_IN - member.modules.keys()):
            ours = owners.get(top, set())
            sources = ours or providers.get(top, set())
            if member.skill_modules and ours and all(workspace.members[name].skill_modules for name in ours):
                yield f"{places[top]} imports {top}, another skill. Move what they share into a library package."
            elif not allowed & (sources or {_normal(top)}):
                fix = f"Add {' or '.join(sorted(sources)) or 'its package'} to {member.relative}/pyproject.toml"
                doubt = "" if sources else ", or if it is there, run `uv sync --all-packages --all-extras`"
                yield f"{places[top]} imports {top}, which {member.name} does not declare. {fix}{doubt}."


def _normal(name: str) -> str:
    return canonicalize_name(name)


def _files(member: Member) -> list[Path]:
    return [file for path in member.modules.values() for file in (sorted(path.rglob("*.py")) or [path])]


def _imports(file: Path) -> Iterator[tuple[str, int]]:
    for node in ast.walk(ast.parse(file.read_bytes(), file)):
        if isinstance(node, ast.Import):
            yield from ((alias.name.partition(".")[0], node.lineno) for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            yield node.module.partition(".")[0], node.lineno


def _allowed(member: Member) -> set[str]:
    """What it declares, and what those pin exactly: such a part, like pydantic-core, has no range of its own."""
    names = {_normal(requirement.name) for requirement in member.requirements}
    for name in names - member.siblings:
        try:
            parts = map(Requirement, metadata.requires(name) or [])
        except metadata.PackageNotFoundError:
            continue
        pinned = (part for part in parts if any(each.operator == "==" for each in part.specifier))
        names |= {_normal(part.name) for part in pinned if "extra" not in str(part.marker)}
    return names
