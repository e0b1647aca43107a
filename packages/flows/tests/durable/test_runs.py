"""Durable runs on SQLite, in one process."""

import asyncio
import sqlite3
from contextlib import closing

import pytest
from agent_skills_core import File, SkillError


async def refused(awaitable):
    with pytest.raises(SkillError) as caught:
        await awaitable
    return f"{caught.value.kind.value}: {caught.value}"


async def test_a_run_id_is_run_once_for_each_caller(world):
    schema = {"type": "object", "properties": {"x": {"type": "integer"}}}
    skipped = world.step("never", when='$.a.text == "other"')
    world.flow("f", world.step("a"), skipped, input=schema, output={"text": "{{ $.a.text }}"})
    runtime, runs = world.open()
    seen = []
    calls = [runtime.call("f", {}, idempotency_key="k", on_progress=seen.append) for _ in range(3)]
    assert await asyncio.gather(*calls) == [{"text": "a"}] * 3
    assert (world.log, len(seen)) == (["a"], 1)
    assert (await runtime.run("f", {}, idempotency_key="k")).cached
    assert [(s["key"], s["status"]) for s in (await runs.get("k")).to_json()["steps"]] == [
        ("a", "succeeded"),
        ("never", "skipped"),
    ]
    assert "other arguments" in await refused(runtime.call("f", {"x": 1}, idempotency_key="k"))
    assert "the skill f" in await refused(runs.submit("put", world.job("x"), run_id="k"))
    await runtime.call("f", {}, idempotency_key="k", caller="other")
    assert world.log == ["a", "a"]
    assert "Name the caller" in await refused(runs.get("k"))
    assert [run.caller for run in await runs.list(status="succeeded")] == ["other", ""]
    assert (await runs.prune(3600), await runs.prune(0, "other"), await runs.prune(0)) == (0, 1, 1)


async def test_bad_requests_store_nothing(world):
    runtime, runs = world.open()
    for request in (
        runs.submit("put", {}),
        runs.submit("put", world.job("a"), run_id="a\n"),
        runs.list(status="done"),
        runs.list(limit=-1),
        runs.prune(float("nan")),
    ):
        assert (await refused(request)).startswith("invalid_input")
    for request in (runs.get("k"), runs.get("\0"), runs.submit("put", world.job("a"), may_call=lambda info: False)):
        assert (await refused(request)).startswith("not_found")
    assert not (runtime.config.state / "runs.db").exists()


async def test_an_approval_outlasts_a_restart_an_edit_and_the_expiry_of_files(world, monkeypatch):
    mail = world.step("mail", job={"file": "{{ $.big.file }}"}, approval=True)
    world.flow("f", world.step("big", "look", {"size": 2 << 20}), mail, output={"got": "{{ $.mail.got }}"})
    runtime, runs = world.open()
    assert "approval_required" in await refused(runtime.call("f", {}, idempotency_key="k"))
    await runtime.aclose()

    world.flow("f", world.step("edited"), version="2.0.0")
    runtime, runs = world.open()
    with monkeypatch.context() as patch:
        patch.setattr("agent_skills_core.filestore.time", type("Later", (), {"time": lambda: 4e9}))
        question = (await runs.get("k")).steps[-1].question
        assert question["arguments"]["text"] == "mail"
        assert await runs.prune(0) == 0
        assert "other arguments" in await refused(runs.approve("k", digest="stale"))
        assert "mail waits for approval" in await refused(runs.resume("k"))
        await runs.approve("k", digest=question["digest"], by="ada")
        run = await runs.wait("k")
    assert (run.outcome.data, run.steps[-1].by, world.log) == ({"got": 2 << 20}, "ada", ["big", "mail"])
    assert "has ended" in await refused(runs.approve("k"))


async def test_branches_go_on_beside_a_question_and_a_refusal_undoes(world):
    undo = {"skill": "put", "input": world.job("undone")}
    asks = [world.step(id, approval=True) for id in ("yes", "no", "moot")]
    world.flow("f", world.step("slow", job={"gate": "gate"}, undo=undo), *asks)
    runtime, runs = world.open()
    await runs.submit("f", {}, run_id="k")
    waiting = asyncio.create_task(runs.wait("k"))
    async for run in runs.watch("k"):
        if sum(bool(step.question) for step in run.steps) == 3 and world.log:
            break
    assert "Name one" in await refused(runs.approve("k"))
    await runs.approve("k", "yes")
    await world.until(lambda: "yes" in world.log)
    await runs.approve("k", "no", approved=False)
    world.open_gate()
    assert (await waiting).status == "failed"
    assert world.log == ["slow", "yes", "undone"]
    assert "approval was refused" in await refused(runtime.call("f", {}, idempotency_key="k"))


