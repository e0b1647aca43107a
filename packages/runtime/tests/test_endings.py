"""Calls that end in unusual ways."""

import asyncio

import pytest
from agent_skills_core import Effect, ErrorKind, SkillError
from agent_skills_runtime import runtime as runtime_module


async def test_a_skill_that_leaks_a_cancellation_does_not_cancel_its_caller(scripted):
    async def leak():
        child = asyncio.create_task(asyncio.Event().wait())
        child.cancel()
        await child

    case = await scripted(leak)
    assert (await case.run()).error.kind == "internal"


async def test_giving_up_just_before_a_short_deadline_does_not_open_the_circuit(scripted):
    async def give_up():
        await asyncio.sleep(0.095)
        raise SkillError(ErrorKind.TIMEOUT, "gave up", applied=False)

    case = await scripted(give_up, breaker_failures=1)
    assert (await case.run(timeout=0.1)).error.kind == "timeout"
    assert (await case.run()).status == "success"


async def test_closing_ends_a_call_that_outlasts_the_drain(scripted, until, monkeypatch):
    monkeypatch.setattr(runtime_module, "DRAIN_TIMEOUT", 0.01)
    case = await scripted(asyncio.Event().wait, effect=Effect.WRITE)
    call = asyncio.create_task(case.run())
    await until(lambda: case.runs)
    await case.runtime.aclose()
    assert ((await call).error.kind, call.result().error.applied) == ("timeout", None)


@pytest.mark.parametrize(("raises", "kind"), [(False, "timeout"), (True, "internal")])
async def test_middleware_is_bounded_by_the_deadline(scripted, raises, kind):
    async def stall(call):
        if raises:
            raise TimeoutError
        await asyncio.Event().wait()

    case = await scripted(host={"middleware": [lambda _: stall]})
    error = (await case.run(timeout=0.01)).error
    assert (error.kind, error.applied) == (kind, False)
