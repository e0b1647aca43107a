"""Calls the service, and says what is known of a failed call's effect."""

import asyncio
from collections.abc import Mapping
from contextlib import AsyncExitStack, aclosing, suppress
from typing import TYPE_CHECKING, Any

from agent_skills_core import Effect, ErrorKind, SkillError
from agent_skills_core.attempt import Attempt, current_attempt
from agent_skills_core.call import Call, Handler
from agent_skills_core.injection import missing_setting
from agent_skills_core.spec import SkillSpec
from agent_skills_runtime.executors.checked_settings import CheckedSettings

from agent_skills_bridges.openapi.catalog import Operation
from agent_skills_bridges.openapi.inputs import Slot
from agent_skills_bridges.openapi.kind import OpenApiConfig
from agent_skills_bridges.openapi.reply import result_of
from agent_skills_bridges.openapi.request import build

if TYPE_CHECKING:
    import httpx

_EXCERPT = 500


class Service:
    """The executor of one spec. Its handlers take checked arguments."""

    def __init__(
        self,
        package: str,
        section: OpenApiConfig,
        operations: Mapping[str, Operation],
        settings: CheckedSettings,
    ) -> None:
        self._package = package
        self._section = section
        self._operations = operations
        self._settings = settings
        self._stack = AsyncExitStack()
        self._opening = asyncio.Lock()
        self._client: httpx.AsyncClient | None = None

    def handler(self, spec: SkillSpec) -> Handler:
        operation = self._operations[spec.name]

        async def handle(call: Call) -> Any:
            token = current_attempt.set(Attempt(call.attempt_deadline, spec.effect is Effect.READ))
            try:
                return await self._call(operation, call)
            finally:
                current_attempt.reset(token)

        return handle

    async def check(self) -> None:
        """Nothing is sent: no operation is known to be a harmless probe."""

    async def aclose(self) -> None:
        self._client = None
        await self._stack.aclose()

    async def _open(self) -> "httpx.AsyncClient":
        from agent_skills_net import open_client

        async with self._opening:
            if self._client is None:
                # The call's deadline bounds the wait for a reply.
                opened = open_client(self._section.egress(), timeout=86400, max_bytes=self._section.max_reply)
                self._client = await self._stack.enter_async_context(opened)
            return self._client

    async def _call(self, operation: Operation, call: Call) -> Any:
        client, reads = await self._open(), operation.spec.effect is Effect.READ
        credentials, hint = self._credentials(operation)
        target, headers, content = await asyncio.to_thread(build, operation, call.arguments, credentials)
        raw = [(name.encode(), value.encode()) for name, value in headers.items()]
        request = client.build_request(operation.method, self._section.base_url + target, headers=raw, content=content)
        call.started = True
        async with aclosing(await client.send(request, stream=True, follow_redirects=reads)) as reply:
            await self._check(reply, hint)
            try:
                await reply.aread()
            except SkillError as error:
                if reads:
                    raise
                message = f"the service answered {reply.status_code}, but {error.message}"
                raise SkillError(error.kind, message, applied=True) from None
        keys = [value for slot, value in credentials if slot.place == "query"]
        return await asyncio.to_thread(result_of, reply, call, keys)

    def _credentials(self, operation: Operation) -> tuple[list[tuple[Slot, str]], str]:
        """What to send, and what to tell the host if the service then refuses."""
        settings = self._settings.of(operation.spec)
        fixed = [(Slot("header", name), value) for name, value in settings.get("headers", {}).items()]
        hint = ""
        for choice in operation.security:
            if not (missing := [name for scheme in choice for name in scheme.settings if name not in settings]):
                learn = self._settings.redact.learn
                return [*fixed, *((Slot(s.place, s.name, "verbatim"), s.value(settings, learn)) for s in choice)], ""
            hint = hint or f"; {missing_setting(self._package, missing[0])}"
        return fixed, hint

    async def _check(self, reply: "httpx.Response", hint: str) -> None:
        from agent_skills_net import check

        if reply.status_code in (301, 302, 307, 308):
            message = f"the service answered {reply.status_code}, and a write is not sent again. Check base_url."
            raise SkillError(ErrorKind.REJECTED, message)
        try:
            check(reply)
        except SkillError as error:
            said = ""
            with suppress(SkillError):
                text = self._settings.redact((await reply.aread()).decode(errors="replace"))
                said = " ".join(text[:_EXCERPT].split())
            message = error.message + (said and f": {said}") + (hint if error.kind is ErrorKind.UPSTREAM_AUTH else "")
            raise SkillError(error.kind, message, error.retry_after, error.applied) from None
