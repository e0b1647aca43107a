"""Skills as a pydantic-ai toolset, which is listed anew at each step of a run."""

from copy import deepcopy
from typing import Any

from pydantic_ai import RunContext, ToolDefinition
from pydantic_ai.exceptions import ToolFailed
from pydantic_ai.toolsets import AbstractToolset, ToolsetTool
from pydantic_core import SchemaValidator, core_schema

from agent_skills_bridges._dispatch import AnyToolset, dispatch

_UNCHECKED = SchemaValidator(core_schema.any_schema())


class SkillToolset(AbstractToolset[Any]):
    def __init__(self, toolset: AnyToolset) -> None:
        self._toolset = toolset

    @property
    def id(self) -> str | None:
        return None

    async def get_tools(self, ctx: RunContext[Any]) -> dict[str, ToolsetTool[Any]]:
        listed = (
            ToolDefinition(name=t.name, description=t.description, parameters_json_schema=deepcopy(t.parameters))
            for t in self._toolset.tools()
        )
        return {
            tool.name: ToolsetTool(toolset=self, tool_def=tool, max_retries=ctx.max_retries, args_validator=_UNCHECKED)
            for tool in listed
        }

    async def call_tool(
        self, name: str, tool_args: dict[str, Any], ctx: RunContext[Any], tool: ToolsetTool[Any]
    ) -> str:
        result = await dispatch(self._toolset, name, tool_args, ctx.tool_call_id)
        if result.is_error:  # Unlike ModelRetry, this neither ends the run at a second slip nor urges a second write.
            raise ToolFailed(result.text)
        return result.text
