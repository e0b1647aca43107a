"""The `list_files` skill."""

import os
import stat
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from itertools import islice
from pathlib import Path
from typing import Literal

from agent_skills_core import Effect, ErrorKind, Input, Output, SkillContext, SkillError, skill
from pydantic import AwareDatetime, Field, field_validator

from agent_skill_files.pattern import Glob
from agent_skill_files.root import PathText, Root, explained, shown
from agent_skill_files.settings import FilesSettings


class ListRequest(Input):
    """Where to look, and for what."""

    path: PathText = Field(default=".", description="The folder to look in, relative to the root folder.")
    pattern: str = Field(
        default="*",
        min_length=1,
        max_length=256,
        description="A case-sensitive glob: *.csv in this folder, **/*.{md,txt} at any depth, .* for hidden names.",
    )
    offset: int = Field(default=0, ge=0, le=10**9, description="Entries to skip. Pass the last next_offset to go on.")
    limit: int = Field(default=200, ge=1, le=10_000, description="The most entries to return.")

    @field_validator("pattern")
    @classmethod
    def _is_a_glob(cls, pattern: str) -> str:
        Glob.parse(pattern)
        return pattern


class Entry(Output):
    """One file or folder."""

    path: str = Field(description="Relative to the root folder, as read_file takes it.")
    type: Literal["file", "folder"] = Field(description="For a link, what it leads to.")
    size: int | None = Field(description="A file's length in bytes.")
    modified: AwareDatetime = Field(description="When it last changed.")


class Listing(Output):
    """One page of the matches."""

    items: list[Entry] = Field(description="Sorted by name, with each folder before its content.")
    next_offset: int | None = Field(description="If not null, there are more: call again with this offset.")


@skill(effect=Effect.READ, timeout=60, tags=["files", "directory"], examples=[{}, {"pattern": "**/*.csv"}])
def list_files(request: ListRequest, *, context: SkillContext, settings: FilesSettings) -> Listing:
    """List the files and folders in the root folder, or find them by name with a glob pattern."""
    end = request.offset + request.limit
    with explained(request.path):
        root = Root(settings.root)
        matches = _walk(root, root.locate(request.path), Glob.parse(request.pattern), context)
        items = [_entry(*match) for match in islice(matches, request.offset, end)]
        return Listing(items=items, next_offset=end if next(matches, None) else None)


def _walk(root: Root, start: Path, glob: Glob, context: SkillContext) -> Iterator[tuple[Path, os.stat_result]]:
    pending = _children(root, start, glob)
    while pending:
        if context.remaining <= 0:
            raise SkillError(ErrorKind.TIMEOUT, 'time ran out. Narrow the search with "path" or "pattern".')
        folder, name, status, rest = pending.pop()
        place = folder / name
        # Left out: what vanished or is unreadable, and links that dangle or lead outside.
        with suppress(FileNotFoundError, PermissionError, NotADirectoryError, SkillError):
            if stat.S_ISLNK(status.st_mode):  # Never entered, so no walk goes in circles.
                target = root.locate(place)
                with root.folder(target.parent) as descriptor:
                    status = os.stat(target.name or ".", dir_fd=descriptor, follow_symlinks=False)
            elif stat.S_ISDIR(status.st_mode) and rest.goes_deeper:
                with suppress(PermissionError):
                    pending += _children(root, place, rest)
            if rest.matched and (stat.S_ISDIR(status.st_mode) or stat.S_ISREG(status.st_mode)):
                yield place, status


def _children(root: Root, folder: Path, glob: Glob) -> list[tuple[Path, str, os.stat_result, Glob]]:
    """What could match in `folder`, the last name first."""
    children = []
    with root.folder(folder) as descriptor, os.scandir(descriptor) as entries:
        for entry in entries:
            rest = glob.after(entry.name)
            if rest.matched or (rest.goes_deeper and entry.is_dir(follow_symlinks=False)):
                with suppress(FileNotFoundError):
                    children.append((folder, entry.name, entry.stat(follow_symlinks=False), rest))
    return sorted(children, key=lambda child: child[1], reverse=True)


def _entry(place: Path, status: os.stat_result) -> Entry:
    is_folder = stat.S_ISDIR(status.st_mode)
    return Entry(
        path=shown(place),
        type="folder" if is_folder else "file",
        size=None if is_folder else status.st_size,
        modified=datetime.fromtimestamp(int(status.st_mtime), UTC),
    )
