"""A worker contains its skills' faults."""

import asyncio
import logging
import resource
import subprocess
import sys
from contextlib import AsyncExitStack
from pathlib import Path

import psutil
import pytest
from agent_skills_core import File
from agent_skills_runtime import ConfigError, Runtime

FAULTS = Path(__file__).parent / "sample" / "faults.py"
SECTION = {"path": str(FAULTS), "isolation": "process", "env": ["COVERAGE_PROCESS_CONFIG"]}


@pytest.fixture
async def start(tmp_path_factory):
    state = tmp_path_factory.getbasetemp() / "fault-state"  # Shared, so that the manifest is made once.
    async with AsyncExitStack() as stack:

        async def make(**section):
            config = {"state": state, "package": {"faults": SECTION | section}}
            return await stack.enter_async_context(Runtime([], config=config))

        yield make


def gone(pid):
    try:
        return psutil.Process(int(pid)).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.mark.parametrize(
    ("name", "act"),
    [("write", "spin"), ("write", "sleep"), ("write", "flood"), ("write", "child"), ("spin_in_thread", "")],
)
async def test_work_that_will_not_stop_is_killed_after_its_deadline(start, tmp_path, until, name, act):
    runtime = await start()
    pid = (await runtime.call("read"))["pid"]
    outcome = await runtime.run(name, {"act": act, "folder": str(tmp_path)}, timeout=0.4)
    assert (outcome.error.kind, outcome.error.applied) == ("timeout", None)
    await until(lambda: gone(pid))
    if act == "child":
        await until(lambda: gone((tmp_path / "child").read_text()))
    assert (await runtime.call("read"))["pid"] != pid


@pytest.mark.parametrize(
    ("order", "says"),
    [
        ({"act": "exit"}, "exited with code 3"),
        ({"act": "segfault"}, "Segmentation"),
        ({"act": "hog"}, "memory"),
        ({"act": "garbage", "data": "not json"}, "protocol"),
        ({"act": "garbage", "data": '{"type":"error","id":1,"error":{"kind":"odd"}}'}, "malformed"),
    ],
)
async def test_a_crashed_write_is_unknown_and_not_repeated(start, order, says):
    runtime = await start(memory="256MB")
    outcome = await runtime.run("write", order)
    assert (outcome.error.kind, outcome.error.applied, outcome.attempts) == ("crashed", None, 1)
    assert says in outcome.error.message
    assert (await runtime.run("read")).status == "success"


async def test_memory_is_polled_where_the_kernel_has_no_cap(start, monkeypatch):
    monkeypatch.delattr(resource, "prlimit")
    runtime = await start(memory="200MB")
    assert "200 MB of memory" in (await runtime.run("write", {"act": "hog"})).error.message


async def test_the_cpu_cap_ends_a_loop_before_its_deadline(start, tmp_path):
    runtime = await start(cpu=1.5)
    assert "s of CPU" in (await runtime.run("write", {"act": "spin", "folder": str(tmp_path)})).error.message


async def test_calls_that_shared_a_dead_worker_are_retried_if_their_effect_allows(start, tmp_path, until):
    runtime = await start()
    names = ["read", "read", "write"]
    orders = [{"act": "wait", "folder": str(tmp_path), "data": n} for n in range(3)]
    bystanders = asyncio.gather(*map(runtime.run, names, orders))
    await until(lambda: len(list(tmp_path.glob("waiting-*"))) == 3)
    culprit = await runtime.run("read", {"act": "exit"})
    (tmp_path / "go").touch()
    first, second, write = await bystanders
    assert (culprit.error.kind, culprit.attempts) == ("crashed", 3)
    assert first.status == second.status == "success"
    assert (write.error.kind, write.attempts) == ("crashed", 1)


async def test_one_death_does_not_open_the_circuit_for_a_crowd(start, tmp_path, until):
    runtime = await start()
    crowd = asyncio.gather(
        *(runtime.run("read", {"act": "wait", "folder": str(tmp_path), "data": n}) for n in range(20))
    )
    await until(lambda: len(list(tmp_path.glob("waiting-*"))) == 20)
    await runtime.run("write", {"act": "exit"})
    (tmp_path / "go").touch()
    assert {outcome.status for outcome in await crowd} == {"success"}


async def test_a_stuck_thread_does_not_cut_off_a_write_beside_it(start, tmp_path, until):
    runtime = await start()
    pid = (await runtime.call("read"))["pid"]
    write = asyncio.create_task(runtime.call("write", {"act": "wait", "folder": str(tmp_path)}))
    await runtime.run("spin_in_thread", {"folder": str(tmp_path)}, timeout=0.2)
    async with asyncio.timeout(30):
        while (await runtime.call("read"))["pid"] == pid:
            await asyncio.sleep(0.01)
    (tmp_path / "go").touch()
    assert (await write)["pid"] == pid
    await until(lambda: gone(pid))


async def test_a_crash_loop_backs_off(start):
    runtime = await start()
    for _ in range(3):
        await runtime.run("write", {"act": "exit"})
    error = (await runtime.run("write", timeout=0.05)).error
    assert (error.kind, error.applied) == ("unavailable", False) and error.retry_after > 0
    assert (await runtime.run("write")).status == "success"


