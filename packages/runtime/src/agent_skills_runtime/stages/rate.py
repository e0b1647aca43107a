"""Starts at most N attempts in any window. A call waits for its turn only if it then has time to run."""

import asyncio
from collections import deque
from contextlib import suppress
from time import monotonic
from typing import Any

from agent_skills_core import ErrorKind
from agent_skills_core.call import Call, Handler

from agent_skills_runtime.host import refusal
from agent_skills_runtime.route import Route


def rate_limit(next_handler: Handler, route: Route) -> Handler:
    if route.config.rate_limit is None:
        return next_handler
    calls, seconds = route.config.rate_limit
    starts: deque[float] = deque()  # Past and reserved, ascending.
    waiting = 0

    async def handle(call: Call) -> Any:
        nonlocal waiting
        if call.mode != "run":
            return await next_handler(call)
        now = monotonic()
        while starts and starts[0] <= now - seconds:
            starts.popleft()
        start = max(now, starts[-1] if starts else now, starts[-calls] + seconds if len(starts) >= calls else now)
        # Half of the time stays for the work: a write that starts at the last moment ends as "unknown".
        if start > now and (start - now > (call.deadline - now) / 2 or waiting >= route.config.queue):
            raise refusal(call, ErrorKind.RATE_LIMITED, f"its limit is {calls} in {seconds:g} s", round(start - now, 3))
        starts.append(start)
        try:
            if start > now:
                waiting += 1
                try:
                    await asyncio.sleep(start - now)
                finally:
                    waiting -= 1
            return await next_handler(call)
        finally:
            if not call.started:  # Bad input and cancelled waits cost the upstream nothing.
                with suppress(ValueError):
                    starts.remove(start)

    return handle
