"""Durable runs under kill -9 at seeded points, and under restarts of PostgreSQL. A broken promise is an error."""

import argparse
import asyncio
import itertools
import multiprocessing
import random
import runpy
import signal
import tempfile
import time
from collections import Counter
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from _ledger import SHAPES, Case, entries, machine, settle
from agent_skills_core import ErrorKind, SkillError
from agent_skills_flows import Run, Runs

FORK = multiprocessing.get_context("fork")  # This process has done the imports, so a life is cheap.
PATIENCE = 120
WORKERS, IN_FLIGHT = 3, 24


async def life(home: Path, case: Case, pipe: Connection | None = None) -> tuple[float, Run]:
    """Call the flow under one run id until it has ended. Gives the seconds that this took, and the run."""
    ledger = home / "ledger"
    async with machine(home, [case]) as runtime:
        runs = Runs.of(runtime)
        known = await runs.list()
        assert known or not entries(ledger), "the run was lost"
        if pipe:
            pipe.send("begun")
        start = time.monotonic()
        while error := (await runtime.run(case.shape, case.arguments(ledger), idempotency_key="run")).error:
            run = await runs.get("run")
            assert run.status == "waiting", error
            await settle(runs, run)
        seconds = time.monotonic() - start
        if pipe:
            pipe.send("ended")
        [run] = await runs.list()
    case.verify(run, ledger)
    return seconds, run


def killed(home: Path, case: Case, delay: float) -> bool:
    """Kill a life `delay` seconds into its call. False if the call had returned by then."""
    ours, theirs = FORK.Pipe(duplex=False)
    child = FORK.Process(target=lambda: asyncio.run(life(home, case, theirs)), daemon=True)
    child.start()
    theirs.close()
    with ours:
        ours.recv()
        ours.poll(delay)
        child.kill()
        child.join()
        assert child.exitcode in (0, -signal.SIGKILL), "a life failed"
        try:
            return bool(ours.recv() != "ended")
        except EOFError:
            return True


def kills(folder: Path, wanted: int, seed: int) -> None:
    """Kill each run up to three times, then let it finish. Only a kill of a run that has made a call counts."""
    rng, tally = random.Random(seed), Counter[str]()
    asyncio.run(life(folder / "warm", Case("for_each", seed)))
    spans = {shape: asyncio.run(life(folder / shape, Case(shape, seed)))[0] for shape in SHAPES}
    for number, shape in enumerate(itertools.cycle(SHAPES)):
        if tally["kills"] == wanted:
            break
        home, case = folder / str(number), Case(shape, rng.getrandbits(30))
        for delay in [rng.uniform(0, spans[shape]) for _ in range(rng.randint(1, 3))]:
            if tally["kills"] == wanted or not killed(home, case, delay):
                break
            tally.update(["kills", f"kills in {shape}"] if entries(home / "ledger") else ["kills before any call"])
        _, run = asyncio.run(asyncio.wait_for(life(home, case), PATIENCE))
        tally.update(["runs", *(f"cut-off writes, answered {step.by}" for step in run.steps if step.by)])
        tally["reads repeated"] += len(entries(home / "ledger")) - len(case.calls)
    report("kill -9: no wrong result, lost run or repeated write", tally)


async def work(home: Path, cases: list[Case], url: str) -> None:
    async with machine(home, cases, database=url) as runtime:
        await Runs.of(runtime).start()
        await asyncio.Future()


async def load(folder: Path, cases: list[Case], server: Any) -> Counter[str]:
    """Keep runs in flight before, during and after a clean restart and a crash of the server."""
    tally, numbers, over = Counter[str](), itertools.count(), asyncio.Event()
    accepted: dict[str, Case] = {}

    async def client() -> None:
        while not over.is_set():
            number = next(numbers)
            id, case = f"run-{number}", cases[number % len(cases)]
            while id not in accepted:
                try:
                    await runs.submit(case.shape, case.arguments(folder / id), run_id=id)
                    accepted[id] = case
                except SkillError as error:
                    assert error.kind is ErrorKind.UNAVAILABLE, error
                    tally["submissions repeated"] += 1
            while not (run := await runs.get(id)).ended:  # It only looks, so the workers make every call.
                if run.status == "waiting":
                    tally["runs that asked a person"] += 1
                    await settle(runs, run)
                await asyncio.sleep(0.25)
            tally["runs"] += 1

    def under_way() -> int:
        return sum(0 < len(entries(folder / id)) < len(case.calls) for id, case in accepted.items())

    async def progress() -> None:
        goal = tally["runs"] + 2 * IN_FLIGHT
        while tally["runs"] < goal:
            await asyncio.sleep(0.05)

    async with machine(folder / "desk", cases, database=server.url()) as runtime, asyncio.timeout(PATIENCE):
        runs = Runs.of(runtime)
        async with asyncio.TaskGroup() as clients:
            for _ in range(IN_FLIGHT):
                clients.create_task(client())
            for mode in ("fast", "immediate"):
                await progress()
                while under_way() < IN_FLIGHT // 4:
                    await asyncio.sleep(0.005)
                await asyncio.to_thread(server.stop, mode)
                await asyncio.sleep(2)
                tally[f"runs caught halfway by the {mode} stop"] = under_way()
                await asyncio.to_thread(server.start)
            await progress()
            over.set()
        stored = await runs.list(limit=2 * len(accepted))
    assert sorted(run.id for run in stored) == sorted(accepted), "a run was lost or doubled"
    for run in stored:
        (case := accepted[run.id]).verify(run, folder / run.id)
        tally["writes"] += sum(call.startswith("put") for call in case.calls)
        tally["reads repeated"] += len(entries(folder / run.id)) - len(case.calls)
    return tally


def restarts(folder: Path, seed: int) -> None:
    cases = [Case(shape, seed) for shape in SHAPES]
    with runpy.run_path(str(Path(__file__).parents[2] / "conftest.py"))["running_postgres"]() as server:

        def worker(number: int) -> None:
            asyncio.run(work(folder / f"worker-{number}", cases, server.url()))

        workers = [FORK.Process(target=worker, args=[number]) for number in range(WORKERS)]
        for process in workers:
            process.start()
        try:
            tally = asyncio.run(load(folder, cases, server))
            assert all(process.is_alive() for process in workers), "a worker died"
        finally:
            for process in workers:
                process.kill()
                process.join()
    report("PostgreSQL restarted: nothing lost or doubled", tally)


def report(title: str, tally: Counter[str]) -> None:
    print(title, *(f"  {name}: {count}" for name, count in sorted(tally.items())), sep="\n", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--only", choices=["kills", "restarts"])
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        if options.only != "restarts":
            kills(Path(scratch, "kills"), options.kills, options.seed)
        if options.only != "kills":
            restarts(Path(scratch, "restarts"), options.seed)
