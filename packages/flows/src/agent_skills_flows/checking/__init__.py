"""Checks a flow against the skills that it calls."""

from agent_skills_flows.checking.checker import check
from agent_skills_flows.checking.inference import Skills

__all__ = ["Skills", "check"]
