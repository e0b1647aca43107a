"""Takes a flow's steps in the order of their needs, as many at once as may run."""

import asyncio
import logging
from collections import ChainMap, defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from typing import Any

from agent_skills_core import ErrorKind, SkillError

from agent_skills_flows.engine.effects import Done, Effects
from agent_skills_flows.engine.fallbacks import Fallbacks
from agent_skills_flows.engine.steps import WITHHELD, StepCall, Steps
from agent_skills_flows.language import Flow, Scope, Step, Undo

_log = logging.getLogger(__name__)
_HALTED: Any = object()
_NOTHING: Any = object()


async def execute(flow: Flow, arguments: Any, steps: Steps, writes: Callable[[str], bool] = lambda skill: True) -> Any:
    """The flow's output. `writes` says whether a skill may change anything, which decides the error's `applied`.

    After a failure no call starts, those under way end, and what was done is undone. Then it raises `SkillError`.
    """
    return await _Interpreter(flow, arguments, steps, writes).run()


async def execute_once(flow: Flow, arguments: Any, steps: Steps, writes: Callable[[str], bool]) -> Any:
    """`execute` for a run that nothing will resume, and that therefore also undoes when it is cancelled."""
    interpreter = _Interpreter(flow, arguments, steps, writes)
    if not any(step.undo for step in flow.steps):
        return await interpreter.run()
    work = asyncio.create_task(interpreter.run(resumable=False))
    try:
        await asyncio.wait([work])
    except asyncio.CancelledError:
        if not interpreter.undoing:
            work.cancel()
        while not work.done():  # Each undo has a deadline of its own.
            with suppress(asyncio.CancelledError):
                await asyncio.wait([work])
        if not work.cancelled() and (error := work.exception()):  # A cancelled caller gets no error to read.
            _log.warning("flow %s: %s", flow.name, error)
        raise
    return work.result()


