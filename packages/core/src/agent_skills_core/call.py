"""The state of one call, which the stages and the kernel share."""

import math
import os
from collections.abc import Awaitable, Callable, Mapping
from concurrent.futures import Future
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

if TYPE_CHECKING:
    from agent_skills_core.filestore import FileStore

Mode = Literal["run", "preview", "inspect"]
"""`preview` is a dry run. `inspect` validates, and returns the arguments as they would run, with their digest."""


class Progress(NamedTuple):
    """How far a call has come."""

    done: float
    total: float | None = None
    message: str | None = None


class Call:
    """One call on its way to a skill. Middleware may read it, and replace `arguments`."""

    # Defaults live on the class, so that a plain call pays only for what it sets.
    mode: Mode = "run"
    caller: str = ""
    idempotency_key: str | None = None
    deadline: float = math.inf
    """On the `time.monotonic` clock."""
    attempt_deadline: float = math.inf
    hurried: bool = False
    """The caller allows less time than the skill's own timeout."""
    on_progress: Callable[[Progress], None] | None = None
    on_item: Callable[[Any], Awaitable[None]] | None = None
    traceparent: str | None = None
    """The W3C trace context that the call belongs to."""
    labels: Mapping[str, str] | None = None
    """The caller's own attributes for telemetry."""
    may_call: Callable[[Any], bool] | None = None
    """The caller's grants, as a test of a `SkillInfo`. Whatever calls on the caller's behalf passes them on."""
    approve: Callable[[Any], Any] | None = None
    """Asks for approval in place of the host's own function."""
    retries: int | None = None
    """In place of the count that the skill declares."""
    requires: Mapping[str, str] | None = None
    """The capabilities that a contract's implementation must have."""
    typed: bool = False
    """The caller wants models rather than JSON values."""

    version: str | None = None
    attempts: int = 0
    cached: bool = False
    degraded: bool = False
    answered_by: str | None = None
    """The implementation, when the call is to a contract."""
    approved: str | None = None
    """The digest of the arguments that someone approved."""
    started: bool = False
    """The skill's body has begun in this attempt, so its effect may have happened."""
    streamed: bool = False
    """An item has reached the caller, so the call cannot start over."""
    lingering: Future[Any] | None = None
    """A thread that still runs although the attempt is over."""
    stored: bool = False
    """The JSON result outlives the call, so it must be complete even for a typed caller."""
    result: tuple[Any, Any] | None = None
    """The JSON result and the model that it came from, for a typed caller."""
    _id: str | None = None

    def __init__(self, skill: str, arguments: Any, files: "FileStore") -> None:
        self.skill = skill
        self.arguments = arguments
        self.files = files

    @property
    def id(self) -> str:
        """A random identifier, made on first use."""
        if self._id is None:
            self._id = os.urandom(12).hex()
        return self._id

    @id.setter
    def id(self, value: str) -> None:
        self._id = value


Handler = Callable[[Call], Awaitable[Any]]
"""Takes a call to its JSON result, or raises `SkillError`."""
