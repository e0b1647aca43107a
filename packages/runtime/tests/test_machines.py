"""Runtimes that share a PostgreSQL and no folder."""

import asyncio
import json
import os
import subprocess
import sys
import time
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack
from pathlib import Path

import psycopg
import pytest
from agent_skills_core import Effect, File, Input, Output, skill
from agent_skills_runtime import Runtime
from agent_skills_runtime.state import database, postgres

SAMPLE = {"path": str(Path(__file__).parent / "sample" / "skills.py")}
CHILD = """
import json, sys
from agent_skills_runtime import BlockingRuntime
with BlockingRuntime([], config=json.loads(sys.argv[1])) as runtime:
    print(runtime.run("append", {"text": "out"}, idempotency_key="k", timeout=120).call_id, flush=True)
    runtime.run("hang", {"text": "."}, idempotency_key="k", timeout=120)
"""
BIG = {"file": {"name": "é.txt", "text": "abc"}, "times": 900_000}


class Nothing(Input):
    pass


class Seen(Output):
    text: str


@pytest.fixture
async def machine(tmp_path, monkeypatch):
    monkeypatch.setattr(postgres, "RESTART_GRACE", 0.0)
    async with AsyncExitStack() as stack:

        async def start(url, skills=(), isolation="none", **config):
            config |= {"database": url, "state": os.urandom(4).hex(), "package": {"sample": SAMPLE}}
            return await stack.enter_async_context(Runtime(skills, config=config, isolation=isolation))

        yield start


async def test_processes_write_once_and_a_dead_ones_write_stays_unknown(postgres_url, machine, until, tmp_path):
    configs = [json.dumps({"database": postgres_url, "state": s, "package": {"sample": SAMPLE}}) for s in "ab"]
    children = [subprocess.Popen([sys.executable, "-c", CHILD, c], stdout=subprocess.PIPE, text=True) for c in configs]
    here = await machine(postgres_url)
    try:
        ids = {child.stdout.readline().strip() for child in children}
        await until((tmp_path / "started").exists)
        waiting = await here.run("hang", {"text": "."}, idempotency_key="k", timeout=0.5)
        assert "cut off" not in waiting.error.message
    finally:
        for child in children:
            child.kill()
            child.communicate()
    assert ids == {(await here.run("append", {"text": "out"}, idempotency_key="k")).call_id}
    error = (await here.run("hang", {"text": "."}, idempotency_key="k")).error
    assert (error.kind, error.applied, "cut off" in error.message) == ("conflict", None, True)
    assert (tmp_path / "out").read_text() == "x"


async def test_runtimes_that_start_at_once_agree(postgres_url, machine):
    notes = [(await machine(postgres_url)).notes for _ in range(5)]
    assert len(set(await asyncio.gather(*(each.secret("s") for each in notes)))) == 1
    await notes[0].add("approval", "yes", 60)
    assert (await asyncio.gather(*(each.take("approval") for each in notes))).count("yes") == 1


async def test_files_follow_their_refs_into_a_worker(postgres_url, machine):
    one, two, three = [await machine(postgres_url, isolation=how) for how in ("none", "process", "none")]
    made = await one.call("repeat", BIG, idempotency_key="k")
    doubled = (await two.call("repeat", {"file": made["file"], "times": 2}))["file"]
    file = await one.files.fetch(doubled["ref"], "")
    assert (file.name, file.read_bytes()) == ("é.txt", b"abc" * 1_800_000)
    assert await three.call("repeat", BIG, idempotency_key="k") == made
    assert three.files.open_ref(made["file"]["ref"], "").size == 2_700_000
    stranger = await three.run("repeat", {"file": made["file"], "times": 1}, caller="bob")
    assert stranger.error.kind == "invalid_input"


async def test_a_hold_outlasts_the_expiry_everywhere(postgres_url, machine, monkeypatch):
    one, two = await machine(postgres_url), await machine(postgres_url)
    held, loose = [(await one.call("repeat", BIG))["file"] for _ in range(2)]
    assert [await two.files.hold(held["ref"], caller, "run") for caller in ("", "", "bob")] == [True, True, False]
    later = time.time() + 3 * 86400
    monkeypatch.setattr(time, "time", lambda: later)
    await one.call("repeat", BIG)
    with psycopg.connect(postgres_url) as db:
        assert db.execute("SELECT count(*) FROM skill_state.files").fetchone() == (2,)
    assert (await two.call("repeat", {"file": held, "times": 1}))["file"]["size"] == held["size"]
    await one.files.release("run")
    for ref in (held["ref"], loose["ref"], "nonsense"):
        assert not await two.files.hold(ref, "", "other")
        with pytest.raises(ValueError, match="expired"):
            await two.files.fetch(ref, "")


