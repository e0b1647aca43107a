"""Hand out a long text that comes from elsewhere in pieces that belong together."""

import hashlib
import time
from collections import OrderedDict
from collections.abc import Awaitable, Callable, Hashable
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from pydantic import Field

from agent_skills_core.errors import ErrorKind, SkillError
from agent_skills_core.models import Input, Output

DetailsT = TypeVar("DetailsT")


class Paging(Input):
    """The arguments that choose a piece."""

    offset: int = Field(default=0, ge=0, description="The first character. To read on, pass the last next_offset.")
    limit: int = Field(default=20_000, ge=1, le=1_000_000, description="The most characters to return.")
    snapshot: str | None = Field(default=None, description="To read on, pass the last result's snapshot too.")


class Piece(Output):
    """One part of a text."""

    text: str
    next_offset: int | None = Field(description="Where the rest of the text starts. Null when there is no more.")
    length: int = Field(description="The characters in the whole text.")
    snapshot: str = Field(description="Names this state of the text. Pass it with next_offset.")


@dataclass(frozen=True)
class _Copy(Generic[DetailsT]):
    text: str
    details: DetailsT
    snapshot: str


class Snapshots(Generic[DetailsT]):
    """The texts that are being read, each kept for `seconds` after its last use, up to `characters` in all."""

    def __init__(self, seconds: float = 600, characters: int = 20_000_000, count: int = 256) -> None:
        self._seconds, self._characters, self._count = seconds, characters, count
        self._kept: OrderedDict[tuple[Hashable, str], tuple[float, _Copy[DetailsT]]] = OrderedDict()
        self._newest: dict[Hashable, str] = {}

    async def read(
        self, key: Hashable, paging: Paging, load: Callable[[], Awaitable[tuple[str, DetailsT]]]
    ) -> tuple[dict[str, Any], DetailsT]:
        """The fields of a `Piece`, and the details that `load` gave with the text. A new reader always loads."""
        self._trim()
        wanted = paging.snapshot or (self._newest.get(key) if paging.offset else None)
        if wanted and (key, wanted) in self._kept:
            _, copy = self._kept[key, wanted]
        else:
            text, details = await load()
            copy = _Copy(text, details, hashlib.sha256(text.encode(errors="replace")).hexdigest()[:12])
            if wanted and wanted != copy.snapshot and paging.offset:
                raise SkillError(ErrorKind.CONFLICT, "The text has changed since that snapshot. Start at offset 0.")
            self._newest.pop(key, None)
        length, end = len(copy.text), paging.offset + paging.limit
        if paging.offset > length:
            raise SkillError(ErrorKind.INVALID_INPUT, f"offset is past the end: the text has {length} characters.")
        if paging.offset or end < length:
            self._kept[key, copy.snapshot] = time.monotonic() + self._seconds, copy
            self._kept.move_to_end((key, copy.snapshot))
            self._newest.setdefault(key, copy.snapshot)
        piece = {"text": copy.text[paging.offset : end], "next_offset": end if end < length else None}
        return piece | {"length": length, "snapshot": copy.snapshot}, copy.details

    def _trim(self) -> None:
        size = sum(len(copy.text) for _, copy in self._kept.values())
        for (key, snapshot), (expiry, copy) in list(self._kept.items()):
            if expiry > time.monotonic() and size <= self._characters and len(self._kept) <= self._count:
                break
            size -= len(copy.text)
            del self._kept[key, snapshot]
            if self._newest.get(key) == snapshot:
                del self._newest[key]
