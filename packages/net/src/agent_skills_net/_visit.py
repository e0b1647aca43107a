"""What the requests of one call share, and what no other call sees."""

import math
import time

import httpx
from agent_skills_core import ErrorKind, SkillError
from agent_skills_core.attempt import current_attempt

_SAFE = frozenset({"GET", "HEAD", "OPTIONS", "TRACE"})
_LONGEST = 300.0


class Visit:
    """One attempt of a call or, outside a skill, one request with its redirects."""

    def __init__(self, deadline: float = math.inf, reads_only: bool = True) -> None:
        self.cookies = httpx.Cookies()
        self.writes = 0
        """Requests, finished or in flight, that may have changed something."""
        self._reads_only = reads_only
        self._deadline = deadline
        self._margin = min(0.5, (deadline - time.monotonic()) / 10)

    @classmethod
    def current(cls) -> "Visit":
        attempt = current_attempt.get()
        if attempt is None:
            return cls()
        if cls not in attempt.state:
            attempt.state[cls] = cls(attempt.deadline, attempt.reads_only)
        visit: Visit = attempt.state[cls]
        return visit

    def remaining(self, request: httpx.Request) -> float:
        """Seconds for this request. A host of the caller's choice must fail before the runtime blames the skill."""
        deadline: float = min(self._deadline, request.extensions.get("deadline", math.inf))
        if deadline == math.inf:
            return _LONGEST
        return deadline - time.monotonic() - (self._margin if request.extensions.get("chosen_by_caller") else 0)

    def harmless(self, request: httpx.Request) -> bool:
        """Whether it surely changes nothing. A skill that declares an effect may have it through a GET."""
        return self._reads_only and not writes(request)

    def failure(
        self, request: httpx.Request, kind: ErrorKind, message: str, *, reached: bool, wait: float | None = None
    ) -> SkillError:
        """The error for `request`. It has `reached` its service if that may have acted on it."""
        unknown = self.writes or (reached and not self.harmless(request))
        blameless = bool(request.extensions.get("chosen_by_caller"))
        return SkillError(kind, message, wait, None if unknown else False, blameless=blameless)


def writes(request: httpx.Request) -> bool:
    """Whether its method is one that changes things."""
    return request.method not in _SAFE


def host_of(request: httpx.Request) -> str:
    """All that a message may say of a URL, since the rest may be a secret."""
    return request.url.netloc.decode("ascii")[:300]
