"""Drafts a flow from a request in words, with no language model, and runs nothing."""

from agent_skills_flows.planning.planner import Plan, plan

__all__ = ["Plan", "plan"]
