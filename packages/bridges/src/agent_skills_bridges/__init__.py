"""Bridges between skills and other ecosystems."""

from agent_skills_bridges.frameworks import langchain_tools, openai_agents_tools, pydantic_ai_toolset

__all__ = ["langchain_tools", "openai_agents_tools", "pydantic_ai_toolset"]
