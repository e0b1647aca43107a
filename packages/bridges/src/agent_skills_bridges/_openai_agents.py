"""Skills as openai-agents tools."""

from copy import deepcopy
from typing import Any

from agent_skills_runtime.toolset import Tool
from agents import FunctionTool
from agents.tool_context import ToolContext

from agent_skills_bridges._dispatch import AnyToolset, dispatch


def function_tool(toolset: AnyToolset, tool: Tool) -> FunctionTool:
    async def invoke(context: ToolContext[Any], arguments: str) -> str:
        return (await dispatch(toolset, tool.name, arguments, context.tool_call_id)).text

    schema = deepcopy(tool.openai_strict or tool.parameters)
    return FunctionTool(tool.name, tool.description, schema, invoke, strict_json_schema=bool(tool.openai_strict))
