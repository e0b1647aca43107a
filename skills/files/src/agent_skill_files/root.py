"""Keeps every path under the root.

A path is resolved and checked, then opened one folder at a time without following links. A link that appears between
the check and the use therefore fails the call, and never leads outside.
"""

import errno
import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Annotated

from agent_skills_core import ErrorKind, SkillError
from pydantic import Field

PathText = Annotated[str, Field(min_length=1, max_length=1024, pattern=r"^[^\x00]*$")]

_KINDS = {
    errno.ENOENT: ErrorKind.NOT_FOUND,
    errno.EEXIST: ErrorKind.CONFLICT,
    errno.ENOTDIR: ErrorKind.INVALID_INPUT,
    errno.ENAMETOOLONG: ErrorKind.INVALID_INPUT,
    errno.ELOOP: ErrorKind.INVALID_INPUT,
    errno.ENXIO: ErrorKind.INVALID_INPUT,
    errno.EACCES: ErrorKind.FORBIDDEN,
    errno.EPERM: ErrorKind.FORBIDDEN,
    errno.EROFS: ErrorKind.FORBIDDEN,
}


class Root:
    """The host's folder."""

    def __init__(self, folder: Path) -> None:
        self.path = Path(os.path.realpath(folder.expanduser()))
        if not self.path.is_dir():
            message = 'setting "root" is not a folder. Create the folder, or name another.'
            raise SkillError(ErrorKind.MISCONFIGURED, message, applied=False)

    def locate(self, path: str | Path) -> Path:
        """Where `path` really leads, relative to the root."""
        target = Path(os.path.realpath(self.path / path))
        if not target.is_relative_to(self.path):
            message = "the path leads outside the root folder. Give a path relative to it, such as notes/todo.txt."
            raise SkillError(ErrorKind.FORBIDDEN, message, applied=False)
        return target.relative_to(self.path)

    @contextmanager
    def folder(self, place: Path, *, create: bool = False) -> Iterator[int]:
        """A descriptor of the folder at a located `place`."""
        flags = os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW
        descriptor = os.open(self.path, flags)
        try:
            for name in place.parts:
                if create:
                    with suppress(FileExistsError):
                        os.mkdir(name, dir_fd=descriptor)
                parent, descriptor = descriptor, os.open(name, flags, dir_fd=descriptor)
                os.close(parent)
            yield descriptor
        finally:
            os.close(descriptor)


def regular_file(folder: int, place: Path) -> os.stat_result:
    """The status of the file at `place`, whose folder is open. Folders, pipes and devices are refused."""
    status = os.stat(place.name or ".", dir_fd=folder, follow_symlinks=False)
    if not stat.S_ISREG(status.st_mode):
        what = "a folder" if stat.S_ISDIR(status.st_mode) else "not a regular file"
        raise SkillError(ErrorKind.INVALID_INPUT, f'"{shown(place)}" is {what}. Name a file.', applied=False)
    return status


def shown(place: Path) -> str:
    """The path as text that JSON can carry, even if its name is not UTF-8."""
    return os.fsencode(place).decode(errors="replace")


@contextmanager
def explained(path: str) -> Iterator[None]:
    """Give the system's errors a kind, and name the caller's path in place of the host's."""
    try:
        yield
    except OSError as error:
        kind = _KINDS.get(error.errno or 0, ErrorKind.UNAVAILABLE)
        raise SkillError(kind, f'"{path}": {error.strerror}', applied=False) from error
