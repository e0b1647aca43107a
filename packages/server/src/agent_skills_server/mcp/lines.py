"""Splits a stream into messages, and never holds one that is past the limits."""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from mcp_types import RequestId
from pydantic_core import from_json

from agent_skills_server.body import DEPTH_LIMIT, too_deep

_EDGE = 512
_FIRST_CHECK = 1 << 16
_ID = rb'"id"\s*:\s*(-?[1-9]\d{0,18}|0|"[ !#-\[\]-~]*")'
_FLAT = rb'(?:\s*"\w+"\s*:\s*"[^"\\]*"\s*%b)*'
# Clients put the id before or after the params, with only strings between it and the edge.
_ID_FIRST = re.compile(rb"\s*\{" + _FLAT % b"," + rb"\s*" + _ID + rb"\s*[,}]")
_ID_LAST = re.compile(_ID + rb"\s*,?" + _FLAT % b",?" + rb"\s*\}\s*$")


class Refused(NamedTuple):
    """A line that was dropped."""

    reason: str
    request_id: RequestId | None


def id_at_edges(head: bytes, tail: bytes) -> RequestId | None:
    """The id of a request that cannot be parsed, so that its client is not left waiting."""
    match = _ID_FIRST.match(head[:_EDGE]) or _ID_LAST.search(tail[-_EDGE:])
    found: RequestId | None = from_json(match[1]) if match else None
    return found


class Lines:
    """Feed it chunks. `limit` gives the most bytes that a line may have."""

    def __init__(self, limit: Callable[[], int]) -> None:
        self._limit = limit
        self._reset()

    def feed(self, chunk: bytes) -> Iterator[bytes | Refused]:
        """The lines that this chunk completes, except blank ones."""
        *complete, rest = chunk.split(b"\n")
        for part in complete:
            self._add(part)
            line = bytes(self._line)
            item = Refused(self._reason, id_at_edges(self._head, line)) if self._reason else line
            self._reset()
            if isinstance(item, Refused) or line.strip():
                yield item
        if rest:
            self._add(rest)

    def _reset(self) -> None:
        self._line, self._head, self._reason, self._check_at = bytearray(), b"", "", _FIRST_CHECK

    def _add(self, part: bytes) -> None:
        self._line += part
        if not self._reason:
            if len(self._line) > (limit := self._limit()):
                self._reason = f"the message is larger than the limit of {limit:,} bytes. Send less at a time."
            elif len(self._line) >= self._check_at:
                self._check_at = 2 * len(self._line)  # Doubling keeps the checks linear in all.
                if too_deep(bytes(self._line)):
                    self._reason = f"the JSON is nested deeper than {DEPTH_LIMIT} levels. Flatten it."
            if not self._reason:
                return
            self._head = bytes(self._line[:_EDGE])
        self._line = self._line[-_EDGE:]
