"""The host's own stages."""

import copy
from typing import Any

from agent_skills_core import ErrorKind
from agent_skills_core.call import Call, Handler

from agent_skills_runtime.host import Host, LocalError
from agent_skills_runtime.watchdog import until_deadline

_GRACE = 0.25  # The attempt's own timer must fire first, or the breaker would not see a hung upstream.


def middleware(next_handler: Handler, host: Host) -> Handler:
    if not host.middleware:
        return next_handler

    async def innermost(call: Call) -> Any:
        if not call.typed:
            return await next_handler(call)
        # A typed caller keeps the skill's own model only if the middleware leaves its JSON form equal.
        call.stored = call.on_item is None
        return copy.deepcopy(await next_handler(call))

    handler: Handler = innermost
    for stage in reversed(host.middleware):
        handler = stage(handler)

    async def handle(call: Call) -> Any:
        try:
            async with until_deadline(call, _GRACE) as timer:
                return await handler(call)
        except TimeoutError:
            if not timer.expired():
                raise
            message = f"{call.skill}: the deadline passed in middleware"
            raise LocalError(ErrorKind.TIMEOUT, message, applied=call.started and None) from None

    return handle
