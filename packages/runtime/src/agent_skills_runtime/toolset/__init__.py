"""Skills as tools for a model: each provider's definitions, and the dispatch of its tool calls."""

from agent_skills_runtime.toolset.definitions import Provider, Tool, definitions
from agent_skills_runtime.toolset.results import ToolResult
from agent_skills_runtime.toolset.tools import BlockingToolset, Toolset, ToolsetOptions

__all__ = ["BlockingToolset", "Provider", "Tool", "ToolResult", "Toolset", "ToolsetOptions", "definitions"]
