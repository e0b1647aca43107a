"""What a host and a caller may tell a runtime."""

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal, TypedDict

from agent_skills_core.call import Progress

from agent_skills_runtime.host import Approver, Middleware
from agent_skills_runtime.package import Grants

if TYPE_CHECKING:
    pass


class HostOptions(TypedDict, total=False):
    """What a program may give a runtime beside its config."""

    settings: Mapping[str, Mapping[str, Any]]
    """By package. They win over the config's."""
    overrides: Mapping[Any, Any]
    """Resources and settings objects, by type."""
    isolation: Literal["none", "process", "sandbox"]
    """For packages whose table does not say."""
    approve: Approver | None
    middleware: Sequence[Middleware]


class CallOptions(TypedDict, total=False):
    """What a caller may say about one call."""

    idempotency_key: str | None
    timeout: float | None
    """Seconds for the whole call, waits and retries included."""
    caller: str
    """Keys, cached results and file references never cross callers."""
    may_call: Grants | None
    """A skill that fails this test does not exist for the caller."""
    approve: Approver | None
    """In place of the host's. It may raise `SkillError`."""
    approval: bool
    """Ask even if the config does not say to."""
    retries: int | None
    """In place of the skill's own count, unless the config sets one. The effect still decides what is retried."""
    requires: Mapping[str, str] | None
    """For a contract: the capabilities that its implementation must have."""
    on_progress: Callable[[Progress], None] | None
    traceparent: str | None
    labels: Mapping[str, str] | None
