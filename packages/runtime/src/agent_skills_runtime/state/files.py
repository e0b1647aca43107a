"""A runtime's stored files, and the holds that keep them past their expiry."""

import asyncio
import hashlib
import re
import shutil
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from agent_skills_core import File
from agent_skills_core.filestore import REF, FileStore

_QUOTED_REF = re.compile(rf'"ref"\s*:\s*"({REF.pattern})"')


def refs_in(value: Any) -> list[str]:
    """The file references in a JSON value, also in a part that was sent as JSON text."""
    found: dict[str, None] = {}
    parts, seen = [value], set()
    while parts:
        part = parts.pop()
        if isinstance(part, str):
            found.update((match[1], None) for match in _QUOTED_REF.finditer(part))
        elif isinstance(part, (dict, list, tuple)) and id(part) not in seen:
            seen.add(id(part))
            parts += part.values() if isinstance(part, dict) else part
            if isinstance(part, dict) and isinstance(ref := part.get("ref"), str) and REF.fullmatch(ref):
                found[ref] = None
    return list(found)


class Files(FileStore):
    """Files in the state folder. The async methods raise `OSError`, or `StoreError` if a database fails."""

    folder: Path

    def __init__(self, folder: Path, roots: Iterable[Path] = ()) -> None:
        super().__init__(folder, roots)

    async def fetch(self, ref: str, caller: str) -> File:
        """Like `open_ref`, for a file that any machine may have stored. Raises `ValueError` if there is none."""
        return self.open_ref(ref, caller)

    async def share(self, ref: str, caller: str) -> None:
        """Let every machine fetch a file that was stored here."""

    async def share_all(self, value: Any, caller: str) -> None:
        """Share each of the caller's files that a JSON value refers to."""
        await asyncio.gather(*(self.share(ref, caller) for ref in refs_in(value)))

    async def hold(self, ref: str, caller: str, holder: str) -> bool:
        """Keep the reference working until `release(holder)`. False if the caller has no such file."""
        return await asyncio.to_thread(self._hold, ref, caller, _mark(holder))

    async def hold_all(self, value: Any, caller: str, holder: str) -> None:
        """Hold each of the caller's files that a JSON value refers to."""
        for ref in refs_in(value):
            await self.hold(ref, caller, holder)

    async def release(self, holder: str) -> None:
        """End the holds of `holder`. A file that nobody else holds expires when it would have."""
        await asyncio.to_thread(self._release, _mark(holder))

    def is_held(self, place: Path) -> bool:
        return any(place.glob("held-*"))

    def _hold(self, ref: str, caller: str, mark: str) -> bool:
        try:
            self.open_ref(ref, caller)
        except ValueError:
            return False
        place, index = self.place(ref, caller), self.folder / mark
        index.mkdir(exist_ok=True)
        (index / place.name).touch()
        (place / mark).touch()
        return True

    def _release(self, mark: str) -> None:
        with suppress(FileNotFoundError):
            for entry in (self.folder / mark).iterdir():
                (self.folder / entry.name / mark).unlink(missing_ok=True)
            shutil.rmtree(self.folder / mark)


def _mark(holder: str) -> str:
    return f"held-{hashlib.sha256(holder.encode()).hexdigest()[:32]}"
