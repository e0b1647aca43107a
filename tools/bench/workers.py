"""An isolated call, beside `ProcessPoolExecutor` and a tool behind MCP stdio. Also a 50 MB file, and a stuck skill."""

import asyncio
import statistics
import sys
import tempfile
import time
import tracemalloc
from collections.abc import Awaitable, Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

from _measure import show, target
from agent_skills_core import File
from agent_skills_runtime import Runtime
from mcp import Client, StdioServerParameters

IN_FLIGHT = 32
ARGUMENTS = {"customer": "c-17", "quantity": 3, "price": 9.5, "express": True, "tags": ["gift"]}
SKILLS = """
from agent_skills_core import *
class Order(Input):
    customer: str; quantity: int; price: float; express: bool; tags: list[str]
class Upload(Input):
    file: File
class Quote(Output):
    total: float
@skill(effect=Effect.READ)
async def quote(order: Order) -> Quote:
    return Quote(total=order.quantity * order.price)
@skill(effect=Effect.READ)
def weigh(upload: Upload) -> Quote:
    return Quote(total=len(upload.file.read_bytes()))
@skill(effect=Effect.READ)
async def spin(order: Order) -> Quote:
    while True: pass
"""
PEER = """
from mcp.server import MCPServer
server = MCPServer("bench", log_level="ERROR")
@server.tool()
async def quote(customer: str, quantity: int, price: float, express: bool, tags: list[str]) -> dict[str, float]:
    return {"total": quantity * price}
server.run()
"""


def quote(order: dict[str, Any]) -> dict[str, float]:
    return {"total": order["quantity"] * order["price"]}


async def load(call: Callable[[], Awaitable[object]], callers: int) -> tuple[float, float]:
    """Calls a second, and median latency in microseconds, over 0.4 s."""
    latencies, start = [], time.perf_counter()

    async def caller() -> None:
        while (began := time.perf_counter()) < start + 0.4:
            await call()
            latencies.append(time.perf_counter() - began)

    await asyncio.gather(*(caller() for _ in range(callers)))
    return len(latencies) / (time.perf_counter() - start), statistics.median(latencies) * 1e6


async def race(runtime: Runtime, pool: ProcessPoolExecutor) -> None:
    async with Client(StdioServerParameters(command=sys.executable, args=["-c", PEER])) as client:
        contenders: dict[str, Callable[[], Awaitable[object]]] = {
            "worker": lambda: runtime.call("quote", ARGUMENTS),
            "ProcessPoolExecutor": lambda: asyncio.wrap_future(pool.submit(quote, ARGUMENTS)),
            "MCP stdio": lambda: client.call_tool("quote", ARGUMENTS),
        }
        rounds = [
            {name: ((await load(call, IN_FLIGHT))[0], (await load(call, 1))[1]) for name, call in contenders.items()}
            for _ in range(6)
        ][1:]
    rate, latency = ({name: statistics.median(r[name][at] for r in rounds) for name in contenders} for at in (0, 1))
    show(f"Calls a second, {IN_FLIGHT} in flight", rate)
    show("Median latency in µs, one in flight", latency)
    for peer, wanted in (("ProcessPoolExecutor", 4), ("MCP stdio", 20)):
        target(f"throughput against {peer}", rate["worker"] / rate[peer], wanted)
        target(f"latency against {peer}", latency[peer] / latency["worker"], 1)


async def main(folder: Path, pool: ProcessPoolExecutor) -> None:
    (folder / "skills.py").write_text(SKILLS)
    (folder / "big").write_bytes(bytes(50 << 20))
    config = {"state": folder / "state", "package": {"bench": {"path": folder / "skills.py", "isolation": "process"}}}
    async with Runtime([], config=config) as runtime:
        await race(runtime, pool)
        tracemalloc.start()
        start = time.perf_counter()
        await runtime.call("weigh", {"file": File.from_path(folder / "big")})
        seconds, peak = time.perf_counter() - start, tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        show("A 50 MB file, read by the worker", {"ms": seconds * 1e3, "the host's extra memory, MB": peak / 2**20})
        start = time.perf_counter()
        await runtime.run("spin", ARGUMENTS, timeout=0.5)
        show("An endless loop", {"ms past the deadline (target 250)": (time.perf_counter() - start - 0.5) * 1e3})


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, ProcessPoolExecutor(1) as processes:
        processes.submit(int).result()  # Forks now, before there are threads.
        asyncio.run(main(Path(scratch), processes))
