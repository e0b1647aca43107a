"""100 swaps of a package in workers, under steady load: lost calls, memory, descriptors and processes."""

import asyncio
import gc
import statistics
import tempfile
import time
from collections import Counter
from pathlib import Path

import psutil
from _measure import show
from agent_skills_runtime import Runtime

SWAPS, WARM_UP, CALLERS = 100, 3, 8
SOURCE = """
import asyncio
from agent_skills_core import Effect, Input, Output, skill
class Ask(Input): ...
class Reply(Output):
    number: int
@skill(effect=Effect.WRITE)
async def edition(ask: Ask) -> Reply:
    await asyncio.sleep(0.02)
    return Reply(number={})
"""


async def footprint() -> dict[str, float]:
    await asyncio.sleep(2)  # The replaced worker is still ending.
    gc.collect()
    host = psutil.Process()
    return {
        "host MB": host.memory_info().rss / 2**20,
        "descriptors": host.num_fds(),
        "processes": len(host.children(True)),
    }


async def main(folder: Path) -> None:
    source, config = folder / "mine.py", folder / "skills.toml"
    source.write_text(SOURCE.format(0))
    config.write_text('[package.mine]\npath = "mine.py"\nisolation = "process"\n')
    endings: Counter[str] = Counter()
    seconds: list[float] = []
    done = asyncio.Event()

    async def load() -> None:
        while not done.is_set():
            endings[(await runtime.run("edition")).status] += 1
            await asyncio.sleep(0)

    async def swap(numbers: range) -> dict[str, float]:
        for number in numbers:
            source.write_text(SOURCE.format(number))
            start = time.monotonic()
            report = await runtime.reload()
            seconds.append(time.monotonic() - start)
            if await runtime.call("edition") != {"number": number}:
                raise SystemExit(str(report))
        return await footprint()

    async with Runtime.from_file(config) as runtime, asyncio.TaskGroup() as group:
        for _ in range(CALLERS):
            group.create_task(load())
        before = await swap(range(1, 1 + WARM_UP))
        after = await swap(range(1 + WARM_UP, 1 + WARM_UP + SWAPS))
        done.set()
    show("Before", before)
    show(f"After {SWAPS} swaps", after)
    show(
        "Load",
        {"calls": endings.total(), "lost": endings["error"], "median reload ms": statistics.median(seconds) * 1e3},
    )
    flat = all(after[name] <= before[name] + (2 if name == "host MB" else 0) for name in before)
    print(f"  {'met   ' if flat and not endings['error'] else 'MISSED'} no call lost, and nothing grows")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        asyncio.run(main(Path(scratch)))
