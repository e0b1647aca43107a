"""A call in a sandbox, beside the same call in a plain worker. Also the first call, and a one-shot command."""

import asyncio
import json
import statistics
import tempfile
import time
from contextlib import AsyncExitStack
from functools import partial
from pathlib import Path

from _measure import show, target
from agent_skills_runtime import Runtime
from workers import ARGUMENTS, SKILLS, load


async def one_shot(folder: Path) -> None:
    shapes = {key: {"type": "object"} for key in ("input_schema", "output_schema")}
    skills = [{"name": "tool", "description": "Answer.", "effect": "read", **shapes}]
    program = {"format": 1, "version": "1.0.0", "command": ["echo", "{}"], "protocol": "one-shot", "skills": skills}
    (folder / "tool").mkdir()
    (folder / "tool/skill.json").write_text(json.dumps(program))
    latency = {}
    for isolation in ("process", "sandbox"):
        package = {"command": folder / "tool", "isolation": isolation}
        async with Runtime([], config={"state": folder / isolation, "package": {"tool": package}}) as runtime:
            await runtime.call("tool")
            latency[isolation] = (await load(partial(runtime.call, "tool"), 1))[1] / 1e3
    show("A one-shot echo, median ms", latency)


async def main(folder: Path) -> None:
    (folder / "skills.py").write_text(SKILLS)
    calls, first = {}, {}
    async with AsyncExitStack() as stack:
        for isolation in ("process", "sandbox"):
            package = {"path": folder / "skills.py", "isolation": isolation}
            runtime = Runtime([], config={"state": folder / isolation, "package": {"bench": package}})
            await stack.enter_async_context(runtime)
            calls[isolation], start = partial(runtime.call, "quote", ARGUMENTS), time.perf_counter()
            await calls[isolation]()
            first[isolation] = (time.perf_counter() - start) * 1e3
        rounds = [{name: (await load(call, 1))[1] for name, call in calls.items()} for _ in range(8)][1:]
    latency = {name: statistics.median(each[name] for each in rounds) for name in calls}
    show("The first call in ms", first)
    show("Median latency in µs, one in flight", latency)
    target("speed against a plain worker", latency["process"] / latency["sandbox"], round(1 / 1.3, 2))
    await one_shot(folder)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        asyncio.run(main(Path(scratch)))
