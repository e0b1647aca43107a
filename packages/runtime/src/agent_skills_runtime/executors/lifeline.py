"""The host's end of the reaper, a small process that cleans up after children, also when the host is killed."""

import json
import os
import subprocess
import sys
import threading
import weakref
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

MARK_VARIABLE = "AGENT_SKILLS_CHILD"
"""Every descendant inherits it, so that one which left the process group can still be found."""


class Lifeline:
    """Starts the reaper on first use. Any thread may call it."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._reaper: subprocess.Popen[bytes] | None = None
        self._end: Callable[[], object] = tuple
        self._held: dict[str, dict[str, object]] = {}

    def hold(self, mark: str, group: int, folder: Path) -> None:
        """Have the group killed and the folder removed if the host dies."""
        with self._lock:
            self._held[mark] = {"hold": mark, "group": group, "folder": str(folder)}
            self._tell(self._held[mark])

    def release(self, mark: str) -> None:
        """The group is dead: have its stragglers killed and its folder removed."""
        with self._lock:
            if mark in self._held:
                self._tell({"release": mark})
                del self._held[mark]

    def close(self) -> None:
        """Wait until all is cleaned up."""
        with self._lock:
            self._held.clear()
            self._end()

    def _tell(self, message: dict[str, object]) -> None:
        messages = [message]
        if self._reaper is None or self._reaper.poll() is not None:
            self._end()
            script = Path(__file__).with_name("reaper.py")
            self._reaper = subprocess.Popen(
                [sys.executable, "-P", str(script), MARK_VARIABLE, str(os.getpid())],
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                start_new_session=True,
            )
            self._end = weakref.finalize(self, _dismiss, self._reaper, os.getpid())
            messages = [*self._held.values(), message]
        assert self._reaper.stdin is not None
        with suppress(BrokenPipeError):
            self._reaper.stdin.write("".join(f"{json.dumps(each)}\n" for each in messages).encode())
            self._reaper.stdin.flush()


def _dismiss(reaper: subprocess.Popen[bytes], host: int) -> None:
    if os.getpid() == host:  # A forked copy of the host has no say, and may hold the pipe open.
        reaper.communicate(b"end\n")
