"""The two descriptors of stdio, on the event loop."""

import asyncio
import os
import stat
import sys
from collections.abc import AsyncIterator

_CHUNK = 1 << 16


async def chunks(descriptor: int) -> AsyncIterator[bytes]:
    """What arrives, until the other side closes."""
    if not _is_pipe(descriptor):
        while chunk := await asyncio.to_thread(os.read, descriptor, _CHUNK):
            yield chunk
        return
    reader = asyncio.StreamReader(_CHUNK)
    with os.fdopen(os.dup(descriptor), "rb", 0) as pipe:
        loop = asyncio.get_running_loop()
        transport, _ = await loop.connect_read_pipe(lambda: asyncio.StreamReaderProtocol(reader), pipe)
        try:
            while chunk := await reader.read(_CHUNK):
                yield chunk
        except ConnectionError:
            return
        finally:
            transport.close()


class Output:
    """Writes lines without blocking the loop, and can tell whether they left."""

    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor
        self._buffer = bytearray()
        self._empty = asyncio.Event()
        self._empty.set()
        self.broken = asyncio.Event()
        if _is_pipe(descriptor):
            os.set_blocking(descriptor, False)

    @property
    def backlog(self) -> int:
        """The bytes that the client has yet to take."""
        return len(self._buffer)

    def write(self, message: bytes) -> None:
        """Send one line."""
        if not self.broken.is_set():
            self._buffer += message
            self._buffer += b"\n"
            if self._empty.is_set():
                self._flush()

    async def flushed(self) -> bool:
        """Wait until everything has left, and say whether it did."""
        await self._empty.wait()
        return not self.broken.is_set()

    def close(self) -> None:
        """Give up on whatever has not left."""
        self.broken.set()
        self._buffer.clear()
        self._flush()

    def _flush(self) -> None:
        try:
            while self._buffer:
                del self._buffer[: os.write(self._descriptor, self._buffer)]
        except BlockingIOError:
            if self._empty.is_set():
                self._empty.clear()
                asyncio.get_running_loop().add_writer(self._descriptor, self._flush)
            return
        except OSError:
            self.broken.set()
            self._buffer.clear()
        if not self._empty.is_set():
            self._empty.set()
            asyncio.get_running_loop().remove_writer(self._descriptor)


def _is_pipe(descriptor: int) -> bool:
    mode = os.fstat(descriptor).st_mode
    return sys.platform != "win32" and (stat.S_ISFIFO(mode) or stat.S_ISSOCK(mode))
