"""Makes a run's calls so that none is lost and no write is repeated."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from contextvars import ContextVar
from dataclasses import replace
from functools import partial
from hashlib import sha256
from typing import TYPE_CHECKING, Any

from agent_skills_core import Effect, ErrorKind, SkillError
from agent_skills_core.call import Call
from agent_skills_runtime.host import ApprovalRequest, LocalError

from agent_skills_flows.durable.journal import Record
from agent_skills_flows.durable.plan import needs_of, storable
from agent_skills_flows.durable.store import WHOLE_FLOW, refusal
from agent_skills_flows.engine.live import is_durable, writes
from agent_skills_flows.engine.steps import StepCall

if TYPE_CHECKING:
    from agent_skills_flows.durable.life import Life
    from agent_skills_flows.language import Flow

enclosing: "ContextVar[Callable[[Flow, Call], Awaitable[Any]] | None]" = ContextVar("enclosing", default=None)
"""Set while a step calls a durable flow, whose steps then join the same run."""


class DurableSteps:
    """The `Steps` of one flow in one life. A nested flow's keys start with its step's key."""

    def __init__(self, life: "Life", prefix: str = "") -> None:
        self._life, self._prefix = life, prefix
        self._journal = life.journal

    def began(self, key: str) -> bool:
        record = self._journal.records.get(self._prefix + key)
        return record is not None and record.status not in ("new", "skipped")

    def skipped(self, key: str) -> None:
        if self._prefix + key not in self._journal.records:
            self._journal.note(self._prefix + key, Record("", "skipped", detail={"ended": time.time()}))

    def failing(self) -> None:
        self._life.withdraw(self._prefix)

    async def call(self, step: StepCall) -> Any:
        step = step._replace(key=self._prefix + step.key)
        record = self._journal.records.get(step.key)
        if record is None or record.status == "skipped":
            record = Record(step.skill)
        with self._life.busy():
            while record.status not in ("succeeded", "failed"):
                await self._life.proceed()
                record = await self._advance(step, record)
                if self._journal.records.get(step.key) is not record:
                    await self._life.save(step.key, record)
        if record.status == "failed":
            raise SkillError.from_json(record.detail["error"])
        return record.output

    async def execute(self, text: str, arguments: Any) -> Any:
        """Run a flow as it was stored."""
        from agent_skills_flows.engine import execute
        from agent_skills_flows.language import parse

        return await execute(parse(text), arguments, self, partial(writes, self._life.runtime))

    async def _advance(self, step: StepCall, record: Record) -> Record:
        if record.status == "running" and record.detail["write"]:
            return await self._cut_off(step, record)
        if record.status != "waiting":
            return await self._attempt(step, record)
        record = await self._life.answered(step.key)
        if record.status != "waiting":  # The life that was given up for dead has recorded the result after all.
            return record
        if self._life.is_withdrawn(step.key):
            return _ended(record, error=refusal(ErrorKind.REJECTED, f"{step.skill}: not run, as another step failed"))
        # The stored question stays as it is until the next record replaces it, so no crash loses the answer.
        record = replace(record, detail=dict(record.detail))
        question, answer = record.detail.pop("question"), record.detail.pop("answer")
        if answer["action"] == "refuse":
            return _ended(record, error=refusal(ErrorKind.FORBIDDEN, f"{step.skill}: approval was refused"))
        if answer["action"] == "skip":
            return _ended(record, answer["output"])
        if answer["action"] == "approve":
            record.detail["approved"] = question["digest"]
        return await self._attempt(step, record)

    async def _cut_off(self, step: StepCall, record: Record) -> Record:
        try:
            options = self._life.options
            arguments, digest = await self._life.runtime.inspect(step.skill, step.arguments, **options)
        except SkillError:  # The skill is out of order, and a person may still say skip.
            arguments, digest = None, None
        # The same arguments may be cut off again, and an answer about one attempt must not hold for the next.
        attempt = repr((digest, record.lease, record.detail.get("started")))
        return _asking(record, "cut_off", arguments, sha256(attempt.encode()).hexdigest())

    async def _attempt(self, step: StepCall, record: Record) -> Record:
        life, asked = self._life, list[ApprovalRequest]()

        async def approve(request: ApprovalRequest) -> bool:
            if request.digest != record.detail.get("approved"):
                asked.append(request)
            if asked:  # False would count as a refusal, and so as a failure of the skill.
                raise refusal(ErrorKind.APPROVAL_REQUIRED, f"{step.skill}: it waits for approval")
            return True

        try:
            info = life.runtime.describe(step.skill, life.options["may_call"])
        except SkillError as error:
            return _ended(record, error=error)
        nested = is_durable(info.spec)
        write = info.spec.effect is Effect.WRITE and not nested
        options = life.options | {"timeout": step.timeout, "retries": step.retry, "approval": step.approval}
        if life.plan.get("key") and not nested and "flow" not in life.plan and not record.detail.get("was_cut_off"):
            options["idempotency_key"] = life.plan["key"]  # A direct call under the same key is the same call.
        # Only a call that can reach its skill needs its intent on record.
        asks = step.approval or getattr(life.runtime.config.skill.get(info.name), "approval", False)
        write = write and (not asks or "approved" in record.detail)
        await life.proceed()
        record.status, record.lease = "running", self._journal.lease
        record.detail |= {"write": write, "started": time.time()}
        life.report(step.key)
        with life.writing(write):
            if write:
                await life.save(step.key, record)
            else:
                self._journal.note(step.key, record)
            scope = enclosing.set((lambda flow, call: self._enter(step.key, record, flow, call)) if nested else None)
            try:
                if nested and record.output:
                    output = await self._nested(step.key, record.output)
                else:
                    output = await life.runtime.call(step.skill, step.arguments, **options, approve=approve)
                await life.hold(output)
                result = _ended(record, output)
            except SkillError as error:
                result = await self._after(step, record, error, asked)
            finally:
                enclosing.reset(scope)
            await life.save(step.key, result)
        if result.status == "new":
            await asyncio.sleep(result.detail["pause"])
        return result

    async def _after(self, step: StepCall, record: Record, error: SkillError, asked: list[ApprovalRequest]) -> Record:
        if asked:
            return _asking(record, "approval", asked[0].arguments, asked[0].digest)
        if record.detail["write"] and error.kind is ErrorKind.CRASHED and error.applied is not False:
            return await self._cut_off(step, record)
        ours = isinstance(error, LocalError) and error.kind is ErrorKind.RATE_LIMITED and error.applied is False
        if ours and step.timeout is None:  # A run has time to wait for its turn.
            return Record(record.skill, "new", record.lease, record.detail | {"pause": error.retry_after or 1})
        return _ended(record, error=error)

    async def _enter(self, key: str, record: Record, flow: "Flow", call: Call) -> Any:
        life, stored = self._life, {"flow": flow.text, "arguments": await storable(call)}
        await life.hold(stored["arguments"])
        if key == WHOLE_FLOW:
            await life.replan(stored, needs_of(life.runtime, flow, call.may_call))
        else:
            record.output = stored
            await life.save(key, record)
        return await self._nested(key, stored)

    async def _nested(self, key: str, stored: dict[str, Any]) -> Any:
        steps = DurableSteps(self._life, "" if key == WHOLE_FLOW else f"{key}/")
        with self._life.busy(-1):
            return await steps.execute(stored["flow"], stored["arguments"])


def _asking(record: Record, kind: str, arguments: Any, digest: str | None) -> Record:
    detail = record.detail | {"question": {"kind": kind, "arguments": arguments, "digest": digest}}
    return Record(record.skill, "waiting", record.lease, detail | ({"was_cut_off": True} if kind == "cut_off" else {}))


def _ended(record: Record, output: Any = None, error: SkillError | None = None) -> Record:
    detail = record.detail | {"ended": time.time()} | ({"error": error.to_json()} if error else {})
    return Record(record.skill, "failed" if error else "succeeded", record.lease, detail, output)
