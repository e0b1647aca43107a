import asyncio
import json
import os
import random
import sqlite3
import subprocess
import sys
import time
from contextlib import closing, contextmanager
from pathlib import Path

import pytest
from agent_skills_core import Effect, ErrorKind, SkillError
from agent_skills_runtime import Runtime

CONFIG = {"package": {"sample": {"path": str(Path(__file__).parent / "sample" / "skills.py")}}}
CHILD = """
import json, sys
from agent_skills_runtime import BlockingRuntime
with BlockingRuntime([], config=json.loads(sys.argv[1])) as runtime:
    print(runtime.run(sys.argv[2], {"text": sys.argv[3]}, idempotency_key="k", timeout=120).call_id)
"""


@contextmanager
def child(name, text):
    with subprocess.Popen([sys.executable, "-c", CHILD, json.dumps(CONFIG), name, text], stdout=subprocess.PIPE) as p:
        try:
            yield p
        finally:
            p.kill()


async def test_a_key_returns_the_first_outcome_even_after_a_restart(scripted):
    first = await scripted(effect=Effect.WRITE)
    outcomes = await asyncio.gather(*(first.run({"text": "a"}, idempotency_key="k") for _ in range(5)))
    await first.runtime.aclose()
    second = await scripted(effect=Effect.WRITE)
    repeat = await second.run({"file": None, "text": "a"}, idempotency_key="k")
    assert {outcome.call_id for outcome in outcomes} == {repeat.call_id}
    assert (repeat.data, repeat.cached, first.runs, second.runs) == ({"text": "a"}, True, ["a"], [])
    assert (await second.run({"text": "b"}, idempotency_key="k")).error.kind == "conflict"
    assert (await second.run({"text": "b"}, idempotency_key="k", caller="bob")).data == {"text": "b"}


async def test_racing_processes_write_once(tmp_path):
    with child("append", "out") as one, child("append", "out") as two:
        assert one.communicate()[0] == two.communicate()[0] != b""
    assert (tmp_path / "out").read_text() == "x"


async def test_a_write_whose_process_was_killed_stays_unknown(tmp_path, until):
    async with Runtime([], config=CONFIG) as runtime:
        with child("hang", "."):
            await until(lambda: (tmp_path / "started").exists() and (tmp_path / "started").read_text())
            waiting = await runtime.run("hang", {"text": "."}, idempotency_key="k", timeout=1)
            assert waiting.status == "error"
        error = (await runtime.run("hang", {"text": "."}, idempotency_key="k")).error
    assert (error.kind, error.applied, "cut off" in error.message) == ("conflict", None, True)
    assert (tmp_path / "started").read_text() == "x"


@pytest.mark.parametrize(("applied", "runs"), [(False, 2), (None, 1), (True, 1)])
async def test_only_a_failure_that_applied_nothing_frees_the_key(scripted, applied, runs):
    work = await scripted(SkillError("rejected", "no", applied=applied), effect=Effect.WRITE)
    await work.run(idempotency_key="k")
    assert (await work.run(idempotency_key="k")).status == ("success" if runs == 2 else "error")
    assert len(work.runs) == runs


@pytest.mark.parametrize("keyed", [True, False])
@pytest.mark.parametrize("seed", range(15))
async def test_a_write_never_runs_twice_under_any_failure_sequence(scripted, seed, keyed):
    rng, effects = random.Random(seed), []

    async def step():
        kind = rng.choice([ErrorKind.UNAVAILABLE, ErrorKind.TIMEOUT, ErrorKind.RATE_LIMITED, rng.choice([*ErrorKind])])
        if rng.random() < 0.6:
            raise SkillError(kind, "before the effect", applied=False)
        effects.append(work.runs[-1])
        ending = rng.choice([SkillError(kind, "after"), OSError(), "hang", "cancel", None])
        if isinstance(ending, Exception):
            raise ending
        if ending == "cancel":
            asyncio.current_task().cancel()
        if ending:
            await asyncio.Event().wait()

    for turn in range(3):
        work = await scripted(*[step] * 99, effect=Effect.WRITE, timeout=0.02, retries=4, breaker_failures=0)
        names = [str(n % 3) if keyed else f"{turn}.{n}" for n in range(6)]
        calls = [work.run({"text": name}, idempotency_key=name if keyed else None, timeout=30) for name in names]
        await asyncio.gather(*calls, return_exceptions=True)
        await work.runtime.aclose()
    assert effects
    assert len(effects) == len(set(effects))


async def test_a_success_is_kept_for_seven_days_and_an_unknown_for_good(scripted, monkeypatch):
    work, now = await scripted(None, OSError(), effect=Effect.WRITE), time.time()
    for days, runs in [(0, "ab"), (6.9, "ab"), (7.1, "aba")]:
        monkeypatch.setattr(time, "time", lambda days=days: now + days * 86400)
        for key in "ab":
            await work.run({"text": key}, idempotency_key=key)
        assert work.runs == list(runs)


async def test_a_failure_after_a_replay_does_not_claim_that_nothing_happened(scripted):
    def broken(next_handler):
        async def handle(call):
            await next_handler(call)
            raise OSError

        return handle

    work = await scripted(effect=Effect.WRITE, host={"middleware": [broken]})
    assert [(await work.run(idempotency_key="k")).error.applied for _ in range(2)] == [None, None]


@pytest.mark.parametrize("key", ["", "k" * 256, 5])
async def test_a_bad_key_is_refused(scripted, key):
    assert (await (await scripted()).run(idempotency_key=key)).error.kind == "invalid_input"


@pytest.mark.parametrize("damage", ["garbage", "newer"])
async def test_nothing_runs_when_the_key_cannot_be_recorded(scripted, damage):
    Path(".skills").mkdir()
    if damage == "garbage":
        Path(".skills/state.db").write_text("not a database" * 99)
    else:
        with closing(sqlite3.connect(".skills/state.db")) as db:
            db.execute("PRAGMA user_version = 99")
    work = await scripted(effect=Effect.WRITE)
    assert ((await work.run(idempotency_key="k")).error.kind, work.runs) == ("unavailable", [])
    assert [problem.package for problem in await work.runtime.diagnose()] == ["state"]


@pytest.mark.skipif(os.name != "posix", reason="needs file modes")
async def test_stored_results_are_private_in_an_open_folder(scripted):
    Path(".skills").mkdir(0o755)
    await (await scripted()).run(idempotency_key="k")
    assert {file.stat().st_mode & 0o077 for file in Path(".skills").glob("state.db*")} == {0}


FRAGILE = """
import os, pydantic
from agent_skills_core import Effect, Input, Output, skill
class Ask(Input):
    @pydantic.model_validator(mode="after")
    def die_once(self):
        if os.path.exists("die"):
            os.remove("die")
            os._exit(1)
        return self
class Done(Output): ...
@skill(effect=Effect.WRITE)
async def put(ask: Ask) -> Done:
    return Done()
"""


@pytest.mark.parametrize(("retries", "key", "applied"), [(2, "used", "cached"), (0, "used", None), (0, "new", False)])
async def test_a_worker_that_dies_in_validation_never_denies_an_earlier_write(tmp_path, retries, key, applied):
    (tmp_path / "fragile.py").write_text(FRAGILE)
    package = {"path": str(tmp_path / "fragile.py"), "isolation": "process"}
    async with Runtime([], config={"package": {"fragile": package}, "skill": {"put": {"retries": retries}}}) as runtime:
        await runtime.call("put", idempotency_key="used")
        (tmp_path / "die").touch()
        outcome = await runtime.run("put", idempotency_key=key)
    assert ("cached" if outcome.cached else outcome.error.applied) == applied
