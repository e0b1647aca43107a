"""The host's own stages."""

import copy
from typing import Any

from agent_skills_core.call import Call, Handler

from agent_skills_runtime.host import Host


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
    return handler
