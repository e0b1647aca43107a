"""Turns the paths that a sandbox shows and hides into bubblewrap's mounts."""

import errno
import os
from collections.abc import Iterable, Iterator
from pathlib import Path

_LINK_LIMIT = 40


class Refused(Exception):
    """The sandbox cannot be set up safely."""


def follow(path: Path) -> tuple[list[Path], Path]:
    """The links on the way to `path`, and where it really is."""
    links: list[Path] = []
    here, ahead = "/", list(reversed(path.absolute().parts))
    while ahead:
        step = os.path.normpath(os.path.join(here, ahead.pop()))  # noqa: PTH118 - several times quicker
        if not os.path.islink(step):  # noqa: PTH114
            here = step
            continue
        links.append(link := Path(step))
        if len(links) > _LINK_LIMIT:
            raise OSError(errno.ELOOP, os.strerror(errno.ELOOP), str(path))
        ahead += reversed(link.readlink().parts)
    return links, Path(here)


def _within(path: Path, folders: Iterable[Path]) -> bool:
    return any(path.parts[: len(folder.parts)] == folder.parts for folder in folders)


class Mounts:
    """A file system in which everything keeps its path. `unsteady` is what any sandboxed package may write to."""

    def __init__(self, private: Iterable[Path], unsteady: Iterable[Path]) -> None:
        self._private: set[Path] = set()
        self._ways: set[Path] = set()
        for links, real in map(follow, private):
            self._private.add(real)
            self._ways.update(links)
        self._unsteady = [follow(path)[1] for path in unsteady]
        self._links: set[Path] = set()
        self._read: set[Path] = set()
        self._write: set[Path] = set()

    def show(self, path: Path, *, own: bool = False) -> None:
        """Show `path` read-only, if it exists. Only the package's `own` code may lie in a private folder."""
        if os.path.exists(path):  # noqa: PTH110 - never raises
            real = self._reach(path)
            if real not in self._private and (own or not _within(real, self._private)):
                self._read.add(real)

    def grant(self, key: str, path: Path) -> None:
        """Show one path of the key `read` or `write`."""
        if not path.exists():
            raise Refused(f"{key} names {path}, which does not exist")
        real = self._reach(path)
        if _within(real, self._private) or _within(real, [Path("/proc")]):
            raise Refused(f"{key} names {path}, which is private to the host")
        if key == "read":
            self._read.add(real)
            return
        for private in sorted(self._private | self._ways):
            if _within(private, [real]):
                raise Refused(f"write names {path}, which holds the host's {private}. Grant a folder beside it.")
        self._write.add(real)

    def arguments(self) -> list[str]:
        """The mounts, each folder before what is in it."""
        bound: list[Path] = []
        links = set(self._links)
        for path in sorted({part for root in self._read for part in self._around_private(root, links)}):
            if not _within(path, bound[-1:]) and not _within(path, self._write):
                bound.append(path)
        words = [word for path in bound for word in ("--ro-bind-try", str(path), str(path))]
        words += [word for path in sorted(self._write) for word in ("--bind", str(path), str(path))]
        for link in sorted(links):
            if not _within(link, [*bound, *self._write]):
                words += ["--symlink", str(link.readlink()), str(link)]
        return words

    def _reach(self, path: Path) -> Path:
        links, real = follow(path)
        for link in links:
            if _within(link, self._unsteady) and not _within(real, self._unsteady):
                raise Refused(f"{link} is a link out of a folder that a package may write to. Name its target.")
        self._links.update(links)
        return real

    def _around_private(self, path: Path, links: set[Path]) -> Iterator[Path]:
        """A folder that holds something private is shown entry by entry.

        A mount on top of the private file would not do: the kernel drops it when an editor replaces the file.
        """
        if not path.is_dir() or not any(_within(private, [path]) for private in self._private):
            yield path
            return
        for entry in path.iterdir():
            if entry.is_symlink():
                links.add(entry)
            elif entry not in self._private and str(entry) not in ("/proc", "/dev"):
                yield from self._around_private(entry, links)
