"""A folder with two skills, on which tests open runtimes and start workers."""

import asyncio
import json
import subprocess
import sys
import time

import pytest
from agent_skills_flows import Runs
from agent_skills_runtime import Runtime

SKILLS = '''
import asyncio, os, signal, time
from pathlib import Path
from agent_skills_core import Effect, ErrorKind, File, Input, Output, SkillError, skill

class Job(Input):
    at: str
    text: str
    gate: str = ""
    die: bool = False
    fail: str = ""
    size: int = 0
    file: File | None = None

class Done(Output):
    text: str
    file: File
    got: int

async def act(job):
    with open(Path(job.at, "log"), "a") as log:
        log.write(job.text + "\\n")
    if job.die and os.environ.get("MORTAL"):
        os.kill(os.getpid(), signal.SIGKILL)
    while job.gate and not Path(job.at, job.gate).exists():
        await asyncio.sleep(0.01)
    if job.fail:
        raise SkillError(job.fail, "no")
    return Done(text=job.text, file=File("f", b"x" * job.size), got=job.file.size if job.file else 0)

@skill(effect=Effect.WRITE)
async def put(job: Job) -> Done:
    """Write."""
    return await act(job)

@skill(effect=Effect.READ)
async def look(job: Job) -> Done:
    """Read."""
    return await act(job)
'''
WORKER = """
import asyncio
from agent_skills_flows import Runs
from agent_skills_runtime import Runtime

async def main():
    async with Runtime.from_file("skills.toml") as runtime:
        await Runs.of(runtime).start()
        await asyncio.Future()

asyncio.run(main())
"""


class World:
    """The skills write one log, which stands for the outside world. Each machine has a folder of its own."""

    def __init__(self, folder):
        self.folder, self.flows, self.config = folder, {}, ""
        self.runtimes, self.processes = [], []

    def job(self, text, **more):
        return {"at": str(self.folder), "text": text, **more}

    def step(self, id, skill="put", job=None, **more):
        return {"id": id, "skill": skill, "input": self.job(**{"text": id, **(job or {})}), **more}

    def flow(self, name, *steps, **more):
        self.flows[name] = {"name": name, "description": "A flow.", "input": {"type": "object"}, "steps": steps, **more}

    @property
    def log(self):
        return (self.folder / "log").read_text().split() if (self.folder / "log").exists() else []

    def open_gate(self, name="gate"):
        (self.folder / name).touch()

    def machine(self, name):
        home = self.folder / name
        (home / "flows").mkdir(parents=True, exist_ok=True)
        (home / "acts.py").write_text(SKILLS)
        for flow in self.flows.values():
            (home / "flows" / f"{flow['name']}.yaml").write_text(json.dumps(flow))
        flows = '[package.flows]\nflows = "flows"\n' if self.flows else ""
        (home / "skills.toml").write_text(f'{self.config}\n[package.acts]\npath = "acts.py"\n{flows}')
        return home

    def open(self, machine="here"):
        self.runtimes.append(runtime := Runtime.from_file(self.machine(machine) / "skills.toml"))
        return runtime, Runs.of(runtime)

    def worker(self, machine="here", mortal=""):
        command = [sys.executable, "-c", f"import os; os.environ['MORTAL'] = {mortal!r}\n{WORKER}"]
        self.processes.append(subprocess.Popen(command, cwd=self.machine(machine)))
        return self.processes[-1]

    async def until(self, condition):
        limit = time.monotonic() + 90
        while not condition():
            assert time.monotonic() < limit
            await asyncio.sleep(0.02)


@pytest.fixture
async def world(tmp_path):
    yield (world := World(tmp_path))
    for process in world.processes:
        process.kill()
        process.wait()
    await asyncio.gather(*(runtime.aclose() for runtime in world.runtimes))
