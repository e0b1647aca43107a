import asyncio
import inspect
from contextlib import AsyncExitStack
from types import SimpleNamespace

import pytest
from agent_skills_core import Effect, File, Input, Output, Retry, skill
from agent_skills_runtime import Runtime


class Job(Input):
    text: str = ""
    file: File | None = None


class Done(Output):
    text: str


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def until():
    async def wait(condition):
        async with asyncio.timeout(60):
            while not condition():
                await asyncio.sleep(0.002)

    return wait


@pytest.fixture
async def scripted():
    """Makes a runtime whose one skill, `work`, takes the next step on each run: it raises, awaits or just succeeds."""
    async with AsyncExitStack() as stack:

        async def make(*steps, effect=Effect.READ, traits=None, host=None, **limits):
            script, runs = list(steps), []

            @skill(effect=effect, **{"retry": Retry(delay=0.001), **(traits or {})})
            async def work(job: Job) -> Done:
                runs.append(job.text)
                step = script.pop(0) if script else None
                if isinstance(step, Exception):
                    raise step
                if step and inspect.isawaitable(result := step()):
                    await result
                return Done(text=job.text)

            runtime = Runtime([work], config={"skill": {"work": limits}}, **(host or {}))
            await stack.enter_async_context(runtime)

            def run(arguments=None, **options):
                return runtime.run("work", arguments, **options)

            return SimpleNamespace(runtime=runtime, skill=work, runs=runs, run=run)

        yield make
