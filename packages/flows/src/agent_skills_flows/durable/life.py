"""One life of a run: from a claim until it ends, waits for a person, or is stopped."""

import asyncio
import logging
import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from agent_skills_core import ErrorKind, SkillError
from agent_skills_core.call import Progress
from agent_skills_runtime import Outcome, Runtime
from agent_skills_runtime.runtime import DRAIN_TIMEOUT

from agent_skills_flows.durable.database import Row
from agent_skills_flows.durable.journal import Interrupted, Journal, Record
from agent_skills_flows.durable.steps import DurableSteps
from agent_skills_flows.durable.store import WHOLE_FLOW, Store
from agent_skills_flows.engine.steps import StepCall

TICK = 0.1
_logger = logging.getLogger("agent_skills.runs")


class Life:
    """Drives a claimed run. Steps that have a record are replayed from it."""

    def __init__(
        self, runtime: Runtime, store: Store, run: Row, on_progress: Callable[[Progress], None] | None = None
    ) -> None:
        self.runtime, self.journal = runtime, Journal(store, run)
        self.plan: dict[str, Any] = {}
        self.options: Any = {}
        self.grace = DRAIN_TIMEOUT
        """Seconds that writes get to end when the life is stopped."""
        self._store, self._run, self._on_progress = store, run, on_progress
        self._answers: int = run["answers"]
        self._busy = self._moves = 0
        self._writers: set[asyncio.Task[Any] | None] = set()
        self._failed: set[str] = set()
        self._questions: dict[str, asyncio.Future[Record]] = {}
        self._stopping = False

    def stop(self) -> None:
        """Start no more steps, give writes a few seconds to end, and hand the run back."""
        self._stopping = True

    async def run(self) -> None:
        """Drive the run as far as it goes, and record where it stands."""
        run, status, outcome = self._run, "queued", None
        work = asyncio.create_task(self._work())
        try:
            with suppress(Interrupted):
                status = await self._supervise(work)
            self.stop()
            await self._drain()
        finally:
            work.cancel()
            await asyncio.wait([work], timeout=DRAIN_TIMEOUT)
        if work.done() and not work.cancelled() and (outcome := work.result()):
            status = "succeeded" if outcome.error is None else "failed"
        with suppress(Interrupted):
            await self.journal.commit()
        await self._store.leave(run["uid"], run["lease"], status, self._answers, outcome)

    @contextmanager
    def busy(self, change: int = 1) -> Iterator[None]:
        """Count a step that can go on without a person."""
        self._busy, self._moves = self._busy + change, self._moves + 1
        try:
            yield
        finally:
            self._busy, self._moves = self._busy - change, self._moves + 1

    @contextmanager
    def writing(self, write: bool) -> Iterator[None]:
        """Mark a write that should not be cut off."""
        if write:
            self._writers.add(asyncio.current_task())
        try:
            yield
        finally:
            self._writers.discard(asyncio.current_task())

    def withdraw(self, prefix: str) -> None:
        """Stop asking for approval of the steps under `prefix`, whose flow has failed."""
        self._failed.add(prefix)
        for key, question in self._questions.items():
            if not question.done() and self.is_withdrawn(key):
                question.set_result(self.journal.records[key])

    def is_withdrawn(self, key: str) -> bool:
        """Whether a waiting step's question has lost its point."""
        asks = self.journal.records[key].detail.get("question", {}).get("kind") == "approval"
        return asks and ":undo" not in key and key.startswith(tuple(self._failed))

    async def proceed(self) -> None:
        """Return, unless the life is ending."""
        if self._stopping:
            await asyncio.Future()

    async def save(self, key: str, record: Record) -> None:
        """Return once the record is stored. If it cannot be, the life ends, and no flow sees a step fail."""
        self.journal.note(key, record)
        try:
            await self.journal.commit()
        except Interrupted:
            self.stop()
            self._writers.discard(asyncio.current_task())
            await self.proceed()

    async def hold(self, value: Any) -> None:
        """Keep the files that a value refers to until the run is pruned."""
        while True:
            try:
                return await self.runtime.files.hold_all(value, self._run["caller"], self._run["uid"])
            except Exception as error:  # The step is done, so its result must outlast a full disk or a lost database.
                _logger.warning("run %s could not keep its files, and tries again: %s", self._run["id"], error)
                await asyncio.sleep(1)

    async def replan(self, flow: dict[str, Any], needs: list[str]) -> None:
        """Keep a queued flow's text and checked arguments for later lives."""
        self.plan |= flow
        await self._store.replan(self._run["uid"], self.plan, needs)

    async def answered(self, key: str) -> Record:
        """The record of a waiting step, once it need wait no longer."""
        if not _settled(record := self.journal.records[key]) and not self.is_withdrawn(key):
            self._questions[key] = asyncio.Future()
            try:
                with self.busy(-1):
                    record = await self._questions[key]
            finally:
                del self._questions[key]
        return record

    def report(self, key: str) -> None:
        """Tell the caller, if one is listening, that a step starts."""
        if self._on_progress:
            self._on_progress(Progress(len(self.journal.records), None, f"calls begun, now {key}"))

    async def _work(self) -> Outcome | None:
        run, data, error = self._run, None, None
        try:
            self.plan = plan = await self._store.plan(run["uid"])
            self.journal.records = await self.journal.read()
        except SkillError as failure:
            _logger.warning("run %s could not be read: %s", run["id"], failure)
            return None
        allowed, steps = set(plan["allowed"]), DurableSteps(self)
        self.options = {"caller": run["caller"], "may_call": lambda info: info.pin in allowed}
        self.options |= {"traceparent": plan["traceparent"], "labels": plan["labels"]}
        try:
            if "flow" in plan:
                data = await steps.execute(plan["flow"], plan["arguments"])
            else:
                key = WHOLE_FLOW if plan["durable"] else run["skill"]
                data = await steps.call(StepCall(key, run["queue"], plan["arguments"]))
        except SkillError as failure:
            error = failure
        except Exception:
            _logger.exception("run %s failed", run["id"])
            error = SkillError(ErrorKind.INTERNAL, f"{run['skill']}: the run failed. The host's log has the cause.")
        return Outcome("error" if error else "success", data, error, run["skill"], run["version"], run["id"], 1)

    async def _supervise(self, work: asyncio.Task[Any]) -> str:
        while not self._stopping:
            moves = self._moves
            if (await asyncio.wait([work], timeout=TICK))[0]:
                break
            await self.journal.commit()
            try:
                now = await self._store.row(self._run["uid"], math.inf)
                if (now["status"], now["lease"]) != ("running", self._run["lease"]):
                    break
                if now["answers"] != self._answers:
                    await self._deliver(now["answers"])
                    continue
            except SkillError:
                break
            if self._questions and not self._busy and moves == self._moves:
                return "waiting"
        return "queued"

    async def _deliver(self, answers: int) -> None:
        complete = True
        for key, record in (await self.journal.read()).items():
            mine = self.journal.records.get(key)
            if mine is None or mine.status != "waiting" or not _settled(record):
                continue
            if (question := self._questions.get(key)) is None:  # Its step has yet to get here.
                complete = False
            elif not question.done():
                self.journal.records[key] = record
                question.set_result(record)
        if complete:
            self._answers = answers

    async def _drain(self) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(self.grace):
                while self._writers:
                    await asyncio.sleep(0.01)


def _settled(record: Record) -> bool:
    return record.status != "waiting" or "answer" in record.detail
