"""Each caller's allowance, in a memory-mapped file that every worker process shares."""

import mmap
import os
import struct
import sys
import time
from hashlib import blake2b
from pathlib import Path

from agent_skills_runtime.config import Rate
from agent_skills_runtime.state.rates import spend

if sys.platform != "win32":
    import fcntl

_SLOT = struct.Struct("8sq")
"""A caller's mark, and the microsecond at which its allowance is whole again. From then on the slot is free."""
_WAYS = 8
_BUCKETS = 8192
_BUCKET_SIZE = _SLOT.size * _WAYS


class RateTable:
    """A token bucket for each caller. The file opens on first use, since a lock taken before a fork is shared."""

    def __init__(self, file: Path) -> None:
        self._file = file
        self._descriptor = -1
        self._table: mmap.mmap | None = None

    def take(self, caller: str, rate: Rate) -> float:
        """Spend one call and return 0, or return the seconds until there is one to spend. Raises `OSError`."""
        table = self._open() if self._table is None else self._table
        mark = blake2b(f"{rate.calls}/{rate.seconds}/{caller}".encode(), digest_size=8).digest()
        self._lock(held=True)
        try:
            now = time.time_ns() // 1000
            place, whole_at = _find(table, mark)
            whole_at, wait = spend(whole_at, now, rate)
            _SLOT.pack_into(table, place, mark, whole_at)
        finally:
            self._lock(held=False)
        return wait

    def close(self) -> None:
        """Let go of the file."""
        if self._table is not None:
            self._table.close()
            os.close(self._descriptor)
            self._table = None

    def _lock(self, *, held: bool) -> None:
        if sys.platform != "win32":  # Nothing forks there, so there is one process.
            fcntl.flock(self._descriptor, fcntl.LOCK_EX if held else fcntl.LOCK_UN)

    def _open(self) -> mmap.mmap:
        self._file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._file.touch(0o600)
        with self._file.open("r+b") as file:
            file.truncate(_BUCKETS * _BUCKET_SIZE)
            self._table = mmap.mmap(file.fileno(), 0)
            self._descriptor = os.dup(file.fileno())
        return self._table


def _find(table: mmap.mmap, mark: bytes) -> tuple[int, int]:
    """The caller's slot and time. A newcomer takes the slot nearby whose holder has the least to lose."""
    start = int.from_bytes(mark[:4]) % _BUCKETS * _BUCKET_SIZE
    slots = []
    for place in range(start, start + _BUCKET_SIZE, _SLOT.size):
        holder, whole_at = _SLOT.unpack_from(table, place)
        if holder == mark:
            return place, whole_at
        slots.append((whole_at, place))
    return min(slots)[1], 0
