"""Starts at most N attempts in any window. A call waits for its turn only if it then has time to run."""

import asyncio
import os
from contextlib import suppress
from time import monotonic
from typing import Any

from agent_skills_core import ErrorKind
from agent_skills_core.call import Call, Handler

from agent_skills_runtime.config import Rate
from agent_skills_runtime.host import Host, LocalError, refusal
from agent_skills_runtime.route import Route
from agent_skills_runtime.state.database import StoreError
from agent_skills_runtime.state.rates import SharedRates
from agent_skills_runtime.watchdog import until_deadline


def rate_limit(next_handler: Handler, route: Route) -> Handler:
    if (rate := route.config.rate_limit) is None:
        return next_handler
    calls, seconds = rate
    usage, starts, begun = route.usage, route.usage.starts, route.usage.begun

    async def begin(call: Call) -> float:
        # After the loop has stalled, several reserved turns fall due at once.
        while len(begun) >= calls and (wait := begun[-calls] + seconds - monotonic()) > 0:
            if monotonic() + wait >= call.deadline:
                raise _too_fast(call, rate, wait)
            await asyncio.sleep(wait)
        begun.append(monotonic())
        while len(begun) > calls:
            begun.popleft()
        return begun[-1]

    async def handle(call: Call) -> Any:
        if call.mode != "run":
            return await next_handler(call)
        now = monotonic()
        while starts and starts[0] <= now - seconds:
            starts.popleft()
        start = max(now, starts[-1] if starts else now, starts[-calls] + seconds if len(starts) >= calls else now)
        # Half of the time stays for the work: a write that starts at the last moment ends as "unknown".
        if start > now and (start - now > (call.deadline - now) / 2 or usage.waiting >= route.config.queue):
            raise _too_fast(call, rate, start - now)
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


def shared_rate_limit(next_handler: Handler, route: Route, host: Host) -> Handler:
    """A call that has its turn in this process then needs one among all machines."""
    if (rate := route.config.rate_limit) is None or not host.database.shared:
        return next_handler
    rates = SharedRates(host.database)

    async def wait_for(call: Call, turn: str) -> None:
        latest = (monotonic() + call.deadline) / 2
        try:
            async with until_deadline(call):
                while wait := await rates.begin(route.name, rate, turn):
                    if monotonic() + wait > latest:
                        raise _too_fast(call, rate, wait)
                    await asyncio.sleep(wait)
        except (StoreError, TimeoutError) as error:
            message = f"not run, because its rate limit could not be checked: {error}".removesuffix(": ")
            raise refusal(call, ErrorKind.UNAVAILABLE, message) from error

    async def handle(call: Call) -> Any:
        if call.mode != "run":
            return await next_handler(call)
        turn = os.urandom(12).hex()
        await wait_for(call, turn)
        try:
            return await next_handler(call)
        finally:
            if not call.started:
                rates.give_back(turn)

    return handle


def _too_fast(call: Call, rate: Rate, wait: float) -> LocalError:
    return refusal(call, ErrorKind.RATE_LIMITED, f"its limit is {rate.calls} in {rate.seconds:g} s", round(wait, 3))
