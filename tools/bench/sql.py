"""The SQL skills at their usual input and at ten times that: `python tools/bench/sql.py [SCRATCH_URL]`."""

import asyncio
import sys
import tempfile
import tracemalloc
from functools import partial
from typing import Any

from _measure import cpu_per_call, show
from agent_skill_sql import describe_sql, execute_sql, query_sql
from agent_skills_core.testing import Harness

NUMBERS = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < $1) "
ROWS = "SELECT i, 'customer ' || i, i * 1.5 FROM n"
TABLES = [f"bench_{number}" for number in range(100)]


async def scale(title: str, harness: Harness[Any, Any], usual: dict[str, Any], tenfold: dict[str, Any]) -> None:
    """Print this process's CPU time and peak Python memory at both sizes."""
    calls = {"1x": partial(harness.call_json, usual), "10x": partial(harness.call_json, tenfold)}
    cpu, peak = await cpu_per_call(calls, calls=2, rounds=3), {}
    for size, call in calls.items():
        tracemalloc.start()
        await call()
        peak[size] = tracemalloc.get_traced_memory()[1] / 1e3
        tracemalloc.stop()
    show(title, {f"{size}, CPU ms": cpu[size] / 1e3 for size in cpu} | {f"{size}, kB": peak[size] for size in peak})
    print(f"  growth: time {cpu['10x'] / cpu['1x']:.1f}x, memory {peak['10x'] / peak['1x']:.1f}x")


def numbers(count: int, tail: str = ROWS, limit: int = 10_000) -> dict[str, Any]:
    """The arguments of a statement over `count` generated rows."""
    return {"sql": NUMBERS + tail, "parameters": [count], "limit": limit}


async def main(url: str) -> None:
    settings = {"url": url, "writable": True, "allow_schema_changes": True}
    async with (
        Harness(execute_sql, settings=settings) as execute,
        Harness(query_sql, settings=settings) as query,
        Harness(describe_sql, settings=settings) as describe,
    ):
        for table in TABLES:
            await execute.call({"sql": f"CREATE TABLE {table} (id integer, customer text, total numeric)"})
        await scale("query_sql, 500 rows", query, numbers(500), numbers(5000))
        await scale("query_sql, 100 of 100,000 rows", query, numbers(10**5, limit=100), numbers(10**6, limit=100))
        insert = f"INSERT INTO bench_0 {ROWS}"
        await scale("execute_sql, 1,000 rows", execute, numbers(1000, insert), numbers(10_000, insert))
        await scale("describe_sql, 10 tables", describe, {"limit": 10}, {"limit": 100})
        for table in TABLES:
            await execute.call({"sql": f"DROP TABLE {table}"})


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        asyncio.run(main(sys.argv[1] if len(sys.argv) > 1 else f"sqlite:///{folder}/bench.db"))
