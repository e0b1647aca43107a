"""The one interpreter of flows, for runs in memory, dry runs and durable runs."""

from agent_skills_flows.engine.interpreter import execute
from agent_skills_flows.engine.steps import StepCall, Steps

__all__ = ["StepCall", "Steps", "execute"]
