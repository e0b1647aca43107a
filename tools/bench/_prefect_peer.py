# /// script
# dependencies = ["prefect==3.10.0"]
# ///
"""Prefect's side of `durable`: for each line "SHAPE STEPS", the seconds of one run. It conflicts with our pins."""

import sys
import time

from prefect import flow, task  # type: ignore[import-not-found]


def add(n: int) -> int:
    return n + 1


add_one = task(add, persist_result=True)


def chain(steps: int) -> None:
    n = 0
    for _ in range(steps):
        n = add_one(n)
    assert n == steps


def fan(steps: int) -> None:
    assert add_one.map(range(steps)).result() == list(range(1, steps + 1))


if __name__ == "__main__":
    flows = {"chain": flow(chain), "fan": flow(fan)}
    for line in sys.stdin:
        shape, steps = line.split()
        start = time.perf_counter()
        flows[shape](int(steps))
        print(time.perf_counter() - start, flush=True)
