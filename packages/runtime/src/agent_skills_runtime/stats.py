"""Counts and latency for one skill, in constant memory."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable
from itertools import accumulate
from typing import Self

BOUNDS = tuple(step * 10.0**power for power in range(-5, 3) for step in (1, 2.5, 5))
"""The upper bounds of the latency buckets, in seconds: 10 µs to 500 s."""
NOT_ERRORS = ("success", "cancelled", "approval_required")
"""The endings that are no failure. A call that waits for a person has not gone wrong."""


class SkillStats:
    """How a skill's calls have ended since the runtime started."""

    def __init__(self, package: str = "") -> None:
        self.package = package
        self.endings: Counter[str] = Counter()
        """Calls by `success`, `cancelled` or error kind."""
        self.seconds = 0.0
        self.buckets = [0] * (len(BOUNDS) + 1)

    def record(self, ending: str, seconds: float) -> None:
        """Count one call."""
        self.endings[ending] += 1
        self.seconds += seconds
        self.buckets[bisect_left(BOUNDS, seconds)] += 1

    @classmethod
    def total(cls, parts: Iterable["SkillStats"]) -> Self:
        """The sum of `parts`, as a snapshot."""
        whole = cls()
        for part in parts:
            whole.endings += part.endings
            whole.seconds += part.seconds
            whole.buckets = [a + b for a, b in zip(whole.buckets, part.buckets, strict=True)]
        return whole

    @property
    def calls(self) -> int:
        """All calls that have ended."""
        return self.endings.total()

    @property
    def errors(self) -> int:
        """Calls that ended in an error, other than the need for approval."""
        return self.calls - sum(self.endings[ending] for ending in NOT_ERRORS)

    def percentile(self, percent: float) -> float:
        """An estimate in seconds, interpolated inside its bucket; 0 before the first call."""
        rank = self.calls * percent / 100
        for at, seen in enumerate(accumulate(self.buckets)):
            if seen >= rank and self.buckets[at]:
                low, high = BOUNDS[at - 1] if at else 0.0, BOUNDS[min(at, len(BOUNDS) - 1)]
                return high - (high - low) * (seen - rank) / self.buckets[at]
        return 0.0
