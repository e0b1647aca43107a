"""Logs what a child prints, with secrets masked, at a cost to the host that no flood can raise."""

import asyncio
import logging
import os
from collections.abc import Callable
from time import monotonic

LINES_A_SECOND = 200
_LINE_LIMIT = 4000
_CHUNK = 1 << 16
_FLOOD_PAUSE = 0.002
_logger = logging.getLogger("agent_skills.skill")


class Allowance:
    """At most so many events in each second."""

    def __init__(self, count: int) -> None:
        self._count = self._left = count
        self._renewal = 0.0

    def take(self) -> bool:
        """Whether one more is allowed."""
        if (now := monotonic()) >= self._renewal:
            self._left, self._renewal = self._count, now + 1
        self._left -= 1
        return self._left >= 0


class OutputLog:
    """Reads one pipe until `close`."""

    def __init__(self, descriptor: int, package: str, redact: Callable[[str], str]) -> None:
        self.fields = {"package": package}
        """The attributes of each record."""
        self.last_line = ""
        self._descriptor: int | None = descriptor
        self._redact = redact
        self._partial = b""
        self._overlong = False
        self._allowance = Allowance(LINES_A_SECOND)
        self._loop = asyncio.get_running_loop()
        os.set_blocking(descriptor, False)
        self._listen()

    def close(self) -> None:
        """Log what is still in the pipe."""
        if self._descriptor is not None:
            self._read()
            self._log(self._partial)
            self._loop.remove_reader(self._descriptor)
            os.close(self._descriptor)
            self._descriptor = None

    def _listen(self) -> None:
        if self._descriptor is not None:
            self._loop.add_reader(self._descriptor, self._read)

    def _read(self) -> None:
        assert self._descriptor is not None
        try:
            data = os.read(self._descriptor, _CHUNK)
        except BlockingIOError:
            return
        finished, _, self._partial = (self._partial + data).rpartition(b"\n")
        calm = all(map(self._log, finished.split(b"\n", LINES_A_SECOND))) if finished else True
        if len(self._partial) > _CHUNK:
            calm, self._partial, self._overlong = False, b"", True
        if not (data and calm):
            self._loop.remove_reader(self._descriptor)
        if data and not calm:
            self._loop.call_later(_FLOOD_PAUSE, self._listen)

    def _log(self, line: bytes) -> bool:
        if not self._allowance.take():
            return False
        if self._overlong:  # What is left of it could start with half a secret, which would not be masked.
            line, self._overlong = b"(a very long line was left out)", False
        if text := self._redact(line.decode(errors="replace")).rstrip()[:_LINE_LIMIT]:
            self.last_line = text
            _logger.info("%s", text, extra=self.fields)
        return True