async def test_a_skills_rate_limit_counts_every_machine(postgres_url, machine):
    runtimes = [await machine(postgres_url, skill={"append": {"rate_limit": "3/hour"}}) for _ in range(3)]
    assert (await runtimes[0].run("append", {"wrong": 1})).error.kind == "invalid_input"
    await runtimes[0].notes.get("the turn is given back by now")
    outcomes = await asyncio.gather(*(each.run("append", {"text": "out"}) for each in runtimes * 3))
    assert Path("out").read_text() == "xxx"
    assert [o.error.kind for o in outcomes if o.error] == ["rate_limited"] * 6


async def test_a_crash_of_postgres_loses_nothing(own_postgres, machine, monkeypatch, until):
    runs, go = [], asyncio.Event()

    @skill(effect=Effect.WRITE)
    async def slow(_: Nothing) -> Seen:
        runs.append(1)
        await go.wait()
        return Seen(text="done")

    monkeypatch.setattr(postgres, "RESTART_GRACE", 60.0)
    monkeypatch.setattr(postgres, "HEARTBEAT", 0.05)
    one, two = [await machine(own_postgres.url(), [slow], skill={"append": {"rate_limit": "9/hour"}}) for _ in range(2)]
    early = (await one.call("repeat", BIG))["file"]
    first = asyncio.create_task(one.run(slow, Nothing(), idempotency_key="k"))
    await until(lambda: runs)
    own_postgres.stop("immediate")
    with monkeypatch.context() as patch:
        patch.setattr(database, "PATIENCE", 0)
        go.set()
        assert (await first).data == {"text": "done"}
        late = (await one.call("repeat", BIG))["file"]
        for name, arguments, key in [
            ("slow", {}, "k"),
            ("append", {"text": "out"}, None),
            ("repeat", {"file": early, "times": 1}, None),
        ]:
            assert (await two.run(name, arguments, idempotency_key=key)).error.kind == "unavailable"
    own_postgres.start()
    repeat = await two.run("slow", {}, idempotency_key="k")
    assert (repeat.data, repeat.cached, runs) == ({"text": "done"}, True, [1])
    await one.notes.get("all that was owed is written by now")
    assert [(await two.files.fetch(file["ref"], "")).size for file in (early, late)] == [2_700_000] * 2


async def test_a_newer_format_is_refused(postgres_url, machine):
    await (await machine(postgres_url)).notes.get("a")
    with psycopg.connect(postgres_url) as db:
        db.execute("UPDATE skill_state.format SET format = 99")
    outcome = await (await machine(postgres_url)).run("append", {"text": "out"}, idempotency_key="k")
    assert "Upgrade the runtime" in outcome.error.message
    assert not Path("out").exists()


@pytest.mark.parametrize("url", ["postgres:hunter2@{}/postgres", "postgres:hunter2@[{}", "{}/x?password=hunter2%00"])
async def test_no_error_shows_the_password(postgres_server, machine, caplog, url):
    runtime = await machine("postgresql://" + url.format(f"127.0.0.1:{postgres_server.port}"))
    error = (await runtime.run("append", {"text": "out"}, idempotency_key="k")).error
    assert "the state database failed" in error.message
    assert error.__cause__.__context__ is None
    assert "hunter2" not in f"{error.message} {await runtime.diagnose()} {runtime.config!r} {caplog.text}"


async def test_a_worker_is_not_given_the_url(postgres_url, machine, monkeypatch):
    import psutil

    monkeypatch.setenv("DATABASE_URL", postgres_url)
    before = set(psutil.Process().children())
    runtime = await machine({"env": "DATABASE_URL"}, isolation="process")
    await runtime.call("append", {"text": "out"}, idempotency_key="k")
    workers = [child for child in set(psutil.Process().children()) - before if "reaper.py" not in str(child.cmdline())]
    given = [(worker.cmdline(), worker.environ()) for worker in workers]
    assert given
    assert "test-password" not in str(given)


async def test_a_streams_file_is_shared_before_its_item_arrives(postgres_url, machine):
    class Part(Output):
        file: File

    @skill(effect=Effect.READ)
    async def parts(_: Nothing) -> AsyncIterator[Part]:
        yield Part(file=File("a", b"a" * 2_000_000))

    one, two = await machine(postgres_url, [parts]), await machine(postgres_url)
    assert [(await two.files.fetch(item["file"]["ref"], "")).size async for item in one.stream("parts")] == [2_000_000]


async def test_holds_work_without_a_database_too(machine, monkeypatch):
    files = (await machine(None)).files
    ref = files.keep(File("a", b"abc"), "")
    await files.hold_all({"as text": json.dumps({"ref": ref})}, "", "run")
    assert not await files.hold(ref, "bob", "run")
    later = time.time() + 3 * 86400
    monkeypatch.setattr(time, "time", lambda: later)
    files.keep(File("b", b"sweeps"), "")
    assert (await files.fetch(ref, "")).read_bytes() == b"abc"
    await files.release("run")
    with pytest.raises(ValueError, match="expired"):
        await files.fetch(ref, "")
