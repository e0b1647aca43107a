"""Who did what and how it ended, as JSON lines. No argument, result or error message is ever given to it."""

import asyncio
import json
import logging
import os
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import UTC, datetime
from heapq import merge, nlargest
from itertools import islice
from operator import itemgetter
from pathlib import Path
from typing import Any

from filelock import FileLock
from pydantic_core import to_json

_DELAY = 0.1
_BLOCK = 1 << 16
_OVERLAP = 4096
_TIME = itemgetter("time")
_logger = logging.getLogger("agent_skills")


class AuditLog:
    """Writes in batches. Requests of strangers or past a rate limit have their own file, and push no others out."""

    def __init__(self, folder: Path, size: Callable[[], int]) -> None:
        self._known, self._denied = folder / "audit.jsonl", folder / "audit-denied.jsonl"
        self._size = size
        self._pending: list[dict[str, Any]] = []
        self._timer: asyncio.Task[None] | None = None

    def record(self, caller: str | None, action: str, result: str, **details: Any) -> None:
        """Note one event. `result` is `success`, or the kind of failure."""
        self._pending.append({"time": time.time(), "caller": caller, "action": action, "result": result, **details})
        if self._timer is None:
            # A loop that ends cancels its tasks, so the last batch is written then too.
            self._timer = asyncio.create_task(asyncio.sleep(_DELAY))
            self._timer.add_done_callback(self._on_timer)

    def flush(self) -> None:
        """Write what is waiting."""
        entries, self._pending = self._pending, []
        known: list[bytes] = []
        denied: list[bytes] = []
        for entry in entries:
            entry["time"] = datetime.fromtimestamp(entry["time"], UTC)
            turned_away = entry["caller"] is None or entry["action"] == "authenticate"
            throttled = entry["result"] == "rate_limited" and entry.get("call_id") is None
            (denied if turned_away or throttled else known).append(to_json(entry) + b"\n")
        size = self._size()
        for file, lines, limit in ((self._known, known, size * 9 // 20), (self._denied, denied, size // 20)):
            try:
                _append(file, lines, limit)
            except OSError as error:
                _logger.error("%d audit records were not written: %s", len(lines), error)

    async def latest(self, limit: int, caller: str | None = None) -> list[dict[str, Any]]:
        """The newest records of every process, newest first."""
        self.flush()
        entries = merge(_entries(self._known), _entries(self._denied), key=_TIME, reverse=True)
        # Each process writes its own batches, so a file is only roughly in order.
        recent = islice((e for e in entries if caller in (None, e["caller"])), limit + _OVERLAP)
        return await asyncio.to_thread(nlargest, limit, recent, key=_TIME)

    def _on_timer(self, _: object) -> None:
        self._timer = None
        self.flush()


def _older(file: Path) -> Path:
    return file.with_suffix(".1.jsonl")


def _append(file: Path, lines: list[bytes], limit: int) -> None:
    if not lines:
        return
    data = b"".join(lines)
    if len(data) > limit and (half := len(lines) // 2):
        _append(file, lines[:half], limit)
        _append(file, lines[half:], limit)
        return
    file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with FileLock(file.with_name("audit.lock"), timeout=1, poll_interval=0.001):
        if file.exists() and file.stat().st_size + len(data) > limit:
            file.replace(_older(file))
        file.touch(0o600)
        with file.open("ab") as log:
            log.write(data)


def _entries(file: Path) -> Iterator[dict[str, Any]]:
    for part in (file, _older(file)):
        with suppress(FileNotFoundError):
            for line in _backwards(part):
                with suppress(ValueError):  # A full disk may have cut the line short.
                    yield json.loads(line)


def _backwards(file: Path) -> Iterator[bytes]:
    with file.open("rb") as log:
        end, head = log.seek(0, os.SEEK_END), b""
        while end:
            start = log.seek(max(0, end - _BLOCK))
            head, *lines = (log.read(end - start) + head).split(b"\n")
            yield from reversed(lines)
            end = start
        yield head
