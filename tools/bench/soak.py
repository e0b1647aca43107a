"""`soak.py [SECONDS]`: paced, mixed load on a real `skctl serve`, with worker kills, swaps and ill-behaved clients."""

import asyncio
import itertools
import json
import os
import random
import secrets
import signal
import statistics
import sys
import tempfile
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path
from subprocess import PIPE
from typing import Any

import httpx
import psutil
from _measure import show

CALLERS, PAUSE, FAULT_EVERY, HUNG, MB_ALLOWED = 6, 0.15, 4, 45, 5
TOKEN, REVISION = secrets.token_hex(32), "2026-07-28"
SKILLS = """
import asyncio, os
from collections.abc import AsyncIterator
from agent_skills_core import Effect, Input, Output, skill
class Job(Input):
    name: str
class Done(Output):
    name: str
@skill(effect=Effect.READ)
async def look(job: Job) -> Done:
    await asyncio.sleep(0.02)
    return Done(name=job.name)
@skill(effect=Effect.WRITE)
async def put(job: Job) -> Done:
    await asyncio.sleep(0.02)
    with open("ledger", "a") as ledger:
        ledger.write(job.name + "\\n")
    await asyncio.sleep(0.02)
    return Done(name=job.name)
@skill(effect=Effect.READ)
async def spell(job: Job) -> AsyncIterator[Done]:
    for letter in job.name:
        await asyncio.sleep(0.005)
        yield Done(name=letter)
class Worker(Output):
    pid: int
    edition: int
@skill(effect=Effect.READ)
async def worker(job: Job) -> Worker:
    return Worker(pid=os.getpid(), edition=EDITION)
"""
FLOW = """
name: twice
input: {type: object, properties: {name: {type: string}}, required: [name]}
steps:
  - {id: a, skill: put, input: {name: "{{ $.input.name }}"}}
  - {id: b, skill: look, input: {name: "{{ $.a.name }}"}}
  - {id: c, skill: put, input: {name: "{{ $.b.name }}+"}}
output: {name: "{{ $.b.name }}"}
"""
CONFIG = '[package.soak]\npath = "skills.py"\n[package.flows]\nflows = "twice.yaml"\n'
MALFORMED = (b"", b"{", b"[]", b"null", b'{"name": 1}', b"\xff\xfe", b"[" * 5000, b'{"jsonrpc": "2.0", "id": {}}')
Json = dict[str, Any]


def outcome_of(reply: httpx.Response) -> Json:
    """The outcome in a reply of either protocol, plain or as events."""
    events = [json.loads(line[5:]) for line in reply.text.splitlines() if line.startswith("data:")]
    *items, last = events or [reply.json()]
    if "jsonrpc" in last:
        return {**last["result"]["_meta"]["agent-skills/outcome"], "data": last["result"].get("structuredContent")}
    return {**last, "data": {"items": items}} if items else {**last}