class _Interpreter:
    def __init__(self, flow: Flow, arguments: Any, steps: Steps, writes: Callable[[str], bool]) -> None:
        self._flow = flow
        self._steps = steps
        self._writes = {skill: writes(skill) for skill in {step.skill for step in flow.steps}}
        self._scope: dict[str, Any] = {"input": arguments}
        self._unmet = [len(step.needs) for step in flow.steps]
        self._followers: dict[str, list[int]] = defaultdict(list)
        for at, step in enumerate(flow.steps):
            for need in step.needs:
                self._followers[need].append(at)
        self._effects = Effects()
        self._fallbacks = Fallbacks()
        self._withheld: set[str] = set()
        self._failure: tuple[str, SkillError] | None = None
        self._stopping = self.undoing = False
        self._tasks = asyncio.TaskGroup()

    async def run(self, resumable: bool = True) -> Any:
        try:
            async with self._tasks:
                for at, step in enumerate(self._flow.steps):
                    if not step.needs:
                        self._tasks.create_task(self._follow(at))
        except asyncio.CancelledError:
            if resumable:
                raise
            self._fail("the run", SkillError(ErrorKind.TIMEOUT, "it was cancelled, or ran out of time"))
        except ExceptionGroup as group:
            error: Exception = group
            while isinstance(error, ExceptionGroup):
                error = error.exceptions[0]
            raise error from None
        if not self._stopping:
            try:
                return WITHHELD if self._withheld else self._flow.output.render(self._scope)
            except SkillError as failure:
                self._fail("output", failure)
        key, cause = self._failure or ("the run", SkillError(ErrorKind.CONFLICT, "it was already being undone"))
        self.undoing = True
        raise await self._effects.unwind(key, cause, self._steps)

    async def _follow(self, at: int) -> None:
        """Take a step and go on with one that it frees, so that a chain costs one task."""
        while True:
            step = self._flow.steps[at]
            try:
                result = await self._take(at, step)
            except SkillError as error:
                result = self._fail(step.id, error)
            if result is _HALTED:
                return
            if result is WITHHELD:
                self._withheld.add(step.id)
            elif result is not _NOTHING:
                self._scope[step.id] = result
            freed = []
            for follower in self._followers.get(step.id, ()):
                self._unmet[follower] -= 1
                if not self._unmet[follower]:
                    freed.append(follower)
            if not freed:
                return
            at = freed[0]
            for other in freed[1:]:
                self._tasks.create_task(self._follow(other))

    async def _take(self, at: int, step: Step) -> Any:
        if self._withheld and step.when and step.when.names & self._withheld:
            return WITHHELD
        if step.when and not step.when.holds(self._scope):
            self._steps.skipped(step.id)
            return _NOTHING
        if self._withheld and any(part and part.names & self._withheld for part in (step.input, step.for_each)):
            return WITHHELD
        if step.for_each is None:
            return await self._call(step, step.id, (at, 0), self._scope)
        return await self._each(at, step, step.for_each.render(self._scope))

    async def _each(self, at: int, step: Step, items: Any) -> Any:
        if not isinstance(items, list):
            raise SkillError(ErrorKind.INVALID_INPUT, "for_each was given something that is not a list", applied=False)
        if len(items) > step.max_items:
            message = f"for_each was given {len(items):,} items, and max_items is {step.max_items:,}"
            raise SkillError(ErrorKind.INVALID_INPUT, message, applied=False)
        if not items:
            self._steps.skipped(step.id)
        results: list[Any] = [_HALTED] * len(items)

        async def work(turns: Iterator[tuple[int, Any]]) -> None:
            for index, item in turns:
                key, scope = f"{step.id}[{index}]", ChainMap({"item": item}, self._scope)
                try:
                    results[index] = await self._call(step, key, (at, index), scope)
                except SkillError as error:
                    self._fail(key, error)

        shared = enumerate(items)
        async with asyncio.TaskGroup() as workers:
            for _ in range(min(step.concurrency, len(items))):
                workers.create_task(work(shared))
        for mark in (_HALTED, WITHHELD):
            if any(result is mark for result in results):
                return mark
        kept = [result for result in results if result is not _NOTHING and not isinstance(result, SkillError)]
        if step.on_error != "collect":
            return kept
        errors = [
            {"index": index, "item": items[index], "kind": result.kind.value, "message": result.message}
            for index, result in enumerate(results)
            if isinstance(result, SkillError)
        ]
        return {"items": kept, "errors": errors}

    async def _call(self, step: Step, key: str, place: tuple[int, int], scope: Scope) -> Any:
        writes = self._writes[step.skill]
        try:
            call = StepCall(key, step.skill, step.input.render(scope), step.timeout, step.retry, step.approval)
            if self._stopping and not self._steps.began(key):
                return _HALTED
            result = await self._steps.call(call)
        except asyncio.CancelledError:
            if writes:
                self._effects.doubtful.append(key)
            raise
        except SkillError as error:
            if writes and error.applied:
                self._effects.done.append(Done(place, key, None))
            elif writes and error.applied is None:
                self._effects.doubtful.append(key)
            if step.on_error == "fail":
                raise
            if step.fallback:
                withheld = step.fallback.names & self._withheld
                return WITHHELD if withheld else self._fallbacks.render(step.fallback, scope)
            return error if step.on_error == "collect" else _NOTHING
        if result is not WITHHELD and (writes or step.undo):
            undo = partial(_undo_call, step.undo, key, {step.id: result}, scope) if step.undo else None
            self._effects.done.append(Done(place, key, undo))
            # An earlier life failed and took this call back, so nothing new may build on it.
            self._stopping = self._stopping or (undo is not None and self._steps.began(f"{key}:undo"))
        return result

    def _fail(self, key: str, error: SkillError) -> Any:
        self._failure, self._stopping = self._failure or (key, error), True
        self._steps.failing()
        return _HALTED


def _undo_call(undo: Undo, key: str, own: dict[str, Any], scope: Scope) -> StepCall:
    return StepCall(f"{key}:undo", undo.skill, undo.input.render({**scope, **own}), undo.timeout, undo.retry)
