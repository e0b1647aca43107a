"""One connection to a server, from its start to its end."""

import asyncio
import math
from collections.abc import Callable
from time import monotonic
from typing import Any

import anyio
from agent_skills_core import ErrorKind, SkillError
from agent_skills_core.call import Call, Progress
from mcp import Client
from mcp_types import CallToolResult, ToolListChangedNotification

from agent_skills_bridges.mcp_in.failures import explain
from agent_skills_bridges.mcp_in.specs import Tool
from agent_skills_bridges.mcp_in.transports import Opener

TOOL_LIMIT = 10_000
_PROBE_TIMEOUT = 5.0


class Link:
    """Starts at once. Each list of tools goes to `on_list`, in a thread, before `settled` is set."""

    def __init__(self, opener: Opener, on_list: Callable[[list[Tool]], object], timeout: float) -> None:
        self.settled = asyncio.Event()
        """The tools are known, or there is a `failure`."""
        self.failure: SkillError | None = None
        self.listed_at = 0.0
        self.ended_at = 0.0
        self._timeout = timeout
        self._doubt = asyncio.Event()
        self._scope = anyio.CancelScope(deadline=anyio.current_time() + timeout)
        self._requests: set[asyncio.Task[CallToolResult]] = set()
        self.life = asyncio.create_task(self._live(opener, on_list))

    def recheck(self) -> None:
        """List the tools before the next call. A server that cannot is given up."""
        if self.settled.is_set() and not self.failure:
            self.settled.clear()
            self._doubt.set()

    async def call(self, tool: str, call: Call) -> CallToolResult:
        """Raises `SkillError`."""

        async def progress(progress: float, total: float | None, message: str | None) -> None:
            if call.on_progress:
                call.on_progress(Progress(progress, total, message))

        meta: Any = {"traceparent": call.traceparent} if call.traceparent else None
        sending = self._client.call_tool(tool, call.arguments, None, progress if call.on_progress else None, meta=meta)
        # In a task of its own, since telling a hung server of a cancellation must not hold up the caller.
        self._requests.add(request := asyncio.create_task(sending))
        call.started = True
        try:
            return await asyncio.shield(request)
        except asyncio.CancelledError:
            request.cancel()
            self.recheck()
            raise
        except Exception as error:
            self.recheck()
            failure = explain(error)
            if self.failure and failure.applied is None:
                failure = SkillError(self.failure.kind, self.failure.message)
            raise failure from error
        finally:
            self._requests.discard(request)

    async def aclose(self) -> None:
        """End the connection, and the process if there is one."""
        self._end(SkillError(ErrorKind.UNAVAILABLE, "the package was closed"))
        while (await asyncio.wait([self.life], timeout=1.5))[1]:
            self.life.cancel()

    def _end(self, failure: SkillError) -> None:
        if not self.failure:
            self.failure, self.ended_at = failure, monotonic()
        self.settled.set()
        self._scope.cancel()

    async def _live(self, opener: Opener, on_list: Callable[[list[Tool]], object]) -> None:
        async def notice(message: object) -> None:
            if isinstance(message, ToolListChangedNotification):
                self.recheck()

        failure = SkillError(ErrorKind.UNAVAILABLE, f"the server did not answer within {self._timeout:g} s")
        try:
            with self._scope:
                client = Client(opener(self._end), cache=None, validate_tool_results=False, message_handler=notice)
                async with client as self._client:
                    tools = await self._list()
                    self._scope.deadline = math.inf
                    while True:
                        await asyncio.to_thread(on_list, tools)
                        self.listed_at = monotonic()
                        self.settled.set()
                        await self._doubt.wait()
                        self._doubt.clear()
                        tools = await self._probe()
        except Exception as error:
            failure = explain(error)
        finally:
            self._end(failure)

    async def _probe(self) -> list[Tool]:
        while True:
            try:
                with anyio.fail_after(min(self._timeout, _PROBE_TIMEOUT)):
                    return await self._list()
            except Exception:
                if not self._requests:  # Otherwise it may only be busy with a call that still has time.
                    raise
            await asyncio.sleep(0.2)

    async def _list(self) -> list[Tool]:
        tools: list[Tool] = []
        cursor = None
        while len(tools) <= TOOL_LIMIT:
            page = await self._client.list_tools(cursor=cursor)
            tools += (tool.model_dump(mode="json", by_alias=True, exclude_none=True) for tool in page.tools)
            if not (cursor := page.next_cursor) and len(tools) <= TOOL_LIMIT:
                return tools
        raise SkillError(ErrorKind.MISCONFIGURED, f"the server lists more than {TOOL_LIMIT:,} tools")
