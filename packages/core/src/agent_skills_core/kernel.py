"""Runs a Python skill: validate, inject, run, map errors, check output. Hosts, workers and tests all use it."""

import asyncio
import contextvars
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import aclosing, suppress
from typing import Any

from pydantic import BaseModel, ValidationError

from agent_skills_core.attempt import Attempt, current_attempt
from agent_skills_core.bulk import in_bulk
from agent_skills_core.call import Call, Handler
from agent_skills_core.context import SkillContext
from agent_skills_core.definition import Skill
from agent_skills_core.failures import translate
from agent_skills_core.injection import Injector
from agent_skills_core.signature import Body
from agent_skills_core.validation import InputCheck, OutputCheck, broken_output, explain
from agent_skills_core.values import as_arguments, describe_file, digest

THREADS_PER_SKILL = 64


class Kernel:
    """Runs the skills of one package, which share its settings and resources."""

    def __init__(
        self, package: str, settings: Callable[[], Mapping[str, Any]] = dict, overrides: Mapping[Any, Any] | None = None
    ) -> None:
        self.injector = Injector(package, settings, overrides or {})
        self._pools: dict[Callable[..., Any], ThreadPoolExecutor] = {}

    def handler(self, skill: Skill[Any, Any]) -> Handler:
        """The function that runs `skill`, built once and called many times."""
        check_input = InputCheck(skill.input)
        run = self._runner(skill, skill.body, check_input)
        preview = skill.preview_body and self._runner(skill, skill.preview_body, check_input)

        async def validate(call: Call) -> Any:
            try:
                request = check_input(call)
                if call.mode == "preview":
                    return None
                return {"arguments": as_arguments(request, describe_file, reveal=False), "digest": digest(request)}
            except Exception as error:
                raise translate(error, call, skill.errors, self.injector.redact) from error

        by_mode = {"run": run, "preview": preview or validate, "inspect": validate}
        return lambda call: by_mode[call.mode](call)

    async def aclose(self) -> None:
        """Close the package's resources, and let its threads go."""
        while self._pools:
            self._pools.popitem()[1].shutdown(wait=False, cancel_futures=True)
        await self.injector.resources.aclose()

    def _runner(self, skill: Skill[Any, Any], body: Body, check_input: InputCheck) -> Handler:
        function, needs, kind, injector = body.function, body.needs, body.kind, self.injector
        check_output = OutputCheck(body.output)
        wants_context = any(need.type is SkillContext for need in needs)
        has_resources, reads_only = any(need.factory for need in needs), skill.effect == "read"

        async def run(call: Call) -> Any:
            context = SkillContext(call, injector.redact) if wants_context else None
            token = current_attempt.set(Attempt(call.attempt_deadline, reads_only)) if has_resources else None
            try:
                request = check_input(call)
                filled = await injector.fill(needs, context) if needs else {}
                call.started = True
                if kind == "async":
                    result = await function(request, **filled)
                elif kind == "sync":
                    result = await self._in_thread(body, call, request, filled)
                else:
                    return await _drain(skill, function(request, **filled), check_output, call, context)
                data, model = in_bulk(check_output, result, call)
                if call.typed:
                    call.result = data, model
                    if context:
                        context._rescue_files(model)
                return data
            except (Exception, SystemExit) as error:
                cause: BaseException = error
                if isinstance(error, ValidationError) and check_output.refused(error):
                    cause = broken_output(explain(error))
                raise translate(cause, call, skill.errors, injector.redact) from error
            finally:
                if token:
                    with suppress(ValueError):  # A coroutine that is collected unfinished ends in another context.
                        current_attempt.reset(token)
                if context:
                    context._close()

        return run

    async def _in_thread(self, body: Body, call: Call, request: BaseModel, filled: dict[str, Any]) -> Any:
        # A pool for each skill, so that one that blocks cannot starve another.
        if body.function not in self._pools:
            self._pools[body.function] = ThreadPoolExecutor(THREADS_PER_SKILL, f"skill-{call.skill}")
        work = self._pools[body.function].submit(
            contextvars.copy_context().run, _guarded, body.function, request, filled
        )
        try:
            return await asyncio.wrap_future(work)
        except asyncio.CancelledError:
            if work.cancel():
                call.started = False
            else:
                call.lingering = work
            raise


def _guarded(function: Callable[..., Any], request: BaseModel, filled: dict[str, Any]) -> Any:
    try:
        return function(request, **filled)
    except StopIteration as error:  # An asyncio future cannot carry it, and would never finish.
        raise RuntimeError("the skill raised StopIteration").with_traceback(error.__traceback__) from error


async def _drain(
    skill: Skill[Any, Any], stream: Any, check: OutputCheck, call: Call, context: SkillContext | None
) -> dict[str, Any]:
    items, models = [], []
    async with aclosing(stream):
        async for result in stream:
            item, model = check(result, call)
            if context and call.typed:
                context._rescue_files(model)
            if call.on_item is None or call.stored:
                items.append(item)
                models.append(model)
            if call.on_item is not None:
                call.streamed = True
                await call.on_item(model if call.typed else item)
    data = {"items": items}
    if call.typed:
        call.result = data, skill.output.model_construct(items=models)
    return data
