"""Runs a call at most once under its key, and answers repeats with the first outcome."""

import asyncio
from collections.abc import Awaitable
from time import monotonic
from typing import Any

from agent_skills_core import Effect, ErrorKind, SkillError
from agent_skills_core.call import Call, Handler

from agent_skills_runtime.host import OUTAGES, Host, LocalError, refusal
from agent_skills_runtime.keystore import KeyStore, Record
from agent_skills_runtime.route import Route
from agent_skills_runtime.stages.attempt import Inspector
from agent_skills_runtime.state.database import StoreError
from agent_skills_runtime.streaming import replay
from agent_skills_runtime.watchdog import until_deadline

KEY_LENGTH = 255
_LONGEST_POLL = 0.25


def idempotency(next_handler: Handler, route: Route, host: Host, inspect: Inspector) -> Handler:
    if route.package.terms_of(route.name).keeps_keys:
        return next_handler
    return at_most_once(next_handler, route, host, inspect, writes=route.info.spec.effect is Effect.WRITE)


def at_most_once(next_handler: Handler, route: Route, host: Host, inspect: Inspector, *, writes: bool) -> Handler:
    """With `writes`, a key is freed only by a failure that surely changed nothing."""
    keys = KeyStore(host.database)

    async def claim(call: Call, digest: str) -> Record | None:
        pause = 0.005
        while True:
            try:
                async with until_deadline(call):
                    record = await keys.claim(call, digest, take_over=not writes)
            except (StoreError, TimeoutError) as error:
                # The key may belong to a write that did happen, so `applied` stays unknown.
                message = f"{call.skill}: not run, because the idempotency key could not be recorded: {error}"
                raise LocalError(ErrorKind.UNAVAILABLE, message.removesuffix(": ")) from error
            if record is None or record.digest != digest or not record.running:
                return record
            if monotonic() + 2 * pause >= call.deadline:
                message = f"{call.skill}: the first call with this idempotency key is still running"
                raise LocalError(ErrorKind.CONFLICT, message, retry_after=1.0)
            await asyncio.sleep(pause)
            pause = min(pause * 2, _LONGEST_POLL)

    async def repeat(call: Call, record: Record, digest: str) -> Any:
        if record.digest != digest:
            raise refusal(call, ErrorKind.CONFLICT, "this idempotency key was used with other arguments")
        if record.outcome is None:
            raise LocalError(
                ErrorKind.CONFLICT,
                f"{call.skill}: call {record.call_id} with this idempotency key was cut off, and its outcome is "
                "unknown. Find out whether it happened; to run it anyway, use a new key.",
            )
        first = record.outcome
        call.started = True  # Whatever fails from here on must not claim that nothing was applied.
        call.id, call.version, call.attempts, call.cached = record.call_id, first["version"], first["attempts"], True
        call.answered_by, call.degraded = first.get("answered_by"), first.get("degraded", False)
        if "error" in first:
            raise LocalError.from_json(first["error"])
        return await replay(call, route, first["data"])

    async def once(call: Call) -> Any:
        if not isinstance(call.idempotency_key, str) or not 0 < len(call.idempotency_key) <= KEY_LENGTH:
            raise refusal(call, ErrorKind.INVALID_INPUT, f"an idempotency key is text of 1 to {KEY_LENGTH} characters")
        try:
            digest = (await inspect(call)).digest
        except SkillError as error:
            if writes and error.kind in OUTAGES and not await keys.surely_unused(call):
                error.applied = None  # This may be the repeat of a write that did happen.
            raise
        if record := await claim(call, digest):
            return await repeat(call, record, digest)
        call.stored = True
        try:
            data = await next_handler(call)
        except SkillError as error:
            unsure = writes and error.applied is not False
            await (keys.finish(call, {"error": error.to_json()}) if unsure else keys.release(call))
            raise
        except BaseException:
            await (keys.finish(call, None) if writes and call.started else keys.release(call))
            raise
        await keys.finish(call, {"data": data})
        return data

    def handle(call: Call) -> Awaitable[Any]:
        return next_handler(call) if call.idempotency_key is None or call.mode != "run" else once(call)

    return handle
