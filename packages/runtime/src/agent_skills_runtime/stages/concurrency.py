"""Caps the calls that run at once. The rest wait in a bounded queue, until their deadline."""

import asyncio
from contextlib import suppress
from typing import Any

from agent_skills_core import ErrorKind
from agent_skills_core.call import Call, Handler

from agent_skills_runtime.host import refusal
from agent_skills_runtime.route import Route
from agent_skills_runtime.watchdog import until_deadline


def concurrency_limit(next_handler: Handler, route: Route) -> Handler:
    usage, waiters, queue = route.usage, route.usage.waiters, route.config.queue

    async def take_turn(call: Call) -> None:
        if len(waiters) >= queue:
            raise refusal(call, ErrorKind.RATE_LIMITED, f"{usage.width} calls are running and {queue} are waiting", 1.0)
        turn = asyncio.get_running_loop().create_future()
        waiters[turn] = None
        try:
            async with until_deadline(call):
                await turn
        except BaseException as error:
            waiters.pop(turn, None)
            if turn.done() and not turn.cancelled():
                release()
            if isinstance(error, TimeoutError):
                raise refusal(call, ErrorKind.TIMEOUT, "the deadline passed while it waited its turn") from None
            raise

    def release() -> None:
        usage.running -= 1
        while waiters and usage.running < usage.width:
            del waiters[turn := next(iter(waiters))]
            if not turn.done():
                turn.set_result(None)
                usage.running += 1

    def release_after_thread(call: Call) -> None:
        loop = asyncio.get_running_loop()

        def finished(_: object) -> None:
            with suppress(RuntimeError):  # The loop closed first.
                loop.call_soon_threadsafe(release)

        assert call.lingering is not None
        call.lingering.add_done_callback(finished)

    async def handle(call: Call) -> Any:
        if usage.running < usage.width:
            usage.running += 1
        else:
            await take_turn(call)
        try:
            return await next_handler(call)
        finally:
            if call.lingering is None:
                release()
            else:
                release_after_thread(call)

    return handle
