"""Calls a mounted server, and starts it again when it is gone."""

import asyncio
from importlib import import_module
from time import monotonic
from typing import TYPE_CHECKING, Any

from agent_skills_core import ErrorKind, SkillError
from agent_skills_core.call import Call, Handler
from agent_skills_core.spec import SkillSpec
from agent_skills_runtime.executors.checked_settings import CheckedSettings
from agent_skills_runtime.kinds.lookup import Lookup

from agent_skills_bridges.mcp_in.ledger import Ledger
from agent_skills_bridges.mcp_in.results import data_of
from agent_skills_bridges.mcp_in.section import McpConfig
from agent_skills_bridges.mcp_in.specs import Tool, Tools

if TYPE_CHECKING:
    from agent_skills_bridges.mcp_in.link import Link

_LIST_LIFETIME = 10.0
"""A stateless server can be replaced without a sign."""
_FIRST_PAUSE, _LONGEST_PAUSE = 0.25, 30.0


class Mounted:
    """It trusts its arguments and its result, so it belongs inside `Checked`."""

    def __init__(
        self, lookup: Lookup, settings: CheckedSettings, spec: SkillSpec, ledger: Ledger, tools: Tools
    ) -> None:
        self._lookup, self._settings, self._spec, self._ledger, self._tools = lookup, settings, spec, ledger, tools
        self._link: Link | None = None
        self._ending: list[Link] = []
        self._listed: list[Tool] | None = None
        self._broken: dict[str, list[str]] = {}
        self._pause = 0.0
        self._closed = False

    def handler(self, spec: SkillSpec) -> Handler:
        tool = self._tools[spec.name]

        async def handle(call: Call) -> Any:
            call.started = False
            link = await self._ready()
            if lines := self._broken.get(spec.name):
                link.recheck()
                raise SkillError(ErrorKind.MISCONFIGURED, self._ledger.refusal(lines), applied=False)
            result = await link.call(tool["name"], call)
            self._pause = 0.0
            if result.is_error and monotonic() - link.listed_at > 1:  # The cause may be a new schema.
                link.recheck()
            return await data_of(result, tool, call)

        return handle

    async def check(self) -> None:
        if self._link:
            self._link.recheck()
        try:
            await self._ready()
        except SkillError as error:
            raise SkillError(error.kind, self._settings.redact(error.message), applied=False) from None
        if lines := [line for lines in self._broken.values() for line in lines]:
            raise SkillError(ErrorKind.MISCONFIGURED, self._ledger.refusal(lines), applied=False)

    async def aclose(self) -> None:
        self._closed = True
        await asyncio.gather(*(link.aclose() for link in (*self._ending, self._link) if link))

    async def _ready(self) -> "Link":
        if self._link is None:  # The SDK takes a second to import, which other skills must not feel.
            await asyncio.to_thread(import_module, "agent_skills_bridges.mcp_in.link")
        elif monotonic() - self._link.listed_at > _LIST_LIFETIME:
            self._link.recheck()
        while True:
            link = self._link if self._link and not self._link.failure else self._start()
            await link.settled.wait()
            if not link.failure:
                return link
            if not link.listed_at:
                raise SkillError(link.failure.kind, link.failure.message, link.failure.retry_after, applied=False)

    def _start(self) -> "Link":
        from agent_skills_bridges.mcp_in.link import Link
        from agent_skills_bridges.mcp_in.transports import opener

        if self._closed:
            raise SkillError(ErrorKind.UNAVAILABLE, "the package was closed", applied=False)
        if (last := self._link) and last.failure:
            if (wait := last.ended_at + self._pause - monotonic()) > 0:
                kind = ErrorKind.UNAVAILABLE if last.failure.kind is ErrorKind.CRASHED else last.failure.kind
                raise SkillError(kind, f"{last.failure.message}. The next try is in {wait:.1f} s.", wait, False)
            self._pause = min(2 * self._pause or _FIRST_PAUSE, _LONGEST_PAUSE)
            self._ending = [link for link in (*self._ending, last) if not link.life.done()]
        section = self._lookup.section
        assert isinstance(section, McpConfig)
        way = opener(self._lookup, self._settings.of(self._spec), self._settings.redact)
        self._link = Link(way, self._review, section.start_timeout)
        return self._link

    def _review(self, listed: list[Tool]) -> None:
        if listed != self._listed:
            self._broken, self._listed = self._ledger.review(self._tools, listed).broken, listed