async def test_a_nested_flow_joins_the_run_and_the_config_can_ask(world):
    world.config = "[skill.outer]\napproval = true"
    world.flow("inner", world.step("a"), world.step("b", after=["a"], approval=True), output={"t": "{{ $.b.text }}"})
    world.flow("outer", {"id": "in", "skill": "inner"}, output={"t": "{{ $.in.t }}"})
    _, runs = world.open()
    await runs.submit("outer", {}, run_id="k")
    for key in ("(flow)", "in/b"):
        assert [step.key for step in (await runs.wait("k")).steps if step.question] == [key]
        await runs.approve("k")
    assert (await runs.wait("k")).outcome.data == {"t": "b"}
    assert (world.log, len(await runs.list())) == (["a", "b"], 1)


async def test_a_write_cut_off_by_shutdown_waits_for_a_person(world):
    world.flow("f", world.step("a", job={"gate": "gate"}))
    runtime, runs = world.open()
    call = asyncio.create_task(refused(runtime.call("f", {}, idempotency_key="k")))
    await world.until(lambda: world.log)
    await runs.drain(0)
    assert "can be resumed" in await call
    runtime, runs = world.open()
    assert "a was cut off" in await refused(runtime.call("f", {}, idempotency_key="k"))
    for bad in ({"action": "again"}, {"output": {}}, {"action": "skip", "output": object()}):
        assert "invalid_input" in await refused(runs.resume("k", **bad))
    world.open_gate()
    await runs.resume("k", action="retry")
    assert ((await runs.wait("k")).status, world.log) == ("succeeded", ["a", "a"])


@pytest.mark.parametrize(("stop", "status"), [("cancel", "cancelled"), ("leave", "succeeded")])
async def test_stopping_lets_a_write_end_and_starts_no_more(world, stop, status):
    world.flow("f", world.step("a", job={"gate": "gate"}), world.step("b", after=["a"]))
    runtime, runs = world.open()
    call = asyncio.create_task(runtime.run("f", {}, idempotency_key="k"))
    await world.until(lambda: world.log)
    await runs.cancel("k") if stop == "cancel" else call.cancel()
    world.open_gate()
    await asyncio.wait([call])
    await runtime.aclose()
    _, runs = world.open()
    assert ([step.status for step in (await runs.get("k")).steps], world.log) == (["succeeded"], ["a"])
    assert (await runs.wait("k")).status == status


async def test_a_queued_call_keeps_files_keys_and_limits(world):
    world.config = '[skill.look]\nrate_limit = "1/second"\ntimeout = 1'
    runtime, runs = world.open()
    job = world.job("a", file=File("big", b"x" * (2 << 20)))
    await runtime.call("put", job, idempotency_key="k")
    await runs.submit("put", job, run_id="k")
    assert ((await runs.wait("k")).outcome.data["got"], world.log) == (2 << 20, ["a"])
    await runtime.call("look", world.job("b"))
    assert (await runs.wait((await runs.submit("look", world.job("c"))).id)).status == "succeeded"
    crashed = await runs.wait((await runs.submit("put", world.job("d", fail="crashed"))).id)
    assert crashed.steps[0].question["kind"] == "cut_off"
    assert (await runs.cancel(crashed.id)).steps[0].error.kind == "crashed"


async def test_a_run_stays_queued_until_a_worker_has_its_skills(world):
    world.flow("f", world.step("a"))
    _, runs = world.open()
    await runs.submit("f", {}, run_id="k")
    world.config = 'enable = ["put", "look"]'
    runtime, runs = world.open()
    assert "needs f@" in await refused(runs.wait("k"))
    await runs.start()
    assert (await runs.wait((await runs.submit("put", world.job("b"))).id)).status == "succeeded"
    assert (await runs.get("k")).status == "queued"
    world.config = ""
    world.machine("here")
    await runtime.reload()
    assert [run.status async for run in runs.watch("k")][-1] == "succeeded"


async def test_a_newer_format_is_refused(world):
    runtime, runs = world.open()
    await runs.submit("put", world.job("a"))
    with closing(sqlite3.connect(runtime.config.state / "runs.db")) as db, db:
        db.execute("UPDATE skill_run_format SET format = 2")
    assert "format 2" in await refused(world.open()[1].list())


async def test_an_answer_about_one_attempt_does_not_retry_the_next(world):
    world.flow("f", world.step("a", job={"gate": "gate"}))
    runtime, runs = world.open()
    call = asyncio.create_task(refused(runtime.call("f", {}, idempotency_key="k")))
    await world.until(lambda: world.log)
    await runs.drain(0)
    await call
    _, runs = world.open()
    first = (await runs.wait("k")).steps[0].question["digest"]
    await runs.resume("k", digest=first)
    call = asyncio.create_task(runs.wait("k"))
    await world.until(lambda: len(world.log) == 2)
    await runs.drain(0)
    await asyncio.gather(call, return_exceptions=True)
    _, runs = world.open()
    second = (await runs.wait("k")).steps[0].question["digest"]
    assert "another attempt" in await refused(runs.resume("k", digest=first))
    await runs.resume("k", action="skip", digest=second)
    assert ((await runs.wait("k")).status, world.log) == ("succeeded", ["a", "a"])
