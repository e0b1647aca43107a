"""Sessions of the handshake revisions over HTTP, which no process has to remember.

A session's id holds what the client said of itself, and grants nothing. A message about a running request may reach
another process than the request did, so it goes through the shared notes.
"""

import asyncio
import hashlib
import json
import re
import secrets
from typing import Any, NamedTuple, Self

from agent_skills_runtime.notes import Notes

_ID = re.compile(r"(\d{4}-\d\d-\d\d)\.(ask|plain)\.[0-9a-f]{32}")
_POLL = 0.2
_LIFETIME = 30.0
_LARGEST = 4096


class Session(NamedTuple):
    """What a handshake settled."""

    id: str
    version: str
    can_ask: bool

    @classmethod
    def open(cls, version: str, *, can_ask: bool) -> Self:
        """A new session."""
        return cls(f"{version}.{'ask' if can_ask else 'plain'}.{secrets.token_hex(16)}", version, can_ask)

    @classmethod
    def parse(cls, text: str) -> Self | None:
        """The session with this id, if it is one of ours."""
        match = _ID.fullmatch(text)
        return cls(text, match[1], match[2] == "ask") if match else None


class Mailbox:
    """Carries cancellations and answers to the process that waits for them. An address starts with its caller."""

    def __init__(self, notes: Notes) -> None:
        self._notes = notes
        self._waiting: dict[str, asyncio.Future[dict[str, Any]]] = {}

    async def post(self, address: list[Any], message: dict[str, Any]) -> None:
        """Leave a message. One that is too large to be an answer to our questions arrives empty."""
        key, text = _key(address), json.dumps(message)
        if (waiter := self._waiting.get(key)) is not None and not waiter.done():
            waiter.set_result(message)
        else:
            await self._notes.add(key, text if len(text) <= _LARGEST else "{}", _LIFETIME)

    async def receive(self, address: list[Any]) -> dict[str, Any]:
        """Wait for a message."""
        key = _key(address)
        waiter: asyncio.Future[dict[str, Any]] = asyncio.get_running_loop().create_future()
        self._waiting[key] = waiter
        try:
            while not waiter.done():
                if await self._notes.get(key) is not None and (text := await self._notes.take(key)) is not None:
                    return dict(json.loads(text))
                await asyncio.wait([waiter], timeout=_POLL)
            return waiter.result()
        finally:
            self._waiting.pop(key, None)


def _key(address: list[Any]) -> str:
    return f"mcp-mail:{hashlib.sha256(json.dumps(address).encode()).hexdigest()}"
