"""A toolset in the terms of an agent framework. Each framework is imported only when it is asked for."""

from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from agent_skills_bridges._dispatch import AnyToolset

if TYPE_CHECKING:
    from agents import Tool
    from langchain_core.tools import BaseTool
    from pydantic_ai.toolsets import AbstractToolset


def langchain_tools(toolset: AnyToolset) -> "list[BaseTool]":
    """The `tools` of a LangChain agent."""
    _require("langchain_core", "langchain")
    from agent_skills_bridges._langchain import tools

    return tools(toolset)


def pydantic_ai_toolset(toolset: AnyToolset) -> "AbstractToolset[Any]":
    """One of the `toolsets` of a pydantic-ai agent."""
    _require("pydantic_ai", "pydantic-ai")
    from agent_skills_bridges._pydantic_ai import SkillToolset

    return SkillToolset(toolset)


def openai_agents_tools(toolset: AnyToolset) -> "list[Tool]":
    """The `tools` of an openai-agents agent."""
    _require("agents", "openai-agents")
    from agent_skills_bridges._openai_agents import function_tool

    return [function_tool(toolset, tool) for tool in toolset.tools()]


def _require(module: str, extra: str) -> None:
    if find_spec(module) is None:
        raise ModuleNotFoundError(f'{extra} is missing. Run: pip install "agent-skills-bridges[{extra}]"', name=module)