async def test_an_import_that_starts_to_fail_is_reported(start, tmp_path):
    (tmp_path / "flaky.py").write_text(f"{FAULTS.read_text('utf-8')}\nopen('needed').close()\n", "utf-8")
    with pytest.raises(ConfigError, match="FileNotFoundError"):
        await start(path="flaky.py")
    (tmp_path / "needed").touch()
    runtime = await start(path="flaky.py")
    (tmp_path / "needed").unlink()
    for _ in range(4):
        error = (await runtime.run("write")).error
        assert (error.kind, error.applied) == ("misconfigured", False) and "needed" in error.message


async def test_a_worker_that_dies_on_import_does_not_take_the_host(start, tmp_path):
    (tmp_path / "fatal.py").write_text("import os; os._exit(7)")
    with pytest.raises(ConfigError, match="exited with code 7"):
        await start(path="fatal.py")


async def test_secrets_and_noise_stay_off_the_wire_and_out_of_the_log(start, caplog, monkeypatch, until):
    caplog.set_level(logging.INFO)
    monkeypatch.setenv("LC_ALL", "C")
    monkeypatch.setenv("HOST_ONLY", "private")
    monkeypatch.setenv("SKILL_FAULTS_TOKEN", "hunter22")
    text = (await (await start()).call("read", {"act": "talk"}))["text"]
    assert text.endswith("😀") and "hunter22" not in text and "HOST_ONLY" not in text
    await until(lambda: "printed ***" in caplog.text)
    assert "logged ***" in caplog.text and "hunter22" not in caplog.text


async def test_what_a_frame_cannot_carry_is_refused_and_the_worker_lives(start):
    runtime = await start()
    pid = (await runtime.call("read"))["pid"]
    deep = []
    for _ in range(300):
        deep = [deep]
    for data in ("x" * (33 << 20), deep, "\ud800", object()):
        assert (await runtime.run("write", {"data": data})).error.to_json()["kind"] == "invalid_input"
    assert (await runtime.run("write", {"act": "huge"})).error.kind == "invalid_output"
    assert (await runtime.run("write", {"act": "leak"})).error.kind == "internal"
    assert (await runtime.call("read"))["pid"] == pid


async def test_a_large_file_travels_as_a_path(start, tmp_path):
    runtime = await start()
    with (tmp_path / "big").open("wb") as file:
        file.truncate(50 << 20)
    assert await runtime.call("locate", {"file": File.from_path("big")}) == {
        "pid": 50 << 20,
        "text": str(tmp_path / "big"),
    }
    spooled = await runtime.call("locate", {"file": File.from_bytes("a", bytes(50 << 20))})
    assert spooled["pid"] == 50 << 20 and not Path(spooled["text"]).exists()


async def test_workers_are_added_under_load_and_stop_when_idle(start, until):
    runtime = await start(workers=2, idle_timeout=0.2)
    pids = {reply["pid"] for reply in await asyncio.gather(*(runtime.call("read") for _ in range(9)))}
    assert len(pids) == 2
    await until(lambda: all(map(gone, pids)))
    assert (await runtime.run("read")).status == "success"


@pytest.mark.parametrize("isolation", ["none", "process"])
async def test_doctor_runs_the_health_check(start, isolation):
    assert await (await start(isolation=isolation)).diagnose() == []
    [problem] = await (await start(isolation=isolation, settings={"sick": True, "token": "hunter22"})).diagnose()
    assert problem.reason == "the health check is_well failed: OSError: *** was refused"


async def test_nothing_outlives_a_killed_host(tmp_path, until):
    program = f"""
import asyncio
from agent_skills_runtime import Runtime
async def main():
    runtime = Runtime([], config={{"package": {{"faults": {SECTION!r}}}}})
    await asyncio.gather(*(runtime.run("write", {{"act": act, "folder": "."}}) for act in ("child", "spin")))
asyncio.run(main())
"""
    with subprocess.Popen([sys.executable, "-c", program]) as host:
        try:
            await until((tmp_path / "child").exists)
            family = psutil.Process(host.pid).children(recursive=True)
        finally:
            host.kill()
    assert len(family) == 3  # The reaper, the worker and its child.
    await until(lambda: all(gone(process.pid) for process in family))


def test_a_new_worker_refuses_a_contract_that_pip_has_broken(tmp_path):
    from agent_skills_core import SkillError
    from agent_skills_core.manifest import Manifest
    from agent_skills_runtime.kinds import installed

    spec = {"name": "a", "effect": "read", "input_schema": {}, "output_schema": {}}
    old, file = Manifest.parse({"format": 1, "skills": [spec]}), tmp_path / "skill.json"
    file.write_text(Manifest.parse({"format": 1, "skills": [spec, spec | {"name": "b"}]}).text())
    installed._refuse_a_changed_contract("p", file, "", old)
    file.write_text(Manifest.parse({"format": 1, "skills": [spec | {"effect": "write"}]}).text())
    with pytest.raises(SkillError, match="another contract"):
        installed._refuse_a_changed_contract("p", file, "", old)


async def test_a_death_is_still_counted_after_a_call_succeeds(start, tmp_path):
    runtime = await start()
    (tmp_path / "go").touch()
    assert (await runtime.run("write", {"act": "exit"})).error.kind == "crashed"
    await runtime.call("read", {"act": "wait", "folder": str(tmp_path)})
    state = next(reading["state"] for reading in runtime.activity() if reading["skill"] == "write")
    assert (state["worker_crashes"], state["worker_deaths"]) == (0, 1)
