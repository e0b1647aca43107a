"""Starts at most N attempts in any window. A call waits for its turn only if it then has time to run."""

import asyncio
from contextlib import suppress
from time import monotonic
from typing import Any

from agent_skills_core import ErrorKind
from agent_skills_core.call import Call, Handler

from agent_skills_runtime.host import LocalError, refusal
from agent_skills_runtime.route import Route


def rate_limit(next_handler: Handler, route: Route) -> Handler:
    if route.config.rate_limit is None:
        return next_handler
    calls, seconds = route.config.rate_limit
    usage, starts, begun = route.usage, route.usage.starts, route.usage.begun

    async def begin(call: Call) -> float:
        # After the loop has stalled, several reserved turns fall due at once.
        while len(begun) >= calls and (wait := begun[-calls] + seconds - monotonic()) > 0:
            if monotonic() + wait >= call.deadline:
                raise too_fast(call, wait)
            await asyncio.sleep(wait)
        begun.append(monotonic())
        while len(begun) > calls:
            begun.popleft()
        return begun[-1]

    def too_fast(call: Call, wait: float) -> LocalError:
        return refusal(call, ErrorKind.RATE_LIMITED, f"its limit is {calls} in {seconds:g} s", round(wait, 3))

    async def handle(call: Call) -> Any:
        if call.mode != "run":
            return await next_handler(call)
        now = monotonic()
        while starts and starts[0] <= now - seconds:
            starts.popleft()
        start = max(now, starts[-1] if starts else now, starts[-calls] + seconds if len(starts) >= calls else now)
        # Half of the time stays for the work: a write that starts at the last moment ends as "unknown".
        if start > now and (start - now > (call.deadline - now) / 2 or usage.waiting >= route.config.queue):
            raise too_fast(call, start - now)
        starts.append(start)
        began = None
        try:
            if start > now:
                usage.waiting += 1
                try:
                    await asyncio.sleep(start - now)
                finally:
                    usage.waiting -= 1
            began = await begin(call)
            return await next_handler(call)
        finally:
            if not call.started:  # Bad input and cancelled waits cost the upstream nothing.
                with suppress(ValueError):
                    starts.remove(start)
                if began is not None and began in begun:
                    begun.remove(began)

    return handle
