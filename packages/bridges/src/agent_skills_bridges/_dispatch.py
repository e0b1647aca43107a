"""One way to await either kind of toolset."""

import asyncio
from typing import Any

from agent_skills_runtime.toolset import BlockingToolset, ToolResult, Toolset

AnyToolset = Toolset | BlockingToolset


async def dispatch(toolset: AnyToolset, name: str, arguments: Any, call_id: str | None) -> ToolResult:
    if isinstance(toolset, Toolset):
        return await toolset.dispatch(name, arguments, call_id=call_id)
    return await asyncio.to_thread(toolset.dispatch, name, arguments, call_id=call_id)
