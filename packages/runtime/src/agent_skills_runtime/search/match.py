"""What a search gives."""

from dataclasses import dataclass
from typing import Any

from agent_skills_runtime.package import SkillInfo


@dataclass(frozen=True, slots=True)
class Match:
    """A skill that fits a request."""

    name: str
    score: float
    """From 0 to 1. Higher is better."""
    info: SkillInfo

    def to_json(self) -> dict[str, Any]:
        """Enough to choose by, as JSON values."""
        spec = self.info.spec
        about = {"description": spec.summary, "effect": spec.effect.value, "deprecated": spec.deprecated}
        return {"name": self.name, "score": round(self.score, 4), **about}
