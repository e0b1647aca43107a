"""What keeps runs within their limits, and their writes single."""

import asyncio
import traceback

import pytest
from agent_skills_core import SkillError
from agent_skills_flows.durable import store
from agent_skills_flows.durable.database import Database


async def test_a_stand_in_must_fit_the_skill(world):
    _, runs = world.open()
    await runs.submit("put", world.job("a", fail="crashed"), run_id="k")
    await runs.wait("k")
    for bad in ({"text": 5}, ["a"]):
        with pytest.raises(SkillError, match="does not fit put"):
            await runs.resume("k", action="skip", output=bad)
    await runs.resume("k", action="skip", output={"text": "a"})
    assert (await runs.wait("k")).outcome.data == {"text": "a"}


async def test_a_full_queue_refuses_only_that_callers_new_runs(world, monkeypatch):
    monkeypatch.setattr(store, "MOST_QUEUED", 1)
    _, runs = world.open()
    for caller in ("", "", "other"):
        await runs.submit("put", world.job("a"), run_id="k", caller=caller)
    with pytest.raises(SkillError, match="runs queued"):
        await runs.submit("put", world.job("b"))
    assert len(await runs.list()) == 2
    await runs.cancel("k", "")
    assert (await runs.submit("put", world.job("b"))).status == "queued"


async def test_errors_hide_the_password(tmp_path):
    database = Database(tmp_path, "postgresql://me:" + "hunter2@127.0.0.1/db?sslmode=hunter2")
    with pytest.raises(SkillError, match=r"\*\*\*") as caught:
        await database.query("SELECT 1")
    await database.aclose()
    assert "hunter2" not in "".join(traceback.format_exception(caught.value))


async def test_a_worker_wrongly_given_up_doubles_no_write(world):
    world.flow("f", world.step("a", job={"gate": "gate"}), world.step("b", after=["a"]))
    (first, _), (_, runs) = world.open(), world.open()
    call = asyncio.create_task(first.run("f", {}, idempotency_key="k"))
    await world.until(lambda: world.log)
    await runs.driver.store.requeue("id = ?", "k")
    assert (await runs.wait("k")).status == "waiting"
    world.open_gate()
    await call
    assert ((await runs.wait("k")).status, world.log) == ("succeeded", ["a", "b"])


async def test_limits_hold_across_workers(postgres_url, world):
    world.config = f'database = "{postgres_url}"\n[skill.put]\nconcurrency = 2\n[skill.look]\nrate_limit = "2/hour"'
    workers = [world.open(name)[1] for name in ("one", "two")]
    for number in range(4):
        await workers[0].submit("put", world.job("put", gate="gate"), run_id=str(number))
        await workers[1].submit("look", world.job("look"))
    for runs in workers:
        await runs.start()
    await world.until(lambda: min(map(world.log.count, ("put", "look"))) >= 2)
    await asyncio.sleep(1.5)
    assert sorted(world.log) == ["look", "look", "put", "put"]
    world.open_gate()
    assert [(await runs.wait(str(number))).status for number in range(4)] == ["succeeded"] * 4
