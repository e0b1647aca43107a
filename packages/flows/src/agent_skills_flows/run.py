"""What callers see of a durable run."""

from dataclasses import dataclass, field
from typing import Any, Literal

from agent_skills_core import SkillError
from agent_skills_runtime import Outcome

RunStatus = Literal["queued", "running", "waiting", "succeeded", "failed", "cancelled"]
StepStatus = Literal["running", "waiting", "succeeded", "failed", "skipped"]
ENDED = ("succeeded", "failed", "cancelled")


@dataclass(frozen=True)
class StepState:
    """One step. Times are seconds since the epoch."""

    key: str
    skill: str
    status: StepStatus
    started: float | None = None
    ended: float | None = None
    error: SkillError | None = None
    question: dict[str, Any] | None = None
    """While it waits: `kind` ("approval" or "cut_off"), `arguments` and `digest`."""
    by: str | None = None
    """Who answered its last question."""

    def to_json(self) -> dict[str, Any]:
        """The step as JSON values."""
        return vars(self) | {"error": self.error and self.error.to_json()}


@dataclass(frozen=True)
class Run:
    """A run at one moment. `outcome` is set once it has ended. A queued call has one step, named after its skill."""

    id: str
    skill: str
    version: str
    caller: str
    status: RunStatus
    created: float
    updated: float
    outcome: Outcome | None = None
    graph: list[dict[str, Any]] = field(default_factory=list)
    steps: list[StepState] = field(default_factory=list)

    @property
    def ended(self) -> bool:
        """Nothing more will happen."""
        return self.status in ENDED

    def to_json(self) -> dict[str, Any]:
        """The run as JSON values."""
        outcome = self.outcome and self.outcome.to_json()
        return vars(self) | {"outcome": outcome, "steps": [step.to_json() for step in self.steps]}
