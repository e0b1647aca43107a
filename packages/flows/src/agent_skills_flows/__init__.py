"""Flows of skills: checked before they run, safe to kill, and able to spread over machines."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from agent_skills_flows.run import Run
    from agent_skills_flows.runs import Runs

__all__ = ["Run", "Runs"]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(name)
    from agent_skills_flows import runs

    return getattr(runs, name)
