"""Times one attempt. The timer is innermost, so that the breaker sees a hung upstream."""

import asyncio
from collections.abc import Awaitable, Callable
from time import monotonic
from typing import Any, NamedTuple

from agent_skills_core import ErrorKind, SkillError
from agent_skills_core.call import Call, Handler
from agent_skills_core.failures import translate

from agent_skills_runtime.host import Host, LocalError, refusal
from agent_skills_runtime.route import Route
from agent_skills_runtime.stages.retry import retry


class Inspection(NamedTuple):
    """A call's arguments after validation and repair."""

    arguments: dict[str, Any]
    digest: str


Inspector = Callable[[Call], Awaitable[Inspection]]


def attempt(execute: Handler, route: Route, host: Host) -> Handler:
    watch, watched, fired = host.watchdog.watch, host.watchdog.watched, host.watchdog.fired
    limit = route.attempt_limit

    def timed_out(call: Call, allowed: float, blameless: bool) -> SkillError:
        # Only a skill that had a fair share of its own time is to blame for running out of it.
        blamed = not (blameless or call.hurried or call.streamed) and allowed >= route.timeout / 2
        message = f"{call.skill}: no result after {allowed:.3g} s"
        return (SkillError if blamed else LocalError)(ErrorKind.TIMEOUT, message, applied=call.started and None)

    async def handle(call: Call) -> Any:
        now = monotonic()
        if now >= call.deadline:
            raise refusal(call, ErrorKind.TIMEOUT, "the deadline passed before it could start")
        call.attempt_deadline = min(call.deadline, now + limit)
        call.attempts += 1
        task = watch(call)
        cancelling = task.cancelling()
        try:
            return await execute(call)
        except (asyncio.CancelledError, SkillError) as error:
            ours = fired.get(call, 0)
            if task.cancelling() - ours > cancelling:
                raise
            allowed = call.attempt_deadline - now
            if isinstance(error, SkillError):
                # A skill that counts down `remaining` may report the timeout just before the timer does.
                if not ours and not (error.kind is ErrorKind.TIMEOUT and monotonic() - now >= 0.9 * allowed):
                    raise
                call.started = call.started and error.applied is not False
            elif not ours and not cancelling:  # Nobody cancelled the caller: the skill let its own task's end escape.
                raise translate(error, call, {}, str) from error
            elif not ours:
                raise
            raise timed_out(call, allowed, isinstance(error, SkillError) and error.blameless) from error
        finally:
            del watched[call]
            if fired:
                for _ in range(fired.pop(call, 0)):
                    task.uncancel()

    return handle


def inspector(timed: Handler, route: Route) -> Inspector:
    """Asks the executor what a call's arguments mean, since only the skill's own validator knows."""
    ask = retry(timed, route)  # Asking changes nothing, so a worker's death need not fail the call.

    async def inspect(call: Call) -> Inspection:
        probe = Call(call.skill, call.arguments, call.files)
        probe.mode, probe.id, probe.caller, probe.deadline = "inspect", call.id, call.caller, call.deadline
        probe.retries = call.retries
        return Inspection(**await ask(probe))

    return inspect
