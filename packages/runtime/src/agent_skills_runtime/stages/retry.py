"""Tries again after a transient failure, but never repeats a write that may have happened."""

import asyncio
import random
from time import monotonic
from typing import Any

from agent_skills_core import Effect, SkillError
from agent_skills_core.call import Call, Handler

from agent_skills_runtime.host import TRANSIENT, LocalError
from agent_skills_runtime.route import Route

LONGEST_WAIT = 60.0


def retry(next_handler: Handler, route: Route) -> Handler:
    policy, writes = route.retry, route.info.spec.effect is Effect.WRITE
    fixed = route.config.retries is not None
    if fixed and not policy.retries:
        return next_handler

    def wait_before_retry(call: Call, error: SkillError, retried: int) -> float | None:
        allowed = policy.retries if fixed or call.retries is None else call.retries
        if retried >= allowed or error.kind not in TRANSIENT or isinstance(error, LocalError):
            return None
        if call.streamed or call.lingering or (writes and error.applied is not False):
            return None
        backoff = min(policy.max_delay, policy.delay * 2.0**retried) * random.uniform(0.5, 1)
        wait = backoff + (error.retry_after or 0)
        return wait if wait <= max(LONGEST_WAIT, policy.max_delay) and monotonic() + wait < call.deadline else None

    async def again(call: Call, error: SkillError) -> Any:
        retried, surely_not_applied = 0, error.applied is False
        while (wait := wait_before_retry(call, error, retried)) is not None:
            call.started = False
            await asyncio.sleep(wait)
            retried, attempts = retried + 1, call.attempts
            try:
                return await next_handler(call)
            except SkillError as failure:
                if call.attempts == attempts:  # Our own limits stopped the retry; the real cause is the earlier one.
                    break
                error, surely_not_applied = failure, surely_not_applied and failure.applied is False
        if not surely_not_applied and error.applied is False:
            error.applied = None
        raise error

    async def handle(call: Call) -> Any:
        try:
            return await next_handler(call)
        except SkillError as failure:
            first = failure
        return await again(call, first)

    return handle
