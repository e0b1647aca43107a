"""A call's items, progress and outcome as server-sent events."""

import asyncio
from collections import deque
from contextlib import suppress
from typing import Any, Self

from agent_skills_core.call import Progress
from agent_skills_runtime import Outcome
from starlette.types import Send

from agent_skills_server.rest.replies import encode, send_outcome

KEEP_ALIVE = 15.0
_HEADERS = [(b"content-type", b"text/event-stream"), (b"cache-control", b"no-store"), (b"x-accel-buffering", b"no")]


class EventStream:
    """The reply starts with the first event, so that a call which fails before then still gets its own status."""

    def __init__(self, send: Send) -> None:
        self._send = send
        self._started = False
        self._turn = asyncio.Lock()
        self._news = asyncio.Event()
        self._progress: deque[Progress] = deque(maxlen=64)  # A slow reader misses old reports, but never an item.

    def __enter__(self) -> Self:
        self._pump = asyncio.create_task(self._report())
        return self

    def __exit__(self, *_: object) -> None:
        self._pump.cancel()

    def progress(self, event: Progress) -> None:
        """Send a report soon."""
        self._progress.append(event)
        self._news.set()

    async def item(self, item: Any) -> None:
        """Send an item, and wait while the reader is behind."""
        await self._write(_event(b"item", item))

    async def finish(self, outcome: Outcome) -> None:
        """End the reply."""
        async with self._turn:
            self._pump.cancel()
        if outcome.error and not self._started:
            await send_outcome(self._send, outcome)
        else:
            await self._write(_event(b"outcome", outcome.to_json()), more=False)

    async def _report(self) -> None:
        while True:
            with suppress(TimeoutError):
                async with asyncio.timeout(KEEP_ALIVE):
                    await self._news.wait()
            quiet = not self._news.is_set()
            self._news.clear()
            await self._write(b": waiting\n\n" if quiet else b"")

    async def _write(self, text: bytes, *, more: bool = True) -> None:
        async with self._turn:
            if not self._started:
                await self._send({"type": "http.response.start", "status": 200, "headers": _HEADERS})
                self._started = True
            reports = b"".join(_event(b"progress", event._asdict()) for event in self._progress)
            self._progress.clear()
            await self._send({"type": "http.response.body", "body": reports + text, "more_body": more})
        await asyncio.sleep(0)  # Sending seldom waits, so a quick stream would keep the loop to itself.


def _event(name: bytes, value: Any) -> bytes:
    return b"event: %b\ndata: %b\n\n" % (name, encode(value))
