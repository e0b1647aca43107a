import asyncio
import subprocess
import sys
import threading
from collections.abc import AsyncIterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from agent_skills_core import Effect, File, Input, Output, SkillError, skill
from agent_skills_runtime import BlockingRuntime, Runtime


class Ask(Input):
    n: int


class Reply(Output):
    n: int


@skill(effect=Effect.READ)
def double(ask: Ask) -> Reply:
    return Reply(n=ask.n * 2)


@skill(effect=Effect.READ)
async def count(ask: Ask) -> AsyncIterator[Reply]:
    for n in range(ask.n):
        yield Reply(n=n)


@pytest.mark.parametrize(("answer", "runs"), [(True, ["a"]), (False, []), ("yes", [])])
async def test_only_a_plain_yes_approves(scripted, answer, runs):
    asked = []
    work = await scripted(approval=True, host={"approve": lambda request: asked.append(request) or answer})
    await work.run({"text": "a"}, caller="ada")
    await work.run(dry_run=True)
    assert [(request.caller, request.arguments) for request in asked] == [("ada", {"text": "a", "file": None})]
    assert work.runs == runs


@pytest.mark.parametrize("approve", [None, lambda request: asyncio.Event().wait()])
async def test_without_an_answer_nothing_runs(scripted, approve):
    work = await scripted(approval=True, host={"approve": approve})
    assert ((await work.run(timeout=0.5)).error.kind, work.runs) == ("approval_required", [])


async def test_a_file_that_changes_in_the_queue_loses_its_approval(scripted, until):
    async def approve(request):
        return True

    gate, path = asyncio.Event(), Path("letter")
    path.write_text("approved")
    work = await scripted(gate.wait, approval=True, concurrency=1, host={"approve": approve})
    first = asyncio.create_task(work.run())
    await until(lambda: work.runs)
    second = asyncio.create_task(work.run({"file": File.from_path(path)}))
    await asyncio.sleep(0)
    path.write_text("swapped")
    gate.set()
    assert ((await first).status, (await second).error.kind) == ("success", "approval_required")


async def test_middleware_runs_in_order_and_reaches_typed_callers(scripted):
    def adding(letter):
        def stage(next_handler):
            async def handle(call):
                data = await next_handler(call)
                data["text"] += letter
                return data

            return handle

        return stage

    work = await scripted(host={"middleware": [adding("a"), adding("b")]})
    assert await work.runtime.call("work") == {"text": "ba"}
    assert (await work.runtime.call(work.skill, work.skill.input())).text == "ba"


async def test_a_deprecated_skill_names_its_successor_once(scripted):
    work = await scripted(traits={"deprecated": "new_work"})
    with pytest.warns(DeprecationWarning, match="use new_work") as caught:
        await work.runtime.call("work")
        await work.runtime.call("work")
    assert [warning.filename for warning in caught] == [__file__]


async def test_stats_count_endings_and_latency(scripted):
    work = await scripted(None, OSError())
    for _ in range(3):
        await work.run()
    stats = work.runtime.stats()["work"]
    assert (stats.calls, stats.errors, stats.endings["internal"]) == (3, 1, 1)
    assert 0 < stats.percentile(50) <= stats.percentile(99)


async def test_a_timed_out_thread_keeps_its_place_until_it_ends():
    gate = threading.Event()

    @skill(effect=Effect.READ)
    def stuck(ask: Ask) -> Reply:
        return Reply(n=int(gate.wait(60)) if ask.n else 0)

    async with Runtime([stuck], config={"skill": {"stuck": {"concurrency": 1}}}) as runtime:
        await runtime.call(stuck, Ask(n=0))
        assert (await runtime.run(stuck, Ask(n=1), timeout=0.5)).error.kind == "timeout"
        assert (await runtime.run(stuck, Ask(n=0), timeout=0.05)).attempts == 0
        gate.set()
        assert await runtime.call(stuck, Ask(n=1)) == Reply(n=1)


async def test_mistakes_are_named():
    async with Runtime([double]) as runtime:
        assert "double" in (await runtime.run("doubel")).error.message
        assert "0.0.0" in (await runtime.run("double@7")).error.message
        assert (await runtime.run("double", {"n": 1}, timeout=0)).error.kind == "invalid_input"
        with pytest.raises(TypeError, match="timeuot"):
            await runtime.call("double", timeuot=1)
    with pytest.raises(SkillError, match="closed"):
        await runtime.call("double", {"n": 1})
    with pytest.raises(TypeError, match="not a skill"):
        Runtime([print])


def test_blocking_runtime_serves_many_threads():
    with BlockingRuntime([double, count]) as runtime, ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda n: runtime.call(double, Ask(n=n)).n, range(20))) == list(range(0, 40, 2))
        assert list(runtime.stream(count, Ask(n=2))) == [Reply(n=0), Reply(n=1)]
        assert next(runtime.stream("count", {"n": 99})) == {"n": 0}
        assert runtime.run("double").error.kind == "invalid_input"
        assert runtime.skills() == [runtime.describe("count"), runtime.describe("double@0")]
        assert (runtime.problems, runtime.stats()["double"].calls) == ([], 21)
    with pytest.raises(RuntimeError, match="closed"):
        runtime.call(double, Ask(n=1))


TYPED = """
from collections.abc import AsyncIterator
from typing import Any, assert_type
from agent_skills_core import Effect, Input, Items, Output, skill
from agent_skills_runtime import BlockingRuntime, Outcome, Runtime
class Ask(Input): ...
class Reply(Output): ...
@skill(effect=Effect.READ)
async def one(ask: Ask) -> Reply: return Reply()
@skill(effect=Effect.READ)
async def many(ask: Ask) -> AsyncIterator[Reply]: yield Reply()
async def use(runtime: Runtime, blocking: BlockingRuntime) -> None:
    assert_type(await runtime.call(one, Ask(), timeout=1), Reply)
    assert_type(await runtime.call(many, Ask()), Items[Reply])
    assert_type(await runtime.call("one", {}), Any)
    assert_type(await runtime.run(one, Ask()), Outcome)
    assert_type(await anext(runtime.stream(many, Ask())), Reply)
    assert_type(blocking.call(one, Ask()), Reply)
    assert_type(next(blocking.stream(many, Ask())), Reply)
    await runtime.call(one, Reply())  # type: ignore
    blocking.call(one, Ask(), timeuot=1)  # type: ignore
    runtime.stream(one, Ask())  # type: ignore
"""


def test_callers_get_the_right_types_under_strict_mypy():
    pytest.importorskip("mypy")
    Path("typed.py").write_text(TYPED)
    result = subprocess.run([sys.executable, "-m", "mypy", "--strict", "typed.py"], capture_output=True, text=True)
    assert result.returncode == 0, result.stdout
