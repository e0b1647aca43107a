"""The one envelope of REST, the command line and flows."""

from dataclasses import dataclass
from typing import Any, Literal, Self

from agent_skills_core import SkillError


@dataclass(slots=True)
class Outcome:
    """How a call ended. `cached` marks a remembered answer: a cached read, or a repeat under an idempotency key."""

    status: Literal["success", "error"]
    data: Any
    error: SkillError | None
    skill: str
    version: str | None = None
    call_id: str | None = None
    attempts: int = 0
    cached: bool = False
    degraded: bool = False

    @classmethod
    def failure(cls, skill: str, error: SkillError) -> Self:
        """The outcome of a call that was refused before it reached the runtime."""
        return cls("error", None, error, skill)

    def to_json(self) -> dict[str, Any]:
        """The envelope as JSON values."""
        return {
            "status": self.status,
            "data": self.data,
            "error": self.error and self.error.to_json(),
            "skill": self.skill,
            "version": self.version,
            "call_id": self.call_id,
            "attempts": self.attempts,
            "cached": self.cached,
            "degraded": self.degraded,
        }
