"""The response to one HTTP request: plain JSON, until something must be sent ahead of the reply."""

import asyncio
import secrets
from collections.abc import Awaitable, Mapping
from contextlib import suppress
from typing import Any

from agent_skills_runtime.state.database import StoreError
from mcp.shared.dispatcher import CallOptions
from mcp.shared.transport_context import TransportContext
from mcp_types import RequestId
from starlette.types import Receive, Scope, Send

from agent_skills_server.mcp.exchange import Exchange, outgoing
from agent_skills_server.mcp.messages import Reply, failure
from agent_skills_server.mcp.sessions import Mailbox

PING_INTERVAL = 15.0
_WATCH_AFTER = 0.02
_BACKLOG = 1000
_CANCELLED = -32800
_STREAM = [
    (b"content-type", b"text/event-stream"),
    (b"cache-control", b"no-cache, no-transform"),
    (b"x-accel-buffering", b"no"),
]
Headers = list[tuple[bytes, bytes]]


async def send_json(send: Send, status: int, body: bytes, headers: Headers | None = None) -> None:
    """Write a whole response."""
    head = [(b"content-length", b"%d" % len(body)), *(headers or ())]
    if body:
        head.append((b"content-type", b"application/json"))
    await send({"type": "http.response.start", "status": status, "headers": head})
    await send({"type": "http.response.body", "body": body})


class HttpExchange(Exchange):
    """A request that ends when its client leaves or cancels it."""

    transport = TransportContext(kind="streamable-http", can_send_request=False)
    session: str | None = None
    streams = True
    """The client accepts server-sent events."""
    _writer: asyncio.Task[None] | None = None
    _started = _stopped = _over = False

    def __init__(
        self, scope: Scope, receive: Receive, send: Send, mailbox: Mailbox, request_id: RequestId, size: int = 0
    ) -> None:
        super().__init__(scope["principal"], request_id, size)
        self._receive, self._send, self._mailbox = receive, send, mailbox
        self._queue: list[bytes] = []
        self._watchers: list[asyncio.Task[None]] = []
        task = asyncio.current_task()
        assert task is not None
        self._task = task

    def emit(self, message: bytes, *, optional: bool = False) -> None:
        """Turn the response into a stream of events, and add one. An empty message is a keep-alive comment."""
        if self.streams and not self._over and not (optional and len(self._queue) >= _BACKLOG):
            self._queue.append(_event(message) if message else b": ping\n\n")
            if self._writer is None or self._writer.done():
                self._writer = asyncio.create_task(self._write())

    async def send_raw_request(
        self, method: str, params: Mapping[str, Any] | None, opts: CallOptions | None = None
    ) -> dict[str, Any]:
        """Ask on this stream. The answer comes as a request of its own."""
        request_id = secrets.token_hex(16)
        self.emit(outgoing(method, params, request_id))
        return await self._mailbox.receive([self.principal.name, self.session, "answer", request_id])

    def track_delivery(self) -> asyncio.Future[bool]:
        """A write must know of even the earliest disconnect."""
        self._watch()
        return super().track_delivery()

    async def attend(self, work: Awaitable[Reply]) -> Reply:
        """The work's reply, or an error if the client stopped it."""
        # Most calls end before watching their connection is worth a task.
        timer = asyncio.get_running_loop().call_later(_WATCH_AFTER, self._watch)
        try:
            return await work
        except asyncio.CancelledError:
            if not self._stopped or self._task.uncancel():
                raise
            return failure(self.request_id, _CANCELLED, "the request was cancelled")
        finally:
            self._over = True
            timer.cancel()

    async def finish(self, body: bytes, status: int = 200, headers: Headers | None = None) -> None:
        """Send the reply."""
        if self._writer is not None:
            await self._writer
        elif self.delivery is not None:
            await asyncio.sleep(0)  # A disconnect that has just arrived reaches its watcher.
        if self._started:
            await self._send({"type": "http.response.body", "body": body and _event(body)})
        else:
            await send_json(self._send, status, body, headers)
        self.settle(delivered=not self._stopped)

    def close(self) -> None:
        """Stop watching, however the request ended."""
        self.settle(delivered=False)
        for task in self._watchers:
            task.cancel()
        if self._writer is not None:
            self._writer.cancel()

    async def _write(self) -> None:
        if not self._started:
            self._started = True
            await self._send({"type": "http.response.start", "status": 200, "headers": _STREAM})
        while self._queue:
            events, self._queue = b"".join(self._queue), []
            await self._send({"type": "http.response.body", "body": events, "more_body": True})

    def _watch(self) -> None:
        if not self._watchers:
            self._watchers.append(asyncio.create_task(self._until_disconnect()))
            if self.session is not None:
                self._watchers.append(asyncio.create_task(self._until_cancelled()))

    async def _until_disconnect(self) -> None:
        while not self._stopped:
            try:
                async with asyncio.timeout(PING_INTERVAL):
                    if (await self._receive())["type"] == "http.disconnect":
                        self._stop()
            except TimeoutError:
                if self._started:
                    self.emit(b"")

    async def _until_cancelled(self) -> None:
        with suppress(StoreError):  # Closing the connection still cancels.
            await self._mailbox.receive([self.principal.name, self.session, "cancel", self.request_id])
            self._stop()

    def _stop(self) -> None:
        if not (self._stopped or self._over):
            self._task.cancel()
        self._stopped = True


def _event(message: bytes) -> bytes:
    return b"event: message\ndata: %b\n\n" % message