class Soak:
    """The clients, and what they were told."""

    def __init__(self, folder: Path, server: psutil.Process, http: httpx.AsyncClient) -> None:
        self.folder, self.server, self.http = folder, server, http
        self.rng, self.ids, self.slowest = random.Random(0), itertools.count(), 0.0
        self.counts, self.faults = Counter[str](), list[str]()
        self.allowed: dict[str, set[int]] = {}  # How often the ledger may have each write.

    def check(self, holds: object, fault: str) -> None:
        if not holds:
            self.faults.append(fault)
            print(f"FAULT {fault}", flush=True)

    def ledger(self) -> Counter[str]:
        return Counter((self.folder / "ledger").read_text().split())

    def request(self, skill: str, name: str, body: bytes | None = None) -> httpx.Request:
        """A call over either protocol. A write's name is its idempotency key."""
        key = name if skill in ("put", "twice") else None
        message: Json = {"name": name}
        path, headers = f"/v1/skills/{skill}", {"Idempotency-Key": key} if key else {}
        if self.rng.random() < 0.5:
            facts = {"protocolVersion": REVISION, "clientCapabilities": {}}
            meta = {f"io.modelcontextprotocol/{fact}": value for fact, value in facts.items()}
            meta |= {"agent-skills/idempotency-key": key} if key else {}
            params = {"name": skill, "arguments": message, "_meta": meta}
            path, message = "/mcp", {"jsonrpc": "2.0", "id": next(self.ids), "method": "tools/call", "params": params}
            headers = {"MCP-Protocol-Version": REVISION, "Mcp-Method": "tools/call", "Mcp-Name": skill}
        headers |= {"Content-Type": "application/json", "Accept": "application/json"}
        headers["Accept"] += ", text/event-stream" if path == "/mcp" or skill == "spell" else ""
        content = json.dumps(message).encode() if body is None else body
        return self.http.build_request("POST", path, headers=headers, content=content)

    async def call(self, skill: str, name: str) -> Json:
        outcome = outcome_of(await self.http.send(self.request(skill, name)))
        kind = outcome["error"]["kind"] if outcome.get("error") else "success"
        self.counts[f"{skill}: {kind}"] += 1
        expected = ("success", "crashed", "conflict", "unavailable", "circuit_open")
        self.check(kind in expected, f"{skill} {name}: {outcome}")
        if kind == "success" and skill != "worker":
            right = {"items": [{"name": letter} for letter in name]} if skill == "spell" else {"name": name}
            self.check(outcome["data"] == right, f"wrong result for {name}: {outcome}")
        return outcome

    async def hang_up(self, skill: str, name: str) -> None:
        """Send a call, half of one, or no HTTP at all, and leave without the reply."""
        request = self.request(skill, name)
        head = "".join(f"{header}: {value}\r\n" for header, value in request.headers.items())
        whole = f"POST {request.url.path} HTTP/1.1\r\n{head}\r\n".encode() + request.content
        _, writer = await asyncio.open_connection(request.url.host, request.url.port)
        writer.write(self.rng.choice((whole, whole, whole, whole[:-5], whole[:40], b"hello\r\n\r\n")))
        await asyncio.sleep(self.rng.uniform(0, 0.06))
        writer.transport.abort()
        self.counts["hang-ups"] += 1

    async def settle(self, run_id: str) -> Json:
        """Wait for a run, and answer for a cut-off write as a person would: skip it if the ledger has it."""
        while not (run := (await self.http.get(f"/v1/runs/{run_id}")).raise_for_status().json())["outcome"]:
            for question in (step["question"] for step in run["steps"] if step.get("question")):
                done = question["arguments"]["name"] in self.ledger()
                answer = {"action": "skip", "output": question["arguments"]} if done else {"action": "retry"}
                (await self.http.post(f"/v1/runs/{run_id}/resume", json=answer)).raise_for_status()
                self.counts[f"cut-off steps: {answer['action']}"] += 1
            await asyncio.sleep(0.2)
        return dict(run["outcome"])

    async def one(self, skill: str, name: str) -> None:
        if self.rng.random() < 0.1:
            reply = await self.http.send(self.request(skill, f"bad{name}", self.rng.choice(MALFORMED)))
            refused = reply.is_client_error or reply.status_code in (502, 503)  # A worker may die as it validates.
            self.check(refused, f"a malformed request got {reply.status_code}: {reply.text}")
            self.counts["malformed"] += 1
        if self.rng.random() < 0.15:
            await self.hang_up(skill, name)
        outcome = await self.call(skill, name)
        if skill in ("put", "twice"):
            if outcome.get("error") or self.rng.random() < 0.3:
                first, outcome = outcome, await self.call(skill, name)
                self.check(first.get("error") or not outcome.get("error"), f"a repeat of {name} failed: {outcome}")
            if skill == "twice" and outcome.get("error") and outcome["error"]["kind"] == "conflict":
                outcome = await self.settle(outcome["call_id"])
            error = outcome.get("error")
            times = {1} if not error else {0} if error["applied"] is False else {0, 1}
            self.allowed |= dict.fromkeys((name, f"{name}+") if skill == "twice" else (name,), times)

    async def caller(self, until: float) -> None:
        while (start := time.monotonic()) < until:
            skill, name = self.rng.choice(("look", "look", "put", "put", "spell", "twice")), f"n{next(self.ids)}"
            try:
                await asyncio.wait_for(self.one(skill, name), HUNG)
            except (TimeoutError, httpx.HTTPError, KeyError, ValueError) as error:
                self.check(False, f"no proper reply to {skill} {name}: {error!r}")
            self.slowest = max(self.slowest, time.monotonic() - start)
            await asyncio.sleep(self.rng.uniform(0, 2 * PAUSE))

    async def worker(self, edition: int) -> int:
        """The id of the process that serves this edition, once one does."""
        async with asyncio.timeout(HUNG):
            while ((data := (await self.call("worker", "")).get("data")) or {}).get("edition") != edition:
                await asyncio.sleep(0.1)
        return int(data["pid"] if data else 0)

    async def disturb(self, until: float) -> None:
        """Kill the worker, swap the package, or both at once."""
        edition = 0
        while time.monotonic() + FAULT_EVERY < until:
            await asyncio.sleep(FAULT_EVERY)
            pid, fault = await self.worker(edition), self.rng.choice(("kill", "swap", "both"))
            if fault != "kill":
                edition += 1
                (self.folder / "skills.py").write_text(f"{SKILLS}EDITION = {edition}\n")
                self.server.send_signal(signal.SIGHUP)
                self.counts["swaps"] += 1
                await asyncio.sleep(self.rng.uniform(0, 0.3))
            for child in self.server.children(recursive=True) if fault != "swap" else ():
                with suppress(psutil.NoSuchProcess):
                    if child.pid == pid:
                        child.kill()
                        self.counts["kills"] += 1
        await self.worker(edition)

    async def sample(self, until: float) -> list[dict[str, float]]:
        samples = []
        while time.monotonic() < until:
            sizes = {"server MB": self.server.memory_info().rss / 2**20, "descriptors": self.server.num_fds()}
            samples.append(sizes | {"threads": self.server.num_threads(), "processes": len(self.server.children(True))})
            await asyncio.sleep(1)
        return samples

    async def run(self, seconds: float) -> None:
        until = time.monotonic() + seconds
        callers = (self.caller(until) for _ in range(CALLERS))
        samples, _ = await asyncio.gather(self.sample(until), asyncio.gather(self.disturb(until), *callers))
        ledger = self.ledger()
        for name in ledger.keys() | self.allowed.keys():
            self.check(ledger[name] in self.allowed.get(name, ()), f"{name} was written {ledger[name]} times")
        show("Load", dict(sorted(self.counts.items())) | {"writes": ledger.total(), "slowest, s": self.slowest})
        show("CPU", {"% of a core, server and workers": 100 * sum(self.server.cpu_times()[:4]) / seconds})
        for name, slack in {"server MB": MB_ALLOWED, "descriptors": CALLERS, "threads": 4, "processes": 1}.items():
            fifth = len(samples) // 5
            medians = [statistics.median(s[name] for s in samples[i * fifth : (i + 1) * fifth]) for i in range(5)]
            print(f"  {name}, median of each fifth:", *(f"{median:.1f}" for median in medians))
            self.check(medians[-1] <= medians[1] + slack, f"{name} grew")  # The first fifth is the warm-up.


