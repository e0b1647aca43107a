"""Writes outlive their connection, and an outcome that was not delivered goes to the caller's repeat.

A write without a key holds a claim on its caller, skill and arguments, in the notes that all processes share. An
identical call waits. If the first reply is delivered, the claim goes and the second call runs. If not, the outcome is
left beside the claim, and the second call takes over both.
"""

import asyncio
import hashlib
import json
import logging
import time
from collections.abc import Callable, Coroutine
from typing import Any, TypeVar
from weakref import WeakValueDictionary

from agent_skills_core import ErrorKind, SkillError
from agent_skills_runtime import Outcome, Runtime, SkillInfo
from agent_skills_runtime.route import DEFAULT_TIMEOUT
from agent_skills_runtime.state.database import StoreError

from agent_skills_server.mcp.exchange import Exchange

WINDOW = 300.0
"""Seconds for which an undelivered outcome waits for the repeat."""
GRACE = 5.0
"""Seconds past its deadline after which a write's process is taken to have died."""
_LONGEST_POLL = 0.1
_logger = logging.getLogger("agent_skills")
T = TypeVar("T")
Run = Callable[[], Coroutine[Any, Any, Outcome]]


class Writes:
    """The writes in flight in this process."""

    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._tasks: set[asyncio.Task[Any]] = set()
        self._turns: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    async def drain(self) -> None:
        """Wait until every write has ended and its outcome is safe."""
        while self._tasks:
            await asyncio.wait(self._tasks)

    async def keyed(self, run: Run) -> Outcome:
        """Run a write whose idempotency key will answer its repeats."""
        return await asyncio.shield(self._detach(run()))

    async def unkeyed(self, exchange: Exchange, info: SkillInfo, arguments: Any, run: Run) -> Outcome:
        """Run a write, unless it repeats one whose reply was lost."""
        identity = json.dumps([exchange.principal.name, info.name, info.major, arguments], sort_keys=True)
        claim = f"mcp-write:{hashlib.sha256(identity.encode()).hexdigest()}"
        outcome: asyncio.Future[Outcome] = asyncio.get_running_loop().create_future()
        self._detach(self._see_through(claim, info, run, outcome, exchange.track_delivery()))
        return await outcome

    def _detach(self, work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return task

    async def _see_through(
        self, claim: str, info: SkillInfo, run: Run, waiter: asyncio.Future[Outcome], delivery: asyncio.Future[bool]
    ) -> None:
        notes = self._runtime.notes
        try:
            async with self._turns.setdefault(claim, asyncio.Lock()):
                outcome = await self._claim(claim, info, waiter)
                if outcome is None and not waiter.done():
                    outcome = await run()
                if outcome is None or (outcome.error is not None and outcome.error.applied is False):
                    await notes.take(claim)
                    _resolve(waiter, outcome)
                    return
                _resolve(waiter, outcome)
                if await delivery:
                    await notes.take(claim)
                else:
                    await notes.add(f"{claim}:lost", json.dumps([time.time(), outcome.to_json()]), self._life(info))
        except SkillError as error:
            _resolve(waiter, Outcome.failure(info.name, error))
        except StoreError as error:
            _logger.error("%s: a write could not be recorded: %s", info.name, error)
            message = f"{info.name}: not run, because the state folder cannot be written. See `state` in skills.toml."
            _resolve(waiter, Outcome.failure(info.name, SkillError(ErrorKind.UNAVAILABLE, message, applied=False)))
        except Exception as error:
            if waiter.done():
                raise
            waiter.set_exception(error)

    async def _claim(self, claim: str, info: SkillInfo, waiter: asyncio.Future[Outcome]) -> Outcome | None:
        """Hold the claim, and return the outcome that came with it, if any. Raises `SkillError` without it."""
        notes, pause, life = self._runtime.notes, 0.002, self._life(info)
        while not waiter.done():
            free = await notes.add(claim, repr(time.time() + life - WINDOW), life)
            if (lost := await notes.take(f"{claim}:lost")) is not None:
                ended, wire = json.loads(lost)
                if time.time() - ended <= WINDOW:
                    error = wire["error"] and SkillError.from_json(wire["error"])
                    return Outcome(**wire | {"error": error, "cached": True})
                if not free:
                    await notes.take(claim)
                    continue
            if free:
                return None
            if (overdue := await notes.get(claim)) is not None and float(overdue) < time.time():
                break
            await asyncio.sleep(pause)
            pause = min(2 * pause, _LONGEST_POLL)
        raise SkillError(
            ErrorKind.CONFLICT,
            f"{info.name}: an identical call was cut off just now, and its outcome is unknown. "
            "To run it anyway, wait five minutes or send an idempotency key.",
        )

    def _life(self, info: SkillInfo) -> float:
        section = self._runtime.config.skill.get(info.name)
        return ((section.timeout if section else None) or info.spec.timeout or DEFAULT_TIMEOUT) + GRACE + WINDOW


def _resolve(waiter: asyncio.Future[Outcome], outcome: Outcome | None) -> None:
    if outcome is not None and not waiter.done():
        waiter.set_result(outcome)
