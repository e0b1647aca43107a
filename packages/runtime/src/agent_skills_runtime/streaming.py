"""Streams take the same path as any call, and push their items out through `Call.on_item`."""

import asyncio
from collections.abc import AsyncGenerator
from typing import Any

from agent_skills_core.call import Call, Handler

from agent_skills_runtime.route import Route


async def replay(call: Call, route: Route, data: Any) -> Any:
    """Answer with a remembered result, item by item if the caller is streaming."""
    call.cached = True
    if call.on_item is not None and route.info.spec.stream:
        for item in data["items"]:
            await call.on_item(item)
    return data


async def pull(handler: Handler, call: Call) -> AsyncGenerator[Any]:
    """The call's items. It runs in a task of its own, so that its deadline never cancels the consumer."""
    items: asyncio.Queue[Any] = asyncio.Queue()
    room = asyncio.Semaphore(1)

    async def push(item: Any) -> None:
        items.put_nowait(item)
        await room.acquire()

    call.on_item = push
    task = asyncio.ensure_future(handler(call))
    task.add_done_callback(items.put_nowait)
    try:
        while (item := await items.get()) is not task:
            yield item
            room.release()
        task.result()
    finally:
        task.cancel()
        await asyncio.gather(task, return_exceptions=True)
