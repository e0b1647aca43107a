"""The files skills at a usual input and at ten times that: CPU time and peak memory."""

import asyncio
import tempfile
import tracemalloc
from collections.abc import Awaitable, Callable
from functools import partial
from pathlib import Path

from _measure import cpu_per_call, show
from agent_skill_files import list_files, read_file, write_file
from agent_skills_runtime import Runtime

LINE = "A line of text, 一行文字.\n"
LINES, FILES = 30_000, 500  # About a megabyte.
ALLOWED = 12  # Tenfold, and the noise of a shared machine.


async def read_all(runtime: Runtime, scale: int) -> None:
    offset = 0
    while offset is not None:
        offset = (await runtime.call("read_file", {"path": f"{scale}.txt", "offset": offset}))["next_offset"]


async def write(runtime: Runtime, scale: int) -> None:
    await runtime.call("write_file", {"path": "out.txt", "text": LINE * LINES * scale, "overwrite": True})


async def list_all(runtime: Runtime, scale: int) -> None:
    await runtime.call("list_files", {"path": f"tree{scale}", "pattern": "**/*.txt", "limit": 10_000})


async def peak_kilobytes(call: Callable[[], Awaitable[object]]) -> float:
    tracemalloc.start()
    await call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e3


async def main(root: Path) -> None:
    for scale in (1, 10):
        (root / f"{scale}.txt").write_text(LINE * LINES * scale, "utf-8")
        for number in range(FILES * scale):
            path = root / f"tree{scale}/{number // 50}/{number}.txt"
            path.parent.mkdir(parents=True, exist_ok=True)
            path.touch()
    config = {"package": {"files": {"settings": {"root": str(root)}}}}
    async with Runtime([read_file, write_file, list_files], config=config) as runtime:
        for job in (read_all, write, list_all):
            calls = {f"{scale}x": partial(job, runtime, scale) for scale in (1, 10)}
            costs = {
                "CPU microseconds": await cpu_per_call(calls, calls=1, rounds=5),
                "peak kilobytes": {name: await peak_kilobytes(call) for name, call in calls.items()},
            }
            for unit, figures in costs.items():
                show(f"{job.__name__}, {unit}", figures)
                growth = figures["10x"] / figures["1x"]
                print(f"  {'met   ' if growth <= ALLOWED else 'MISSED'} grows {growth:.1f}x for 10x the input")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        asyncio.run(main(Path(folder)))
