"""The wire between a host and a worker: one JSON object a line, in UTF-8, on a private socket."""

import asyncio
from collections.abc import Callable, Iterator
from typing import Any, cast

from pydantic_core import from_json

PROTOCOL = 1
FRAME_LIMIT = 32 << 20
DESCRIPTOR_VARIABLE = "AGENT_SKILLS_FD"
_BATCH = 16  # With no limit, the two sides would take turns rather than work side by side.
Frame = dict[str, Any]


class ProtocolError(Exception):
    """The other side sent something that the protocol does not allow."""


class LineReader:
    """Cuts a byte stream into lines of bounded length, in linear time."""

    def __init__(self, limit: int = FRAME_LIMIT) -> None:
        self._limit = limit
        self._start = bytearray()

    def feed(self, data: bytes) -> Iterator[bytes]:
        """The lines that `data` completes, blank ones left out."""
        *lines, rest = data.split(b"\n") if b"\n" in data else (data,)  # Searching is far quicker than splitting.
        if lines and self._start:
            lines[0] = b"".join((self._start, lines[0]))
            self._start.clear()
        self._start += rest
        for line in lines:
            self._check(len(line))
            if line and not line.isspace():
                yield line
        self._check(len(self._start))

    def _check(self, length: int) -> None:
        if length > self._limit:
            raise ProtocolError(f"a frame is longer than {self._limit} bytes")


def parse_frame(line: bytes) -> Frame:
    """The frame in a line."""
    try:
        frame = from_json(line, cache_strings="keys")
    except ValueError as error:
        raise ProtocolError(f"a frame is not JSON: {error}") from None
    if type(frame) is not dict or type(frame.get("type")) is not str:
        raise ProtocolError('a frame is not an object with a "type"')
    return frame


class Channel(asyncio.Protocol):
    """One end of the wire. Lines sent in one turn of the loop share a system call."""

    def __init__(self, on_line: Callable[[bytes], None], on_close: Callable[[ProtocolError | None], None]) -> None:
        self._on_line = on_line
        self._on_close = on_close
        self._reader = LineReader()
        self._loop = asyncio.get_running_loop()
        self._outgoing: list[bytes] = []
        self._transport: asyncio.Transport | None = None
        self._fault: ProtocolError | None = None

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)
        self.flush()

    def data_received(self, data: bytes) -> None:
        try:
            for line in self._reader.feed(data):
                self._on_line(line)
        except ProtocolError as fault:
            self._fault = fault
            self.close()

    def connection_lost(self, exc: Exception | None) -> None:
        self._on_close(self._fault)

    @property
    def backlog(self) -> int:
        """Bytes that the other side has not taken yet."""
        return self._transport.get_write_buffer_size() if self._transport else 0

    def send(self, line: bytes) -> None:
        """Queue one frame, given without its newline."""
        if not self._outgoing:
            self._loop.call_soon(self.flush)
        self._outgoing.append(line)
        if len(self._outgoing) >= _BATCH:
            self.flush()

    def flush(self) -> None:
        """Write what is queued now."""
        if self._outgoing and self._transport:
            lines, self._outgoing = self._outgoing, []
            if not self._transport.is_closing():
                self._transport.write(b"\n".join([*lines, b""]))

    def close(self) -> None:
        """Hang up."""
        if self._transport:
            self._transport.abort()
