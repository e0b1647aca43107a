"""What the benchmarks share: interleaved rounds, medians, and one way to print a target."""

import os
import statistics
import subprocess
import time
from collections.abc import Awaitable, Callable, Mapping, Sequence
from pathlib import Path

QUIET_PEERS = {"FASTMCP_CHECK_FOR_UPDATES": "off", "OPENAI_AGENTS_DISABLE_TRACING": "1", "LANGSMITH_TRACING": "false"}
os.environ.update(QUIET_PEERS)
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # Users' installs have bytecode.


async def cpu_per_call(
    contenders: Mapping[str, Callable[[], Awaitable[object]]], calls: int, rounds: int = 7
) -> dict[str, float]:
    """Median CPU microseconds a call. The contenders take turns, so that drift hits all alike."""
    samples: dict[str, list[float]] = {name: [] for name in contenders}
    for _ in range(rounds + 1):
        for name, call in contenders.items():
            start = time.process_time()
            for _ in range(calls):
                await call()
            samples[name].append((time.process_time() - start) / calls * 1e6)
    return {name: statistics.median(times[1:]) for name, times in samples.items()}


def process_cost(command: Sequence[str], folder: Path, env: Mapping[str, str] | None = None) -> tuple[float, float]:
    """CPU milliseconds and peak megabytes of one command."""
    process = subprocess.Popen(command, cwd=folder, env={**os.environ, **(env or {})}, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    return (usage.ru_utime + usage.ru_stime) * 1e3, usage.ru_maxrss / 1024


def show(title: str, figures: Mapping[str, float]) -> None:
    """Print one row for each contender."""
    print(f"\n{title}")
    for name, figure in figures.items():
        print(f"  {name:<44}{figure:>12,.1f}")


def target(claim: str, reached: float, wanted: float) -> None:
    """Print whether a ratio meets its target."""
    print(f"  {'met   ' if reached >= wanted else 'MISSED'} {claim}: {reached:.1f}x (target {wanted:g}x)")
