"""Several server processes on one socket, under a parent that passes signals on and replaces the dead."""

import logging
import os
import select
import signal
import socket
import threading
import time
from collections.abc import Callable
from typing import NoReturn

from agent_skills_server.rollout.roster import Roster
from agent_skills_server.snapshots import SERVER_ID_VARIABLE

Work = Callable[[Callable[[], object]], int]
"""Serves in a child and returns its exit code. It calls its argument once it is ready."""

_ORPHAN_GRACE = 3.0
_RESTART_PAUSE = 1.0
_LONGEST_PAUSE = 8.0
_TICK = 0.05
_logger = logging.getLogger("agent_skills.server")


class Supervisor:
    """It forks, so run it before this process has threads or an event loop."""

    def __init__(self, work: Work, count: int, listener: socket.socket) -> None:
        self._work = work
        self._count = count
        self._listener = listener
        self._roster = Roster(count)
        self._children: dict[int, int] = {}
        """Seats in the roster, by process id."""
        self._stopping = False

    def run(self, on_ready: Callable[[], object]) -> int:
        """Serve until SIGTERM or SIGINT, and return the exit code."""
        os.environ[SERVER_ID_VARIABLE] = os.urandom(8).hex()
        self._lifeline = os.pipe()
        signal.signal(signal.SIGTERM, self._stop)
        signal.signal(signal.SIGINT, self._stop)
        signal.signal(signal.SIGHUP, lambda number, _: self._tell(number))
        try:
            # The first starts alone, so that a bad config is reported once and one first token is made.
            if self._start(1) and self._start(self._count - 1):
                on_ready()
                self._keep_up()
        finally:
            asked = self._stopping
            self._stop()
            ends = [os.waitpid(self._children.popitem()[0], 0) for _ in tuple(self._children)]
        return 0 if asked else max(1, *(os.waitstatus_to_exitcode(status) for _, status in ends))

    def _keep_up(self) -> None:
        next_start, pause = 0.0, _RESTART_PAUSE
        while not self._stopping:
            for pid in tuple(self._children):
                ended, status = os.waitpid(pid, os.WNOHANG)
                if ended:
                    self._roster.vacate(self._children.pop(pid))
                    if not self._stopping:
                        _logger.warning("server process %d ended with %d", pid, os.waitstatus_to_exitcode(status))
            if len(self._children) < self._count and time.monotonic() >= next_start:
                pause = _RESTART_PAUSE if self._start(1) else min(2 * pause, _LONGEST_PAUSE)
                next_start = time.monotonic() + pause
            time.sleep(_TICK)

    def _start(self, count: int) -> bool:
        """Whether that many new children became ready."""
        heard, told = os.pipe()
        # A signal waits until the child is on the list, and SIGHUP until the child can act on it.
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM, signal.SIGINT, signal.SIGHUP])
        for _ in range(0 if self._stopping else count):
            seat = min(set(range(self._count)).difference(self._children.values()))
            if (pid := os.fork()) == 0:
                Roster.joined = self._roster, seat
                os.close(heard)
                self._be_child(told)
            self._children[pid] = seat
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)
        os.close(told)
        with os.fdopen(heard, "rb", buffering=0) as pipe:
            while count and not self._stopping:
                if select.select([pipe], [], [], _TICK)[0]:
                    if not pipe.read(1):
                        break
                    count -= 1
        return not count

    def _be_child(self, told: int) -> NoReturn:
        def ready() -> None:
            os.write(told, b".")
            os.close(told)

        code = 1
        try:
            os.close(self._lifeline[1])
            threading.Thread(target=_end_with_parent, args=[self._lifeline[0]], daemon=True).start()
            for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
                signal.signal(number, signal.SIG_DFL)
            signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGTERM, signal.SIGINT])
            code = self._work(ready)
        except Exception:
            _logger.exception("a server process failed")
        finally:
            os._exit(code)

    def _stop(self, *_: object) -> None:
        self._stopping = True
        self._listener.close()
        self._tell(signal.SIGTERM)

    def _tell(self, number: int) -> None:
        for pid in tuple(self._children):
            try:
                os.kill(pid, number)
            except ProcessLookupError:
                continue


def _end_with_parent(lifeline: int) -> None:
    os.read(lifeline, 1)  # Nothing is ever written: it returns when the parent is gone, however it went.
    os.kill(os.getpid(), signal.SIGTERM)
    time.sleep(_ORPHAN_GRACE)
    os._exit(1)
