"""Makes an export's files, and saves them without losing anyone's."""

import json
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import cast, get_args

from agent_skills_core import ErrorKind, SkillError
from agent_skills_runtime import Runtime
from agent_skills_runtime.toolset import Provider

from agent_skills_bridges.export.skill_md import folder_name, skill_md

FORMATS = (*get_args(Provider), "skill-md")


def export(
    runtime: Runtime, form: str, include: Sequence[str] = (), exclude: Sequence[str] = (), config: Path | None = None
) -> dict[str, str]:
    """Each file's text by its relative path. `config` is the file that skctl is to be given. Raises `SkillError`."""
    try:
        # With no cut there is no tool for reading on, which only a live toolset could answer.
        toolset = runtime.toolset(include=include or None, exclude=exclude, max_result_chars=None)
        if not (names := [tool.name for tool in toolset.tools()]):
            raise SkillError(ErrorKind.NOT_FOUND, "there is no skill to export", applied=False)
        if form == "skill-md":
            return {f"{folder_name(name)}/SKILL.md": skill_md(runtime.describe(name), config) for name in names}
        definitions = toolset.definitions(cast("Provider", form))
    except ValueError as error:
        raise SkillError(ErrorKind.INVALID_INPUT, str(error), applied=False) from None
    return {f"{form}.json": json.dumps(definitions, ensure_ascii=False, indent=2) + "\n"}


def save(files: Mapping[str, str], folder: Path, *, force: bool = False) -> list[Path]:
    """Write the files that are not there yet. Unless `force`, one that differs raises `SkillError` before any write."""
    wanted = {folder / name: text.encode() for name, text in files.items()}
    due = {path: data for path, data in wanted.items() if not (path.is_file() and path.read_bytes() == data)}
    if not force and (taken := [str(path) for path in due if os.path.lexists(path)]):
        message = f"nothing was written, as these exist and differ: {', '.join(taken)}. Use --force to replace them."
        raise SkillError(ErrorKind.INVALID_INPUT, message, applied=False)
    for path, data in due.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        if force:
            path.unlink(missing_ok=True)  # A link is replaced, and what it points to is kept.
        with path.open("xb") as file:
            file.write(data)
    return list(due)
