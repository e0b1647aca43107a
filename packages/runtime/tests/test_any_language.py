"""Packages in other languages, through a runtime."""

import asyncio
import json
import re
import shutil
import sys
from contextlib import AsyncExitStack
from pathlib import Path

import psutil
import pytest
from agent_skills_runtime import ConfigError, Runtime

EXAMPLES = Path(__file__).parents[3] / "examples" / "commands"
OPEN = {"type": "object"}


def needs(program):
    return pytest.mark.skipif(not shutil.which(program), reason=f"{program} is not installed")


@pytest.fixture
async def host():
    async with AsyncExitStack() as stack:

        async def start(folder, **section):
            config = {"package": {"tool": {"command": folder, **section}}}
            return await stack.enter_async_context(Runtime([], config=config))

        yield start


def one_shot(script, command=("sh", "main.sh"), **skill):
    folder = Path("tool").absolute()
    folder.mkdir(exist_ok=True)
    spec = {"name": "work", "effect": "write", "input_schema": OPEN, "output_schema": OPEN, **skill}
    manifest = {"format": 1, "version": "1.2.0", "command": command, "protocol": "one-shot", "skills": [spec]}
    (folder / "skill.json").write_text(json.dumps(manifest))
    (folder / "main.sh").write_text(script)
    return folder


@needs("perl")
async def test_the_one_shot_example_counts_words(host):
    runtime = await host(EXAMPLES / "word_count")
    assert await runtime.call("count_words", {"text": "à café isn't big", "min_length": "4"}) == {"words": 2}


@needs("node")
async def test_the_warm_example_makes_slugs(host):
    runtime = await host(EXAMPLES / "slugs")
    assert await runtime.call("make_slug", {"text": "Héllo, World"}) == {"text": "héllo-world"}
    assert "did you mean" in (await runtime.run("make_slug", {"txet": ""})).error.message


async def test_a_command_gets_its_lines_and_no_secret_elsewhere(host, monkeypatch):
    monkeypatch.setenv("SKILL_TOOL_TOKEN", "hunter22")
    script = "import sys,os,json; print(json.dumps(dict(lines=list(sys.stdin), env=dict(os.environ), argv=sys.argv)))"
    settings = {"type": "object", "properties": {"token": {"type": "string", "writeOnly": True}}}
    runtime = await host(one_shot("", [sys.executable, "-c", script, "$HOME *"], settings_schema=settings))
    seen = await runtime.call("work", {"a": "1\n2"})
    header = '{"version":"1.0","schema":"skill-input-v1"}\n'
    assert seen["lines"] == [header, '{"a":"1\\n2"}\n', '{"token":"hunter22"}\n']
    assert seen["argv"] == ["-c", "$HOME *"]
    assert re.fullmatch("00-[0-9a-f]{32}-[0-9a-f]{16}-00", seen["env"]["TRACEPARENT"])
    assert "hunter22" not in str(seen["env"])


@pytest.mark.parametrize(
    ("script", "kind"),
    [
        ("echo private >&2; exit 1", "invalid_input"),
        ("exit 2", "unavailable"),
        ("exit 3", "rate_limited"),
        ("exit 4", "upstream_auth"),
        ("echo {}; exit 5", "crashed"),
        ("kill -9 $$", "crashed"),
        ("echo private; echo {}", "invalid_output"),
        ("true", "invalid_output"),
        ("yes private", "invalid_output"),
    ],
)
async def test_no_ending_proves_that_a_write_did_not_happen(host, script, kind):
    outcome = await (await host(one_shot(script))).run("work")
    assert (outcome.error.kind, outcome.error.applied, outcome.attempts) == (kind, None, 1)
    assert "private" not in outcome.error.message


async def test_a_burst_of_large_inputs_need_not_be_read(host):
    runtime = await host(one_shot("sleep 60 & echo {}"))
    assert await asyncio.gather(*(runtime.call("work", {"a": "x" * 200_000}) for _ in range(40))) == [{}] * 40


async def test_cancelling_kills_the_descendants_too(host, until):
    runtime = await host(one_shot("sleep 60 & echo $! > draft; mv draft pid; wait"))
    task = asyncio.create_task(runtime.run("work"))
    await until(Path("pid").exists)
    sleeper = psutil.Process(int(Path("pid").read_text()))
    task.cancel()
    await asyncio.wait([task])

    def ended():
        try:
            return sleeper.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    await until(ended)


async def test_an_edit_does_not_reach_the_running_version(host):
    runtime = await host(one_shot("echo {}"))
    one_shot("exit 9")
    assert await runtime.call("work") == {}
    assert (await (await host("tool")).run("work")).error.kind == "crashed"


async def test_a_missing_program_applies_nothing_and_is_diagnosed(host):
    runtime = await host(one_shot("", ["absent-interpreter"]))
    error = (await runtime.run("work")).error
    assert (error.kind, error.applied) == ("misconfigured", False)
    assert "absent-interpreter" in (await runtime.diagnose())[0].reason


@pytest.mark.parametrize(("program", "reason"), [("./main.sh", "chmod"), ("./other", "has no file")])
async def test_a_program_that_cannot_run_is_refused_at_once(host, program, reason):
    with pytest.raises(ConfigError, match=reason):
        await host(one_shot("", [program]))
