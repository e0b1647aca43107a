"""A read and a write that note each call in a ledger, which stands for the outside world, and flows made of them."""

import asyncio
import json
import random
import zlib
from collections import Counter
from pathlib import Path
from typing import Any

from agent_skills_core import Effect, Input, Output, skill
from agent_skills_flows import Run, Runs
from agent_skills_runtime import Runtime

SHAPES = ("chain", "branches", "for_each")


class Job(Input):
    ledger: str
    name: str
    n: int


class Done(Output):
    n: int


def result(name: str, n: int) -> int:
    """Depends on the step and its input, so a result in the wrong place shows."""
    return zlib.crc32(f"{name} {n}".encode())


async def act(kind: str, job: Job) -> Done:
    pauses = random.SystemRandom()  # Branches must end in another order in each life.
    await asyncio.sleep(pauses.uniform(0, 0.002))
    with Path(job.ledger).open("a") as ledger:
        ledger.write(f"{kind} {job.name} {job.n}\n")
    await asyncio.sleep(pauses.uniform(0, 0.002))
    return Done(n=result(job.name, job.n))


@skill(effect=Effect.READ)
async def look(job: Job) -> Done:
    """Read."""
    return await act("look", job)


@skill(effect=Effect.WRITE)
async def put(job: Job) -> Done:
    """Write."""
    return await act("put", job)


class Case:
    """A seeded flow, with the calls that it must make and the output that it must give."""

    def __init__(self, shape: str, seed: int) -> None:
        self.shape, self.steps = shape, list[dict[str, Any]]()
        self.values, self.calls = {"input": seed}, set[str]()
        rng = random.Random(seed)
        self.add("first", "put", "input")
        for i in range(rng.randint(6, 12)):
            before = "first" if shape == "branches" and i % 2 == 0 else self.steps[-1]["id"]
            self.add(f"s{i}", rng.choice(("look", "put")), before)
        output = {step["id"]: f"{{{{ $.{step['id']}.n }}}}" for step in self.steps}
        self.expected: dict[str, Any] = {name: self.values[name] for name in output}
        for kind in ("look", "put") if shape == "for_each" else ():
            items = [f"{kind}{i}" for i in range(12)]
            each = self.step(kind, kind, "{{ $.item }}", "first") | {"for_each": "{{ $.input." + kind + " }}"}
            self.steps.append(each | {"concurrency": 4})
            output[kind] = f"{{{{ $.{kind} }}}}"
            self.expected[kind] = [{"n": self.expect(kind, item, "first")} for item in items]
        names = {"type": "array", "items": {"type": "string"}}
        fields = {"ledger": {"type": "string"}, "n": {"type": "integer"}, "look": names, "put": names}
        schema = {"type": "object", "properties": fields, "required": list(fields)}
        self.flow = {"name": shape, "description": "A case.", "input": schema, "steps": self.steps, "output": output}

    def step(self, id: str, kind: str, name: str, before: str) -> dict[str, Any]:
        job = {"ledger": "{{ $.input.ledger }}", "name": name, "n": f"{{{{ $.{before}.n }}}}"}
        return {"id": id, "skill": kind, "input": job}

    def expect(self, kind: str, name: str, before: str) -> int:
        self.calls.add(f"{kind} {name} {self.values[before]}")
        return result(name, self.values[before])

    def add(self, name: str, kind: str, before: str) -> None:
        self.steps.append(self.step(name, kind, name, before))
        self.values[name] = self.expect(kind, name, before)

    def arguments(self, ledger: Path) -> dict[str, Any]:
        items = {kind: [f"{kind}{i}" for i in range(12)] for kind in ("look", "put")}
        return {"ledger": str(ledger), "n": self.values["input"], **items}

    def verify(self, run: Run, ledger: Path) -> None:
        """The right output, each call made with the right input, and no write twice."""
        assert run.outcome and run.outcome.data == self.expected, f"wrong result: {run}"
        made = Counter(entries(ledger))
        assert set(made) == self.calls, f"missing or wrong calls in {run.id}: {set(made) ^ self.calls}"
        twice = [call for call, times in made.items() if call.startswith("put") and times > 1]
        assert not twice, f"repeated writes in {run.id}: {twice}"


def entries(ledger: Path) -> list[str]:
    return ledger.read_text().splitlines() if ledger.exists() else []


def machine(home: Path, cases: list[Case], **config: str) -> Runtime:
    """A runtime whose flows and state are in a folder of its own."""
    (flows := home / "flows").mkdir(parents=True, exist_ok=True)
    for case in cases:
        (flows / f"{case.shape}.yaml").write_text(json.dumps(case.flow))
    return Runtime([look, put], config={"state": home / "state", "package": {"cases": {"flows": flows}}, **config})


async def settle(runs: Runs, run: Run) -> None:
    """Answer for each cut-off write as a person would: skip it if the ledger has it, else retry it."""
    for step in run.steps:
        if step.question:
            job = Job(**step.question["arguments"])
            if f"put {job.name} {job.n}" in entries(Path(job.ledger)):
                await runs.resume(run.id, step.key, action="skip", output={"n": result(job.name, job.n)}, by="skip")
            else:
                await runs.resume(run.id, step.key, action="retry", by="retry")
