"""A skill's description as one caller may read it."""

from collections.abc import Container, Iterable
from typing import Any

from agent_skills_runtime import SkillInfo


def names_of(skills: Iterable[SkillInfo]) -> set[str]:
    """Every way to name these skills."""
    return {name for info in skills for name in (info.name, f"{info.name}@{info.major}")}


def entry(info: SkillInfo, visible: Container[str]) -> dict[str, Any]:
    """The skill as JSON values. A flow's step has a null `skill` unless that is `visible`."""
    shown = info.to_json()
    match shown.get("metadata"):
        case {"flow": {"steps": list(steps)}}:  # Any package may write metadata, of any shape.
            for step in steps:
                if isinstance(step, dict) and isinstance(step.get("skill"), str) and step["skill"] not in visible:
                    step["skill"] = None
    return shown
