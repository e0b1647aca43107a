"""Moving a project's ranges to the versions of its siblings that are being released."""

from collections.abc import Iterator, Mapping
from typing import Any

from packaging.requirements import Requirement
from packaging.version import Version

from agent_skills_workspace.releasing.versions import compatible_range
from agent_skills_workspace.workspace import name_of, uv_table


def followed(line: str, versions: Mapping[str, Version]) -> str:
    """The requirement, with a new range if it shuts out a version in `versions`."""
    if (version := versions.get(name_of(line))) is None or "@" in line.partition(";")[0]:
        return line
    requirement = Requirement(line)
    if requirement.specifier.contains(version, prereleases=True):
        return line
    extras = f"[{','.join(sorted(requirement.extras))}]" if requirement.extras else ""
    pinned = any(each.operator == "==" and "*" not in each.version for each in requirement.specifier)
    marker = f"; {requirement.marker}" if requirement.marker else ""
    return f"{requirement.name}{extras}{f'=={version}' if pinned else compatible_range(version)}{marker}"


def follow(document: dict[str, Any], versions: Mapping[str, Version]) -> None:
    """Change every such range in a pyproject.toml, development groups included."""
    for lines in _requirement_lists(document):
        for index, line in enumerate(lines):
            if isinstance(line, str) and (new := followed(line, versions)) != line:
                lines[index] = new


def _requirement_lists(document: dict[str, Any]) -> Iterator[list[Any]]:
    project = document.get("project", {})
    yield project.get("dependencies", [])
    yield from project.get("optional-dependencies", {}).values()
    yield from document.get("dependency-groups", {}).values()
    yield uv_table(document).get("dev-dependencies", [])
