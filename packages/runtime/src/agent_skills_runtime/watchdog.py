"""Deadlines. One loop timer serves every attempt, since `asyncio.timeout` would be a third of a call's cost."""

import asyncio
import math
import time
from typing import Any

from agent_skills_core.call import Call

_GRAIN = 0.005  # Many staggered deadlines then cost one scan a grain, not one each.
_INSIST = 1.0  # A skill that swallows its cancellation gets another this much later.


def until_deadline(call: Call, grace: float = 0) -> asyncio.Timeout:
    """Bounds a wait outside the attempt."""
    return asyncio.timeout(None if call.deadline == math.inf else call.deadline + grace - time.monotonic())


class Watchdog:
    """Cancels the task of each watched call at its `attempt_deadline`."""

    def __init__(self) -> None:
        self.watched: dict[Call, asyncio.Task[Any]] = {}
        self.fired: dict[Call, int] = {}
        """How many cancellations each overdue call has been sent."""
        self._next = math.inf
        self._timer: asyncio.TimerHandle | None = None
        self._loop: asyncio.AbstractEventLoop | None = None

    def watch(self, call: Call) -> asyncio.Task[Any]:
        """Watch the current task until the caller deletes `call` from `watched`."""
        task = asyncio.current_task()
        assert task is not None
        self.watched[call] = task
        if call.attempt_deadline < self._next or task.get_loop() is not self._loop:
            self._arm(task.get_loop(), call.attempt_deadline)
        return task

    def expire_all(self) -> None:
        """End every running attempt now, as a timeout that is not the skill's fault."""
        for call in self.watched:
            call.deadline = call.attempt_deadline = time.monotonic()
            call.hurried = True
        self._arm(asyncio.get_running_loop(), time.monotonic())

    def _arm(self, loop: asyncio.AbstractEventLoop, when: float) -> None:
        if self._timer is not None:
            self._timer.cancel()
        self._loop, self._next = loop, when
        self._timer = None if when == math.inf else loop.call_later(max(_GRAIN, when - time.monotonic()), self._scan)

    def _scan(self) -> None:
        now, soonest = time.monotonic(), math.inf
        for call, task in self.watched.items():
            sent = self.fired.get(call, 0)
            if call.attempt_deadline + sent * _INSIST <= now:
                sent = self.fired[call] = sent + 1
                task.cancel()
            soonest = min(soonest, max(call.attempt_deadline + sent * _INSIST, now))
        self._arm(asyncio.get_running_loop(), soonest)
