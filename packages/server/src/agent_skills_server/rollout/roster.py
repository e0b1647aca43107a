"""What one server has accepted, and which of its processes serve it."""

import mmap
import os
from hashlib import sha256
from typing import ClassVar

from agent_skills_runtime import Runtime
from agent_skills_runtime.outline import digest

_STATE = sha256().digest_size
_PID = 8


class Roster:
    """Memory that is shared across forks, so it lasts as long as the server, whatever happens on disk."""

    joined: ClassVar["tuple[Roster, int] | None"] = None
    """The roster of this process and its seat there, if it is one of several."""

    def __init__(self, count: int) -> None:
        memory = memoryview(mmap.mmap(-1, _STATE + count * _PID))
        self._accepted, self._seats = memory[:_STATE], memory[_STATE:].cast("q")

    def serving(self) -> set[int]:
        """The ids of the processes in service."""
        return set(self._seats) - {0}

    def vacate(self, seat: int) -> None:
        """Note that the process in this seat is out of service."""
        self._seats[seat] = 0

    def admit(self, seat: int, runtime: Runtime) -> bool:
        """Whether this process has loaded what the server has accepted. The first one to ask decides what that is."""

        def accept(changed: bool) -> None:
            if changed:
                self._accepted[:] = _state(runtime)

        # Seated before it compares, so that a roll-out either waits for this process or has already shut it out.
        self._seats[seat] = os.getpid()
        accept(not any(self._accepted))
        if self._accepted != _state(runtime):
            self.vacate(seat)
            return False
        runtime.on_reload(lambda report: accept(report.changed))
        return True


def _state(runtime: Runtime) -> bytes:
    packages = sorted((package.name, package.fingerprint) for package in runtime.packages)
    return sha256(repr((digest(runtime.config), packages)).encode()).digest()
