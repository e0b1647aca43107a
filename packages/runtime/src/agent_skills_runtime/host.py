"""What every skill's stages share, and what each is built from."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from agent_skills_core import ErrorKind, SkillError
from agent_skills_core.call import Call, Handler

from agent_skills_runtime.history import History
from agent_skills_runtime.state.database import Database
from agent_skills_runtime.stats import SkillStats
from agent_skills_runtime.telemetry.switch import Telemetry
from agent_skills_runtime.watchdog import Watchdog

TRANSIENT = frozenset({ErrorKind.RATE_LIMITED, ErrorKind.UNAVAILABLE, ErrorKind.TIMEOUT, ErrorKind.CRASHED})
OUTAGES = TRANSIENT | {ErrorKind.CIRCUIT_OPEN, ErrorKind.UPSTREAM_AUTH, ErrorKind.MISCONFIGURED}
"""Failures of the skill rather than of the request: another skill might answer."""


@dataclass(frozen=True)
class ApprovalRequest:
    """The validated arguments that would run. Files show as name, size and hash, and secrets are masked."""

    skill: str
    version: str
    caller: str
    arguments: dict[str, Any]
    digest: str


Approver = Callable[[ApprovalRequest], bool | Awaitable[bool]]
Middleware = Callable[[Handler], Handler]


class LocalError(SkillError):
    """The runtime's own verdict. It says nothing of the skill's health, so it is neither retried nor counted."""


class Collateral(SkillError):
    """Another call killed the worker. It is retried like any failure, but says nothing of this skill's health."""


def refusal(call: Call, kind: ErrorKind, message: str, retry_after: float | None = None) -> LocalError:
    """The error for a call that never reached its skill."""
    return LocalError(kind, f"{call.skill}: {message}", retry_after, applied=False)


@dataclass
class Host:
    """The services of one runtime."""

    database: Database
    approve: Approver | None = None
    middleware: Sequence[Middleware] = ()
    watchdog: Watchdog = field(default_factory=Watchdog)
    stats: dict[tuple[str, str], SkillStats] = field(default_factory=dict)
    histories: dict[tuple[str, str], History] = field(default_factory=dict)
    telemetry: Telemetry | None = None
