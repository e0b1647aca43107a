"""`tools/call`."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

from agent_skills_core import Effect, ErrorKind, SkillError
from agent_skills_core.call import Progress
from agent_skills_runtime import Outcome, SkillInfo
from agent_skills_runtime.toolset.compact import CALL, SPECS, Forward, answer
from mcp.server.context import ServerRequestContext
from mcp.shared.exceptions import MCPError
from mcp_types import INVALID_PARAMS, CallToolRequestParams
from mcp_types.version import MODERN_PROTOCOL_VERSIONS

from agent_skills_server.access.principal import matcher
from agent_skills_server.approvals import Approvals
from agent_skills_server.gateway import Gateway
from agent_skills_server.mcp.consent import Consent
from agent_skills_server.mcp.exchange import Exchange, outgoing
from agent_skills_server.mcp.results import tool_result
from agent_skills_server.mcp.tasks import task_of
from agent_skills_server.mcp.tools import skill_name
from agent_skills_server.mcp.writes import Run, Writes

IDEMPOTENCY_KEY = "agent-skills/idempotency-key"


class Calls:
    """Runs tools through the gateway."""

    def __init__(self, gateway: Gateway) -> None:
        self._gateway = gateway
        self._approvals = Approvals(gateway.runtime)
        self.writes = Writes(gateway.runtime)

    async def __call__(self, context: ServerRequestContext[Exchange], params: CallToolRequestParams) -> dict[str, Any]:
        """The call's result. A failure is a result too, for the model to see, unless the protocol gives it a code."""
        exchange, name, arguments = context.lifespan_context, skill_name(params.name), params.arguments or {}
        if indirect := name in SPECS and self._gateway.config.compact:
            if not isinstance(found := await self._look_up(exchange, name, arguments), Forward):
                return tool_result(found, None, exchange)
            name, arguments = skill_name(found.name), found.arguments
        meta: dict[str, Any] = dict(params.meta or {})
        key = meta.get(IDEMPOTENCY_KEY, meta.get("idempotency_key", meta.get("idempotencyKey")))
        consent = Consent(self._approvals, exchange, params, key)
        options: dict[str, Any] = {"via": "mcp", "approve": consent.approve}
        if key is not None:
            options["idempotency_key"] = key
        if isinstance(traceparent := meta.get("traceparent") or exchange.traceparent, str):
            options["traceparent"] = traceparent
        if (token := meta.get("progress_token")) is not None:
            options["on_progress"] = _reporter(exchange, token)
        run = partial(self._gateway.run, exchange.principal, name, arguments, **options)
        try:
            info = self._gateway.describe(exchange.principal, name)
        except SkillError as error:
            refused = await run()  # It is refused too, and so counted and audited.
            if indirect:  # The tool exists, and the model should see that its argument is wrong.
                return tool_result(refused, None, exchange)
            raise MCPError(INVALID_PARAMS, error.message, error.to_json()) from None
        if exchange.takes_tasks and self._is_task(info):
            run = partial(self._gateway.submit, exchange.principal, name, arguments, "mcp", key, traceparent)
        outcome = await self._run(exchange, info, arguments, key, run)
        if outcome.error is None and outcome.call_id is None:  # Queued, now or by a call whose reply was lost.
            return await self._queued(outcome.data["id"], info, exchange)
        if consent.refusal is not None and outcome.error is not None and exchange.version in MODERN_PROTOCOL_VERSIONS:
            code, data = consent.refusal
            raise MCPError(code, outcome.error.message, {**outcome.error.to_json(), **data})
        if consent.question is not None:
            if not exchange.can_send_request:
                return consent.input_required()
            if await consent.ask():
                outcome = await self._run(exchange, info, arguments, key, run)
        return tool_result(outcome, info, exchange)

    async def _look_up(self, exchange: Exchange, tool: str, arguments: Any) -> Outcome | Forward:
        try:
            if tool != CALL:  # The gateway counts that one.
                await self._gateway.throttle(exchange.principal)
            found = await answer(self._gateway.runtime, tool, arguments, exchange.principal.sees)
        except SkillError as error:
            return Outcome.failure(tool, error)
        return found if isinstance(found, Forward) else Outcome("success", found, None, tool)

    def _is_task(self, info: SkillInfo) -> bool:
        durable = info.spec.metadata.get("flow", {}).get("durable")
        return self._gateway.has_runs and bool(durable or matcher(self._gateway.config.tasks)(info.name))

    async def _queued(self, run_id: str, info: SkillInfo, exchange: Exchange) -> dict[str, Any]:
        if exchange.takes_tasks:
            return {"resultType": "task", **task_of(await self._gateway.runs.get(run_id, exchange.principal.name))}
        error = SkillError(ErrorKind.CONFLICT, f"{info.name}: an identical call was just queued, as the run {run_id}")
        return tool_result(Outcome.failure(info.name, error), info, exchange)

    async def _run(self, exchange: Exchange, info: SkillInfo, arguments: Any, key: Any, run: Run) -> Outcome:
        if exchange.size > (limit := self._gateway.body_limit(info.name)):
            message = f"{info.name}: the request is larger than the limit of {limit:,} bytes. Send less at a time."
            return Outcome.failure(info.name, SkillError(ErrorKind.INVALID_INPUT, message, applied=False))
        if info.spec.effect is not Effect.WRITE or not exchange.principal.may_call(info):
            return await run()
        if key is not None:
            return await self.writes.keyed(run)
        outcome = await self.writes.unkeyed(exchange, info, arguments, run)
        if outcome.cached:  # The gateway saw only the first call.
            result = "success" if outcome.error is None else outcome.error.kind.value
            facts = {"skill": info.name, "version": outcome.version, "call_id": outcome.call_id}
            self._gateway.audit.record(exchange.principal.name, "call", result, via="mcp", cached=True, **facts)
        return outcome


def _reporter(exchange: Exchange, token: str | int) -> Callable[[Progress], None]:
    last = -math.inf

    def report(event: Progress) -> None:
        nonlocal last
        if last < event.done < math.inf:  # The protocol wants each value above the one before.
            last = event.done
            params = {"progressToken": token, "progress": event.done, "total": event.total, "message": event.message}
            given = {name: value for name, value in params.items() if value is not None}
            exchange.emit(outgoing("notifications/progress", given), optional=True)

    return report
