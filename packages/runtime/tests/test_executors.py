"""What holds under every executor."""

import asyncio
import base64
import json
import logging
import runpy
import shutil
from contextlib import aclosing
from pathlib import Path
from types import SimpleNamespace

import pytest
from agent_skills_core import SkillError
from agent_skills_core.loading import skills_in
from agent_skills_core.manifest import Manifest
from agent_skills_runtime import Runtime

SAMPLE = Path(__file__).parent / "sample" / "skills.py"
TWINS = Path(__file__).parent / "twins"
SECTIONS = {"none": {"isolation": "none"}, "process": {"isolation": "process", "env": ["COVERAGE_PROCESS_CONFIG"]}}
if shutil.which("bwrap"):
    SECTIONS["sandbox"] = {"isolation": "sandbox", "write": ["."]}
COMMANDS = {"warm": ["node", "main.cjs"], "one-shot": ["perl", "main.pl"]}

# Streams, previews, every kind of error, tidying up on cancellation and cheap calls all need a process that stays.
resident = pytest.mark.parametrize("runtime", [*SECTIONS, "warm"], indirect=True)


def twin(protocol, folder):
    """The sample package in another language, with as much of its manifest as the protocol allows."""
    command = COMMANDS[protocol]
    if not shutil.which(command[0]):
        pytest.skip(f"{command[0]} is not installed")
    manifest = Manifest.of(skills_in(SimpleNamespace(**runpy.run_path(str(SAMPLE)))).values()).to_json()
    if protocol == "one-shot":
        manifest["skills"] = [spec | {"preview": False} for spec in manifest["skills"] if not spec.get("stream")]
    shutil.copytree(TWINS / protocol, folder)
    program = {"version": "0.0.0", "command": command, "protocol": protocol}
    (folder / "skill.json").write_text(json.dumps(manifest | program))
    return {"command": folder}


@pytest.fixture(params=[*SECTIONS, *COMMANDS])
async def runtime(request, tmp_path, tmp_path_factory):
    private = tmp_path_factory.mktemp("host") if request.param == "sandbox" else tmp_path
    (private / "token").write_bytes(b"\xef\xbb\xbfhunter22\r\n")
    (tmp_path / "data").mkdir()
    kind = request.param
    section = twin(kind, tmp_path / "twin") if kind in COMMANDS else {"path": SAMPLE, **SECTIONS[kind]}
    package = {"settings": {"token": {"file": str(private / "token")}}, **section}
    config = {"state": private / ".skills", "file_roots": ["data"], "package": {"sample": package}}
    async with Runtime([], config=config) as runtime:
        yield runtime


async def test_a_result_comes_in_the_envelope(runtime):
    envelope = (await runtime.run("echo", {"text": "héllo"})).to_json()
    assert envelope.pop("call_id")
    assert envelope == {
        "status": "success", "data": {"text": "héllo"}, "error": None, "skill": "echo", "version": "0.0.0",
        "attempts": 1, "cached": False, "degraded": False,
    }  # fmt: skip


@resident
async def test_a_burst_is_served_without_configuration(runtime):
    replies = await asyncio.gather(*(runtime.call("echo", {"text": str(n)}) for n in range(1000)))
    assert replies == [{"text": str(n)} for n in range(1000)]


@pytest.mark.parametrize(
    ("arguments", "kind", "applied"),
    [
        ({"txet": "private"}, "invalid_input", False),
        ({"text": "mapped"}, "not_found", None),
        ({"text": "declared"}, "rejected", False),
        ({"text": "output"}, "invalid_output", None),
        ({"text": "exit"}, "internal", None),
        ({"text": "private"}, "internal", None),
    ],
)
@resident
async def test_a_failure_has_a_kind_and_shows_no_payload(runtime, caplog, arguments, kind, applied):
    caplog.set_level(logging.DEBUG)
    error = (await runtime.run("fail", arguments)).error
    assert (error.kind, error.applied) == (kind, applied)
    assert "private" not in error.message + caplog.text
    assert await runtime.call("echo") == {"text": ""}


@resident
async def test_a_stream_gives_items_and_progress(runtime):
    events = []
    items = [item async for item in runtime.stream("count", {"count": 2}, on_progress=events.append)]
    assert items == [{"text": "0"}, {"text": "1"}]
    assert events == [(1, 2, None), (2, 2, None)]
    assert await runtime.call("count", {"count": 2}) == {"items": items}


