"""Which files a JSON caller may name: references that it was given, and paths under the host's roots."""

import hashlib
import os
import re
import secrets
import shutil
import time
from collections.abc import Iterable
from pathlib import Path

from agent_skills_core.errors import ErrorKind, SkillError
from agent_skills_core.file import File

REF_LIFETIME = 24 * 3600
KEY_LIFETIME = 7 * 24 * 3600
"""How long the outcome under an idempotency key is kept, and so the files that it refers to."""

REF = re.compile(r"([0-9]{1,12})-[0-9a-f]{32}")
_SWEEP_INTERVAL = 600


class FileStore:
    """A reference is `<expiry>-<random>`, and names a folder that only its caller's name leads to."""

    def __init__(self, folder: Path | None = None, roots: Iterable[Path] = ()) -> None:
        self.folder = folder
        self.roots = tuple(root.resolve() for root in roots)
        self._swept = 0.0

    def open_path(self, path: str) -> File:
        """The file at `path` under a root. A relative path starts at each root, then at the root's parent."""
        starts = (*self.roots, *(root.parent for root in self.roots))
        targets = (Path(os.path.realpath(start / path)) for start in starts)
        allowed = [target for target in targets if any(map(target.is_relative_to, self.roots))]
        if not allowed:
            advice = "Send the file's content, or add its folder to file_roots in skills.toml."
            raise SkillError(ErrorKind.FORBIDDEN, f"the path is not under a file root. {advice}", applied=False)
        for target in allowed:
            if os.path.isfile(target):  # noqa: PTH113 - Path.is_file raises on a name that is too long.
                return File(Path(path).name, target)
        raise ValueError("there is no file at this path")

    def open_ref(self, ref: str, caller: str) -> File:
        """The file that `keep` stored for this caller."""
        if self.folder is not None and expiry_of(ref):
            place = self.place(ref, caller)
            if place.is_dir() and (expiry_of(ref) > time.time() or self.is_held(place)):
                return File((place / "name").read_text("utf-8"), place / "content")
        raise ValueError("the file's ref is unknown or has expired")

    def keep(self, file: File, caller: str, *, keyed: bool = False) -> str:
        """Store a copy of `file`, and return its reference."""
        ref, content = self.reserve(file.name, caller, KEY_LIFETIME if keyed else REF_LIFETIME)
        file.save(content)
        return ref

    def reserve(self, name: str, caller: str, lifetime: float = REF_LIFETIME) -> tuple[str, Path]:
        """A new reference, and the path to write its content to."""
        if self.folder is None:
            raise SkillError(ErrorKind.MISCONFIGURED, "this host has no folder for files", applied=False)
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._sweep(self.folder)
        ref = f"{int(time.time() + lifetime)}-{secrets.token_hex(16)}"
        place = self.place(ref, caller)
        place.mkdir()
        (place / "name").write_text(name, "utf-8")
        return ref, place / "content"

    def place(self, ref: str, caller: str) -> Path:
        """The folder of a reference's file."""
        assert self.folder is not None
        return self.folder / f"{expiry_of(ref)}-{hashlib.sha256(f'{ref}:{caller}'.encode()).hexdigest()[:32]}"

    def is_held(self, place: Path) -> bool:
        """Whether the file in this folder outlives its expiry."""
        return False

    def _sweep(self, folder: Path) -> None:
        now = time.time()
        if now - self._swept > _SWEEP_INTERVAL:
            self._swept = now
            for place in folder.iterdir():
                if 0 < expiry_of(place.name) < now and not self.is_held(place):
                    shutil.rmtree(place, ignore_errors=True)


def expiry_of(ref: str) -> int:
    """When a reference expires, in Unix time, or 0 if it is none."""
    match = REF.fullmatch(ref)
    return int(match[1]) if match else 0
