"""Durable steps a second on SQLite, beside Prefect and LangGraph. Wall time, since waiting for the disk is the cost."""

import asyncio
import os
import statistics
import subprocess
import tempfile
import time
import uuid
from pathlib import Path
from typing import Any

from _measure import show, target
from agent_skills_core import Effect, skill
from agent_skills_runtime import Runtime
from flows import CHAIN, WIDTH, Number, Sum, add_one, graphs, write_flows
from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver

ROUNDS = 3
PREFECT = {
    "DO_NOT_TRACK": "1",
    "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
    "PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY": "false",
    "PREFECT_SERVER_EPHEMERAL_ENABLED": "true",  # A server of its own, on loopback.
    "PREFECT_LOGGING_LEVEL": "ERROR",
}


@skill(effect=Effect.WRITE)
async def write_one(number: Number) -> Sum:
    """Add one, as a write."""
    return Sum(n=number.n + 1)


def runtime(home: Path, step: str) -> Runtime:
    home.mkdir()
    write_flows(home, step, durable=True)
    return Runtime([add_one, write_one], config={"state": home / "state", "package": {"cases": {"flows": home}}})


async def ours(runtime: Runtime, shape: str, expected: object) -> float:
    start = time.perf_counter()
    assert (await runtime.call(shape, {"n": 0, "items": []}))["result"] == expected
    return time.perf_counter() - start


async def langgraph(graph: Any, expected: object) -> float:
    config = {"recursion_limit": 2 * CHAIN, "configurable": {"thread_id": uuid.uuid4().hex}}
    start = time.perf_counter()
    state = await graph.ainvoke({"n": 0, "results": []}, config, durability="sync")
    assert (state["results"] or state["n"]) == expected
    return time.perf_counter() - start


def prefect(peer: subprocess.Popen[str], shape: str, steps: int) -> float:
    assert peer.stdin and peer.stdout
    print(shape, steps, file=peer.stdin, flush=True)
    return float(peer.stdout.readline())


async def main(folder: Path, peer: subprocess.Popen[str]) -> None:
    async with (
        runtime(folder / "reads", "add_one") as reads,
        runtime(folder / "writes", "write_one") as writes,
        AsyncSqliteSaver.from_conn_string(str(folder / "langgraph.db")) as saver,
    ):
        await saver.conn.execute("PRAGMA synchronous = FULL")  # As ours.
        for shape, steps, graph in zip(("chain", "fan"), (CHAIN, WIDTH), graphs(saver), strict=True):
            expected = steps if shape == "chain" else [1] * steps
            rounds = [
                {
                    "writes": await ours(writes, shape, expected),
                    "reads": await ours(reads, shape, expected),
                    "LangGraph": await langgraph(graph, expected),
                    "Prefect": prefect(peer, shape, steps),
                }
                for _ in range(ROUNDS + 1)
            ]
            rates = {who: steps / statistics.median(times[who] for times in rounds[1:]) for who in rounds[0]}
            show(f"{shape} of {steps}, durable steps a second", rates)
            target("Prefect's rate, with writes", rates["writes"] / rates["Prefect"], 5)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        env = {name: value for name, value in os.environ.items() if not name.startswith("PREFECT_")}
        env |= PREFECT | {"PREFECT_HOME": str(Path(scratch, "prefect"))}
        command = ["uv", "run", "--quiet", "--script", str(Path(__file__).with_name("_prefect_peer.py"))]
        pipe = subprocess.PIPE
        with subprocess.Popen(command, cwd=scratch, env=env, stdin=pipe, stdout=pipe, text=True) as process:
            asyncio.run(main(Path(scratch), process))
