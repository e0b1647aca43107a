"""The `write_file` skill and its dry run."""

import os
import secrets
import shutil
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Self

from agent_skills_core import Effect, ErrorKind, File, Input, Output, SkillContext, SkillError, skill
from pydantic import Field, model_validator

from agent_skill_files.root import PathText, Root, explained, regular_file, shown
from agent_skill_files.settings import FilesSettings


class WriteRequest(Input):
    """What to write, and where."""

    path: PathText = Field(description="The file, relative to the root folder. Missing folders are created.")
    text: str | None = Field(default=None, description="The whole content, written as UTF-8. Give this or file.")
    file: File | None = Field(default=None, description="A file to save byte for byte. Give this or text.")
    overwrite: bool = Field(default=False, description="Replace the file if it exists. Its old content is lost.")

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if (self.text is None) == (self.file is None):
            raise ValueError("give exactly one of text and file")
        if self.path.rpartition("/")[2] in ("", ".", ".."):
            raise ValueError("path must end with the file's name")
        return self


class Written(Output):
    """The file that was written."""

    path: str = Field(description="Where the file really is, relative to the root folder.")
    size: int = Field(description="Its length in bytes.")
    replaced: bool = Field(description="Whether it took the place of an existing file.")


@skill(
    effect=Effect.WRITE,
    timeout=60,
    errors={UnicodeEncodeError: ErrorKind.INVALID_INPUT},
    tags=["files", "save"],
    examples=[{"path": "notes/todo.txt", "text": "Buy milk.\n"}],
)
def write_file(request: WriteRequest, *, context: SkillContext, settings: FilesSettings) -> Written:
    """Save text or a file in the root folder. An existing file is kept, and the call fails, unless overwrite is set."""
    with explained(request.path):
        root, place, content, old = _plan(request, settings)
        written = Written(path=shown(place), size=content.size, replaced=old is not None)
        with root.folder(place.parent, create=True) as folder, _staged(folder, content, old) as staged:
            if context.remaining <= 0:
                raise SkillError(ErrorKind.TIMEOUT, "time ran out, and the file was not written", applied=False)
            # A link fails if the name is taken, so of two racing writers only one can win.
            publish = os.replace if request.overwrite else os.link
            publish(staged, place.name, src_dir_fd=folder, dst_dir_fd=folder)
            with suppress(OSError):  # The file is in place, and not every file system can sync a folder.
                os.fsync(folder)
    return written


@write_file.preview
def plan_write(request: WriteRequest, *, settings: FilesSettings) -> Written:
    """Make the checks of a write, and touch nothing."""
    with explained(request.path):
        _, place, content, old = _plan(request, settings)
        return Written(path=shown(place), size=content.size, replaced=old is not None)


def _plan(request: WriteRequest, settings: FilesSettings) -> tuple[Root, Path, File, os.stat_result | None]:
    root = Root(settings.root)
    place = root.locate(request.path)
    content = request.file or File.from_bytes("text", (request.text or "").encode())
    settings.check_size(content.size)
    try:
        with root.folder(place.parent) as folder:
            old = regular_file(folder, place)
    except FileNotFoundError:
        return root, place, content, None
    if not request.overwrite:
        message = f'"{request.path}" exists. Choose another path, or set "overwrite" to replace it.'
        raise SkillError(ErrorKind.CONFLICT, message, applied=False)
    if not old.st_mode & stat.S_IWUSR:  # A rename asks only the folder's permission.
        raise SkillError(ErrorKind.FORBIDDEN, f'"{request.path}" is read-only', applied=False)
    return root, place, content, old


@contextmanager
def _staged(folder: int, content: File, old: os.stat_result | None) -> Iterator[str]:
    """The name of a hidden, complete copy in `folder`, with the owner and permissions of the file it will replace."""
    name = f".{secrets.token_hex(8)}.part"
    descriptor = os.open(name, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600 if old else 0o666, dir_fd=folder)
    try:
        with os.fdopen(descriptor, "wb") as target, content.open() as source:
            shutil.copyfileobj(source, target)
            target.flush()
            if old:
                with suppress(PermissionError):
                    os.fchown(descriptor, -1, old.st_gid)
                    os.fchown(descriptor, old.st_uid, -1)
                os.fchmod(descriptor, old.st_mode & 0o777)
            os.fsync(descriptor)
        yield name
    finally:
        with suppress(OSError):
            os.unlink(name, dir_fd=folder)
