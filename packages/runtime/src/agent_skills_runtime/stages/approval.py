"""Asks the host before a call runs. A yes holds for those exact arguments only."""

import asyncio
from inspect import isawaitable, iscoroutinefunction
from typing import Any

from agent_skills_core import ErrorKind
from agent_skills_core.call import Call, Handler

from agent_skills_runtime.host import ApprovalRequest, Approver, Host, refusal
from agent_skills_runtime.route import Route
from agent_skills_runtime.stages.attempt import Inspector
from agent_skills_runtime.watchdog import until_deadline


def approval(next_handler: Handler, route: Route, host: Host, inspect: Inspector) -> Handler:
    if not route.config.approval:
        return next_handler

    async def handle(call: Call) -> Any:
        if call.mode == "run":
            if (approve := call.approve or host.approve) is None:
                raise refusal(call, ErrorKind.APPROVAL_REQUIRED, "it needs approval, and there is nobody to ask")
            arguments, digest = await inspect(call)
            request = ApprovalRequest(call.skill, route.info.version, call.caller, arguments, digest)
            try:
                async with until_deadline(call):
                    answer = await _ask(approve, request)
            except TimeoutError:
                raise refusal(call, ErrorKind.APPROVAL_REQUIRED, "nobody approved it before the deadline") from None
            if answer is not True:
                raise refusal(call, ErrorKind.FORBIDDEN, "approval was refused")
            call.approved = digest
        return await next_handler(call)

    return handle


def approval_holds(next_handler: Handler, route: Route, inspect: Inspector) -> Handler:
    """Checks again after the wait and the middleware: either may have changed an argument or a file."""
    if not route.config.approval:
        return next_handler

    async def handle(call: Call) -> Any:
        if call.mode == "run" and (await inspect(call)).digest != call.approved:
            raise refusal(call, ErrorKind.APPROVAL_REQUIRED, "its arguments changed after they were approved")
        return await next_handler(call)

    return handle


async def _ask(approve: Approver, request: ApprovalRequest) -> bool:
    # A plain function may be waiting for a person.
    answer = approve(request) if iscoroutinefunction(approve) else await asyncio.to_thread(approve, request)
    return await answer if isawaitable(answer) else answer
