"""When a skill was called, by whom, and how it last failed, in bounded memory."""

from collections import deque
from collections.abc import Iterable
from time import time
from typing import TypedDict

from agent_skills_core import SkillError
from agent_skills_core.call import Call
from agent_skills_core.tracing import trace_id

from agent_skills_runtime.stats import NOT_ERRORS, SkillStats

MINUTE, QUARTER, HOUR, DAY = 60, 900, 3600, 86400
FAILURES = 10
CALLERS = 100
_MESSAGE = 500

Slot = tuple[int, int, int, tuple[int, ...]]
"""Its start, its errors, the first latency bucket that has calls, and the calls in each bucket from there on."""


class Failure(TypedDict):
    """One failed call. The message is the one that its caller got, so secrets are masked."""

    t: float
    kind: str
    message: str
    call_id: str
    trace_id: str | None
    caller: str


class Past(TypedDict):
    """A history as JSON values. Only slots with calls are there, and two may have the same start."""

    last_called: float | None
    callers: dict[str, int]
    failures: list[Failure]
    minutes: list[Slot]
    quarters: list[Slot]


class History:
    """A slot is what `stats` gained while it lasted, so only a minute's first call does any arithmetic."""

    def __init__(self, stats: SkillStats) -> None:
        self._stats = stats
        self._last: float | None = None
        self._callers: dict[str, int] = {}
        self._failures: deque[Failure] = deque(maxlen=FAILURES)
        self._minutes: deque[Slot] = deque(maxlen=HOUR // MINUTE)
        self._quarters: deque[Slot] = deque(maxlen=DAY // QUARTER)
        self._ends = 0
        self._errors, self._buckets = stats.errors, list(stats.buckets)

    def record(self, caller: str, ending: str, seconds: float) -> None:
        """Count one call, here and in `stats`."""
        now = self._last = time()
        if now >= self._ends:
            self._turn(now)
        self._stats.record(ending, seconds)
        callers = self._callers
        callers[caller] = callers.pop(caller, 0) + 1  # The latest caller comes last.
        if len(callers) > CALLERS:
            del callers[next(iter(callers))]

    def failed(self, call: Call, error: SkillError) -> None:
        """Keep a failure, in place of the oldest."""
        if error.kind.value in NOT_ERRORS:
            return
        message, trace = error.message[:_MESSAGE].encode(errors="replace").decode(), trace_id(call.traceparent)
        self._failures.append(
            Failure(
                t=time(), kind=error.kind.value, message=message, call_id=call.id, trace_id=trace, caller=call.caller
            )
        )

    def read(self) -> Past:
        """A copy, with the minute that is under way."""
        current = self._current()
        return Past(
            last_called=self._last,
            callers=dict(self._callers),
            failures=list(self._failures),
            minutes=[*self._minutes, *current],
            quarters=[*self._quarters, *(merged(slot[0] - slot[0] % QUARTER, [slot]) for slot in current)],
        )

    def _current(self) -> list[Slot]:
        if self._stats.buckets == self._buckets:
            return []
        gained = [now - before for now, before in zip(self._stats.buckets, self._buckets, strict=True)]
        return [_slot(self._ends - MINUTE, self._stats.errors - self._errors, gained)]

    def _turn(self, now: float) -> None:
        for slot in self._current():
            self._minutes.append(slot)
            start = slot[0] - slot[0] % QUARTER
            earlier = [self._quarters.pop()] if self._quarters and self._quarters[-1][0] == start else []
            self._quarters.append(merged(start, [*earlier, slot]))
        self._ends = (int(now) // MINUTE + 1) * MINUTE
        self._errors, self._buckets = self._stats.errors, list(self._stats.buckets)


def total(slots: Iterable[Slot]) -> SkillStats:
    """The calls, errors and latency of these slots together."""
    stats, errors = SkillStats(), 0
    for _, failed, first, counts in slots:
        errors += failed
        for at, count in enumerate(counts, first):
            stats.buckets[at] += count
    stats.endings.update(success=sum(stats.buckets) - errors, error=errors)
    return stats


def merged(start: int, slots: Iterable[Slot]) -> Slot:
    """One slot in place of several."""
    stats = total(slots)
    return _slot(start, stats.errors, stats.buckets)


def _slot(start: int, errors: int, buckets: list[int]) -> Slot:
    used = [at for at, count in enumerate(buckets) if count]
    return start, errors, used[0], tuple(buckets[used[0] : used[-1] + 1])
