"""What a shared resource may know of the call that is using it."""

from contextvars import ContextVar
from typing import Any


class Attempt:
    """One run of a skill's body."""

    def __init__(self, deadline: float, reads_only: bool) -> None:
        self.deadline = deadline
        """On the `time.monotonic` clock."""
        self.reads_only = reads_only
        self.state: dict[Any, Any] = {}
        """For what a resource must not share between calls, under a key of its own."""


current_attempt: ContextVar[Attempt | None] = ContextVar("current_attempt", default=None)
"""Set while a skill that has resources runs."""
