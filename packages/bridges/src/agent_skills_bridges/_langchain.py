"""Skills as LangChain tools."""

from copy import deepcopy
from typing import Any

from agent_skills_runtime.toolset import ToolResult, Toolset
from langchain_core.tools import BaseTool, ToolException
from pydantic import Field

from agent_skills_bridges._dispatch import AnyToolset, dispatch


class SkillTool(BaseTool):
    toolset: AnyToolset = Field(exclude=True)

    def _to_args_and_kwargs(self, tool_input: Any, tool_call_id: str | None) -> tuple[tuple[Any, ...], dict[str, Any]]:
        # As keywords, arguments named config, run_manager or self would be taken for LangChain's own.
        return (tool_input, tool_call_id), {}

    def _run(self, arguments: Any, call_id: str | None) -> str:
        if isinstance(self.toolset, Toolset):
            raise TypeError("these tools are async. Use ainvoke(), or take the toolset from a BlockingRuntime.")
        return _content(self.toolset.dispatch(self.name, arguments, call_id=call_id))

    async def _arun(self, arguments: Any, call_id: str | None) -> str:
        return _content(await dispatch(self.toolset, self.name, arguments, call_id))


def tools(toolset: AnyToolset) -> list[BaseTool]:
    return [
        SkillTool(
            name=tool.name,
            description=tool.description,
            args_schema=deepcopy(tool.parameters),
            handle_tool_error=True,
            toolset=toolset,
        )
        for tool in toolset.tools()
    ]


def _content(result: ToolResult) -> str:
    if result.is_error:
        raise ToolException(result.text)
    return result.text
