"""`Runs`: durable flows and queued calls. Run ids are each caller's own; `caller=None` means any caller."""

import asyncio
import time
from collections.abc import AsyncIterator
from typing import Any, ClassVar, Literal, get_args

from agent_skills_core import ErrorKind
from agent_skills_core.call import Call
from agent_skills_core.tracing import trace_id
from agent_skills_runtime import Runtime
from agent_skills_runtime.package import Grants
from agent_skills_runtime.runtime import DRAIN_TIMEOUT

from agent_skills_flows.durable.answers import check_stand_in, chooser, stand_in
from agent_skills_flows.durable.database import Database
from agent_skills_flows.durable.driver import Driver
from agent_skills_flows.durable.life import TICK
from agent_skills_flows.durable.plan import open_run
from agent_skills_flows.durable.store import OPEN, Store, refusal
from agent_skills_flows.durable.worker import Worker
from agent_skills_flows.engine.live import is_durable
from agent_skills_flows.run import Run, RunStatus


class Runs:
    """The runs on a runtime's state folder or database. It closes with the runtime. Methods raise `SkillError`."""

    _open: ClassVar[dict[Runtime, "Runs"]] = {}

    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._store = Store(Database(runtime.config.state, runtime.config.database))
        self._worker: Worker | None = None
        self.driver = Driver(runtime, self._store)

    @classmethod
    def of(cls, runtime: Runtime) -> "Runs":
        """The runtime's one `Runs`."""
        if runtime not in cls._open:
            cls._open[runtime] = runs = cls(runtime)
            runtime.before_close(runs._close)
        return cls._open[runtime]

    async def start(self) -> None:
        """Work in the background until the runtime closes: take queued runs, and those of runtimes that died."""
        self._worker = self._worker or Worker(self.driver)

    async def submit(
        self,
        skill: str,
        arguments: Any = None,
        *,
        run_id: str | None = None,
        caller: str = "",
        may_call: Grants | None = None,
        traceparent: str | None = None,
    ) -> Run:
        """Check and queue a call, which runs after `start`, `wait` or in a worker. An id in use gives that run."""
        info = self._runtime.describe(skill, may_call)
        call = Call(info.pin, arguments, self._runtime.files)
        call.caller, call.may_call, call.idempotency_key = caller, may_call, run_id
        call.traceparent = traceparent if trace_id(traceparent) else None
        plan = {"durable": is_durable(info.spec), "key": run_id}
        return await self._store.view(await open_run(self._runtime, self._store, call, [info.pin], plan))

    async def get(self, run_id: str, caller: str | None = None) -> Run:
        """The run as it is now."""
        return await self._store.view(await self._store.find(run_id, caller))

    async def list(
        self,
        caller: str | None = None,
        skill: str | None = None,
        status: str | None = None,
        limit: int = 50,
        offset: int = 0,
    ) -> list[Run]:
        """The newest first."""
        if status is not None and status not in get_args(RunStatus):
            raise refusal(ErrorKind.INVALID_INPUT, f"a status is one of {', '.join(get_args(RunStatus))}")
        if limit < 0 or offset < 0:
            raise refusal(ErrorKind.INVALID_INPUT, "limit and offset cannot be negative")
        rows = await self._store.select(limit, offset, caller=caller, skill=skill, status=status)
        return [await self._store.view(row) for row in rows]

    async def watch(self, run_id: str, caller: str | None = None) -> AsyncIterator[Run]:
        """The run now, and after each change, until it has ended. It only looks."""
        row, seen = await self._store.find(run_id, caller), None
        while True:
            if row != seen:
                yield await self._store.view(seen := row)
            if row["outcome"]:
                return
            await asyncio.sleep(TICK)
            row = await self._store.row(row["uid"])

    async def wait(self, run_id: str, caller: str | None = None) -> Run:
        """The run once it has ended or waits for a person. Without `start`, this drives it, unless a worker does."""
        row = await self.driver.finish(await self._store.find(run_id, caller), take=self._worker is None)
        return await self._store.view(row)

    async def approve(
        self,
        run_id: str,
        step: str | None = None,
        *,
        digest: str | None = None,
        approved: bool = True,
        by: str = "",
        caller: str | None = None,
    ) -> Run:
        """Say yes or no to a step. With the question's `digest`, the answer holds only for what was shown."""
        row = await self._store.find(run_id, caller)
        answer = {"action": "approve" if approved else "refuse", "by": by}
        await self._store.answer(row, chooser(run_id, "approval", step, digest), answer)
        return await self.get(run_id, row["caller"])

    async def resume(
        self,
        run_id: str,
        step: str | None = None,
        *,
        action: Literal["retry", "skip"] = "retry",
        output: Any = None,
        digest: str | None = None,
        by: str = "",
        caller: str | None = None,
    ) -> Run:
        """Make a write that was cut off again, or skip it and let `output` stand for its result.

        With the question's `digest`, the answer holds only for the attempt that was shown.
        """
        row = await self._store.find(run_id, caller)
        answer = {"action": action, "by": by, "output": stand_in(action, output)}
        if output is not None:
            steps = (await self._store.view(row)).steps
            cut_off = {each.key: each.skill for each in steps if each.question and each.question["kind"] == "cut_off"}
            if len(meant := [key for key in cut_off if step in (None, key)]) == 1:
                plan = await self._store.plan(row["uid"])
                check_stand_in(self._runtime, cut_off[meant[0]], plan["allowed"], answer["output"])
        await self._runtime.files.hold_all(answer["output"], row["caller"], row["uid"])
        await self._store.answer(row, chooser(run_id, "cut_off", step, digest), answer)
        return await self.get(run_id, row["caller"])

    async def cancel(self, run_id: str, caller: str | None = None) -> Run:
        """Start no more of the run's steps. Nothing is undone, and a run that has ended stays as it is."""
        row = await self._store.find(run_id, caller)
        await self._store.cancel(row)
        return await self.get(run_id, row["caller"])

    async def prune(self, older_than_seconds: float, caller: str | None = None) -> int:
        """Delete the runs that ended that long ago, let their files expire, and say how many there were."""
        if not older_than_seconds >= 0:
            raise refusal(ErrorKind.INVALID_INPUT, "the age must be 0 seconds or more")
        statement = f"SELECT uid FROM skill_runs WHERE NOT {OPEN} AND updated <= ? AND caller = COALESCE(?, caller)"
        rows = await self._store.db.query(statement, time.time() - older_than_seconds, caller)
        for row in rows:
            await self._runtime.files.release(row["uid"])
            await self._store.delete(row["uid"])
        return len(rows)

    async def drain(self, seconds: float = DRAIN_TIMEOUT) -> None:
        """Stop working for good: start no step, give writes `seconds` to end, and hand the runs back to the queue."""
        await self.driver.aclose(seconds)
        if worker := self._worker:
            self._worker = None
            await worker.aclose()

    async def _close(self) -> None:
        await self.drain()
        await self._store.db.aclose()
        del self._open[self._runtime]
