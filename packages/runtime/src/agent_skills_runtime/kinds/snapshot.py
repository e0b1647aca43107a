"""A private copy of a folder, named by its hash, which no later edit can reach."""

import hashlib
import os
import shutil
import sys
import tempfile
import time
import weakref
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

from agent_skills_core.manifest import ManifestError

if sys.platform != "win32":
    import fcntl

SIZE_LIMIT = 1 << 30
_SPARED_SECONDS = 600  # A copy that was just asked for is about to be held.
_LEFT_OUT = {".git", ".hg", ".skills", "__pycache__", ".DS_Store"}


def folder_hash(folder: Path, state: Path) -> str:
    """Changes with any file's name, content or right to run."""
    total = hashlib.sha256()
    for file in files_in(folder, state):
        with file.open("rb") as reader:
            content = hashlib.file_digest(reader, "sha256").digest()
        total.update(os.fsencode(f"{file.relative_to(folder)}\0{os.access(file, os.X_OK):d}") + content)
    return total.hexdigest()[:32]


def snapshot(folder: Path, state: Path) -> Path:
    """The copy of `folder` as it is now, under `state`. Its name is its hash."""
    copies = state / "commands"
    if (known := copies / folder_hash(folder, state)).is_dir():
        os.utime(known)
        return known
    state.mkdir(mode=0o700, parents=True, exist_ok=True)
    copies.mkdir(mode=0o700, exist_ok=True)
    _sweep(copies)
    with tempfile.TemporaryDirectory(dir=copies) as scratch:
        draft = Path(scratch, "draft")
        draft.mkdir()
        for file in files_in(folder, state):
            target = draft / file.relative_to(folder)
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(file, target)
        copy = copies / folder_hash(draft, state)  # The folder may have changed while it was copied.
        try:
            draft.rename(copy)
        except OSError:
            if not copy.is_dir():  # Otherwise another host was quicker.
                raise
    return copy


def hold(copy: Path, owner: object) -> Callable[[], object]:
    """Keep any host from sweeping `copy` away, until the result is called or `owner` is gone."""
    if sys.platform == "win32":
        return object
    descriptor = os.open(copy, os.O_RDONLY)
    fcntl.flock(descriptor, fcntl.LOCK_SH)
    return weakref.finalize(owner, os.close, descriptor)


def _sweep(copies: Path) -> None:
    if sys.platform == "win32":
        return
    for copy in copies.iterdir():
        with suppress(OSError):
            descriptor = os.open(copy, os.O_RDONLY)
            try:
                fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
                if time.time() - copy.stat().st_mtime > _SPARED_SECONDS:
                    # Renamed first, so that half a copy never bears the name of a whole one.
                    shutil.rmtree(copy.rename(copy.with_suffix(".old")))
            finally:
                os.close(descriptor)


def files_in(folder: Path, state: Path) -> Iterator[Path]:
    """Links are followed, since an edit to their targets must not reach the copy either."""
    size = 0

    def walk(inside: Path, above: tuple[Path, ...]) -> Iterator[Path]:
        nonlocal size
        for entry in sorted(inside.iterdir()):
            if entry.name in _LEFT_OUT:
                continue
            if entry.is_file():
                size += entry.stat().st_size
                if size > SIZE_LIMIT:
                    raise ManifestError(f"{folder} holds more than 1 GB. Keep the command's data outside it.")
                yield entry
            elif entry.is_dir() and (real := entry.resolve()) not in above:
                yield from walk(entry, (*above, real))

    return walk(folder, (folder.resolve(), state.resolve()))
