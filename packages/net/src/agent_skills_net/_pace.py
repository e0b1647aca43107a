"""Keeps requests to each host within the limits that its service publishes."""

import time
from collections import deque
from collections.abc import Sequence

_SLACK = 1.05  # Requests do not arrive as evenly as they leave.


class Pace:
    """The times at which requests were let go, or will be, by host."""

    def __init__(self) -> None:
        self._hosts: dict[str, deque[float]] = {}
        self._memory = 0.0

    def reserve(self, host: str, limits: Sequence[tuple[int, float]], patience: float) -> float:
        """Seconds until the next turn, which is taken unless that is longer than `patience`."""
        now = time.monotonic()
        self._memory = max(self._memory, *(seconds * _SLACK for _, seconds in limits))
        forgotten = now - self._memory
        while self._hosts and self._hosts[oldest := next(iter(self._hosts))][-1] < forgotten:
            del self._hosts[oldest]
        turns = self._hosts.get(host) or deque()
        while turns and turns[0] < forgotten:
            turns.popleft()
        free = [turns[-calls] + seconds * _SLACK for calls, seconds in limits if len(turns) >= calls]
        turn = max(now, turns[-1] if turns else now, *free)
        if turn - now <= patience:
            turns.append(turn)
            self._hosts.pop(host, None)  # Hosts stay in the order of their last use.
            self._hosts[host] = turns
        return turn - now
