"""What a search gives."""

from dataclasses import dataclass

from agent_skills_runtime.package import SkillInfo


@dataclass(frozen=True, slots=True)
class Match:
    """A skill that fits a request."""

    name: str
    score: float
    """From 0 to 1. Higher is better."""
    info: SkillInfo
