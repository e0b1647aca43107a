"""`POST /v1/skills/{name}`, as raw ASGI since it is the route that must be quick."""

from collections.abc import Callable
from contextlib import nullcontext
from functools import partial
from typing import Any

from agent_skills_core import Effect, ErrorKind, SkillError
from agent_skills_runtime import ApprovalRequest, Outcome
from starlette.types import Receive, Scope, Send

from agent_skills_server.access.principal import Principal
from agent_skills_server.approvals import LIFETIME, Approvals
from agent_skills_server.body import BodyError, parse_json, read_body
from agent_skills_server.gateway import Gateway
from agent_skills_server.rest.departure import StopOnDisconnect
from agent_skills_server.rest.events import EventStream
from agent_skills_server.rest.options import read_options
from agent_skills_server.rest.replies import refusal, send_json, send_outcome
from agent_skills_server.rest.runs import status_url

_TO_THE_END = nullcontext()


class _Question(SkillError):
    """Shows what would run, with the token that says yes to it."""

    approval: dict[str, Any]

    def to_json(self) -> dict[str, Any]:
        return super().to_json() | {"approval": self.approval}


class Calls:
    """Takes a request to its skill, and the outcome back."""

    def __init__(self, gateway: Gateway) -> None:
        self._gateway = gateway
        self._approvals = Approvals(gateway.runtime)

    async def __call__(self, name: str, scope: Scope, receive: Receive, send: Send) -> None:
        """Answer a call of the skill `name`."""
        gateway, principal = self._gateway, scope["principal"]
        try:
            options = read_options(scope)
            body = await read_body(scope, receive, gateway.body_limit(name))
            arguments = parse_json(body) if body else {}
        except BodyError as error:
            fault = refusal(error.status, error.message)
            refused = await gateway.refuse(principal, name, fault)
            if refused.error is fault:
                return await send_json(send, error.status, refused.to_json())
            return await send_outcome(send, refused)
        del body
        return await self.answer(name, arguments, options, scope, receive, send)

    async def answer(
        self,
        name: str,
        arguments: Any,
        options: dict[str, Any],
        scope: Scope,
        receive: Receive,
        send: Send,
        finish: Callable[[Outcome], Outcome] = lambda outcome: outcome,
    ) -> None:
        """Answer a call that has been read. `finish` may add to its outcome."""
        gateway, principal = self._gateway, scope["principal"]
        if options.pop("background", False) and gateway.has_runs and not options.get("dry_run"):
            key, traceparent = options.get("idempotency_key"), options.get("traceparent")
            queued = await gateway.submit(principal, name, arguments, "rest", key, traceparent)
            return await (send_outcome(send, finish(queued)) if queued.error else _accepted(send, queued.data))
        options["approve"] = partial(self._approve, options.pop("approval", None), options.get("idempotency_key"))
        harmless = options.get("dry_run") or self._reads(principal, name)
        watch = StopOnDisconnect(receive) if harmless else _TO_THE_END
        outcome: Outcome | None = None
        if options.pop("events", False):
            with EventStream(send) as events:
                options |= {"on_item": events.item, "on_progress": events.progress}
                with watch:
                    outcome = await gateway.run(principal, name, arguments, via="rest", **options)
                return None if outcome is None else await events.finish(finish(outcome))
        with watch:
            outcome = await gateway.run(principal, name, arguments, via="rest", **options)
        return None if outcome is None else await send_outcome(send, finish(outcome))

    def _reads(self, principal: Principal, name: str) -> bool:
        try:
            return self._gateway.describe(principal, name).spec.effect is Effect.READ
        except SkillError:  # The call itself reports it, and is audited.
            return False

    async def _approve(self, token: str | None, key: str | None, request: ApprovalRequest) -> bool:
        if token is not None and await self._approvals.redeem(token, request, key):
            return True
        cause = "it needs approval" if token is None else "the approval token is spent, expired or for another call"
        advice = "Show error.approval.arguments to a person, then repeat the call with the new token in Approval-Token."
        question = _Question(ErrorKind.APPROVAL_REQUIRED, f"{request.skill}: {cause}. {advice}", applied=False)
        token = await self._approvals.issue(request)
        question.approval = {"token": token, "arguments": request.arguments, "expires_in": LIFETIME}
        raise question


async def _accepted(send: Send, run: dict[str, Any]) -> None:
    url = status_url(run["id"])
    headers = [(b"location", url.encode()), (b"preference-applied", b"respond-async")]
    await send_json(send, 202, run | {"url": url}, headers)