async def main(folder: Path, seconds: float) -> bool:
    files = {"skills.py": f"{SKILLS}EDITION = 0\n", "twice.yaml": FLOW, "skills.toml": CONFIG, "ledger": ""}
    for name, text in files.items():
        (folder / name).write_text(text)
    command, env = (sys.executable, "-m", "skctl", "serve", "--port", "0"), os.environ | {"SKCTL_TOKEN": TOKEN}
    with (folder / "log").open("w") as log:
        server = await asyncio.create_subprocess_exec(*command, cwd=folder, env=env, stdout=PIPE, stderr=log)
    try:
        assert server.stdout
        url, auth = (await server.stdout.readline()).decode().split()[-1], {"Authorization": f"Bearer {TOKEN}"}
        limits = httpx.Limits(keepalive_expiry=2)  # Never reuse a connection just as the server closes it.
        async with httpx.AsyncClient(base_url=url, headers=auth, timeout=None, limits=limits, trust_env=False) as http:
            soak = Soak(folder, psutil.Process(server.pid), http)
            await soak.run(seconds)
    finally:
        server.terminate()
    soak.check(await asyncio.wait_for(server.wait(), HUNG) == 0, "the server did not end cleanly")
    _, found, rest = (folder / "log").read_text().partition("Traceback")
    soak.check(not found, f"the server logged a traceback{rest[:4000]}")
    print(f"  {'MISSED' if soak.faults else 'met   '} no write lost or doubled, no call hung, and nothing grows")
    return not soak.faults


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(not asyncio.run(main(Path(scratch), float(sys.argv[1]) if sys.argv[1:] else 600)))
