"""Collects the readings of every process of one server, through a file for each."""

import asyncio
import json
import logging
import os
import shutil
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, Generic, Self, TypedDict, TypeVar

import psutil
from agent_skills_runtime.telemetry.readings import Reading

SERVER_ID_VARIABLE = "AGENT_SKILLS_SERVER_ID"
"""Processes with the same value in it are one server. Without it, a process is alone and writes nothing."""

_TICK = 0.05
_INTERVAL = 1.0
_PATIENCE = 2.0
_ABANDONED = 7 * 86400
_logger = logging.getLogger("agent_skills")
ReadingT = TypeVar("ReadingT", bound=Reading)


class Snapshot(TypedDict, Generic[ReadingT]):
    """What one process had counted at `taken`, on the machine's monotonic clock."""

    pid: int
    started: float
    """In seconds since the epoch."""
    taken: float
    alive: bool
    readings: list[ReadingT]


class Snapshots(Generic[ReadingT]):
    """A dead process's file stays, and each is written before it is shown, so no total ever goes backwards."""

    def __init__(self, folder: Path, read: Callable[[], list[ReadingT]], interval: float = _INTERVAL) -> None:
        self._read = read
        self._folder = folder / group if (group := os.environ.get(SERVER_ID_VARIABLE)) else None
        self._name = f"{os.urandom(8).hex()}.json"
        self._interval = interval
        self._started = time.time()
        self._taken = 0.0
        self._answered = 0

    async def __aenter__(self) -> Self:
        if self._folder:
            for other in self._folder.parent.glob("*"):
                with suppress(OSError):
                    if time.time() - other.stat().st_mtime > _ABANDONED:
                        shutil.rmtree(other)
            self._task = asyncio.create_task(self._keep_publishing(self._folder))
        return self

    async def __aexit__(self, *exc_info: object) -> None:
        if self._folder:
            self._task.cancel()
            with suppress(OSError):
                self._publish(self._folder, alive=False)

    async def collect(self) -> list[Snapshot[ReadingT]]:
        """One for each process, past and present, with all that ended before now. Raises `OSError`.

        A process that does not answer in time shows what it last wrote.
        """
        if self._folder is None:
            return [self._take(alive=True)]
        asked = time.monotonic()
        self._publish(self._folder)
        (self._folder / "wanted").touch()
        while True:
            snapshots = await asyncio.to_thread(_load, self._folder)
            if time.monotonic() > asked + _PATIENCE or all(s["taken"] >= asked for s in snapshots if s["alive"]):
                return snapshots
            await asyncio.sleep(_TICK)

    def _take(self, alive: bool) -> Snapshot[ReadingT]:
        self._taken = time.monotonic()
        return Snapshot(pid=os.getpid(), started=self._started, taken=self._taken, alive=alive, readings=self._read())

    def _publish(self, folder: Path, alive: bool = True) -> None:
        folder.parent.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        draft = (folder / self._name).with_suffix(".draft")
        draft.write_text(json.dumps(self._take(alive)))
        draft.replace(folder / self._name)

    async def _keep_publishing(self, folder: Path) -> None:
        warned = False
        while True:
            try:
                if time.monotonic() - self._taken >= self._interval or self._wanted(folder):
                    self._publish(folder)
            except OSError as error:
                if not warned:
                    _logger.error("metrics cannot be shared between workers: %s", error)
                warned = True
            await asyncio.sleep(_TICK)

    def _wanted(self, folder: Path) -> bool:
        with suppress(FileNotFoundError):
            before, self._answered = self._answered, (folder / "wanted").stat().st_mtime_ns
            return before != self._answered
        return False


def _load(folder: Path) -> list[Snapshot[Any]]:
    snapshots: list[Snapshot[Any]] = [json.loads(file.read_bytes()) for file in sorted(folder.glob("*.json"))]
    for snapshot in snapshots:
        snapshot["alive"] = snapshot["alive"] and psutil.pid_exists(snapshot["pid"])
    return snapshots