@resident
async def test_a_stream_that_fails_does_not_start_over(runtime):
    items = []
    with pytest.raises(SkillError, match="lost"):
        async for item in runtime.stream("count", {"count": 2, "text": "lost"}):
            items.append(item)
    assert len(items) == 2


@resident
async def test_a_keyed_stream_is_replayed(runtime):
    for _ in range(2):
        assert [item["text"] async for item in runtime.stream("count", {"count": 2}, idempotency_key="k")] == ["0", "1"]


@resident
async def test_closing_a_stream_stops_the_skill(runtime, tmp_path, until):
    async with aclosing(runtime.stream("endless", {"text": str(tmp_path)})) as items:
        assert await anext(items) == {"text": "more"}
    await until((tmp_path / "stopped").exists)


async def test_only_a_stream_can_be_streamed(runtime):
    with pytest.raises(SkillError, match="not a stream"):
        await anext(runtime.stream("echo"))


async def test_a_file_outlives_its_private_work_folder(runtime):
    first, second = [await runtime.call("repeat", {"file": {"name": "a", "text": "ab"}, "times": 2}) for _ in range(2)]
    assert base64.b64decode(first["file"]["base64"]) == b"abab"
    assert first["folder"] != second["folder"]
    assert not Path(first["folder"]).exists()


async def test_a_large_file_is_a_reference_for_its_caller_alone(runtime):
    big = await runtime.call("repeat", {"file": {"name": "a", "text": "ab"}, "times": 1 << 20}, caller="ada")
    again = {"file": {"ref": big["file"]["ref"]}}
    assert (await runtime.call("repeat", again, caller="ada"))["file"]["size"] == 2 << 20
    assert (await runtime.run("repeat", again, caller="bob")).error.kind == "invalid_input"


async def test_a_path_must_be_under_a_file_root(runtime, tmp_path):
    (tmp_path / "data" / "a").write_text("abc")
    assert (await runtime.call("repeat", {"file": {"path": "data/a"}}))["file"]["size"] == 3
    assert (await runtime.run("repeat", {"file": {"path": str(tmp_path / "token")}})).error.kind == "forbidden"


async def test_settings_come_from_a_secret_file_and_the_environment(runtime, monkeypatch):
    monkeypatch.setenv("SKILL_SAMPLE_USER", "ada")
    assert await runtime.call("login") == {"text": "ada:22retnuh"}


async def test_logs_name_the_call_and_mask_secrets(runtime, caplog):
    caplog.set_level(logging.INFO, "agent_skills")
    outcome = await runtime.run("login", {"text": "private"})
    assert outcome.error.message == "login: *** was refused"
    assert {(record.call_id, record.skill) for record in caplog.records} == {(outcome.call_id, "login")}
    assert "using ***" in caplog.text
    assert "hunter22" not in caplog.text and "private" not in caplog.text


@resident
async def test_a_dry_run_never_runs_the_body(runtime, tmp_path):
    assert (await runtime.run("append", {"text": str(tmp_path / "out")}, dry_run=True)).data == {"text": "would write"}
    assert not (tmp_path / "out").exists()
    assert (await runtime.run("fail", dry_run=True)).status == "success"
    assert (await runtime.run("fail", {"count": "x"}, dry_run=True)).error.kind == "invalid_input"


@pytest.mark.parametrize("name", ["hang", "block"])
@resident
async def test_cancelling_stops_the_work_and_the_next_call_runs(runtime, tmp_path, until, name):
    task = asyncio.create_task(runtime.run(name, {"text": str(tmp_path)}))
    await until((tmp_path / "started").exists)
    task.cancel()
    with pytest.raises(asyncio.CancelledError):
        await task
    await until((tmp_path / "stopped").exists)
    assert await runtime.call("echo") == {"text": ""}


@resident
async def test_a_silent_write_times_out_as_unknown(runtime, tmp_path, until):
    await runtime.call("echo")
    outcome = await runtime.run("hang", {"text": str(tmp_path)}, timeout=0.5)
    assert (outcome.error.kind, outcome.error.applied, outcome.attempts) == ("timeout", None, 1)
    assert asyncio.current_task().cancelling() == 0
    await until((tmp_path / "stopped").exists)


async def test_a_blocking_call_holds_up_no_other(runtime, tmp_path, until):
    slow = asyncio.create_task(runtime.call("block", {"text": str(tmp_path)}))
    await until((tmp_path / "started").exists)
    assert await runtime.call("append", {"text": str(tmp_path / "go")}) == {"text": "written"}
    assert await slow == {"text": "done"}
