"""Command lines given straight to the dispatcher, and the progress bar."""

import asyncio
import json
import logging
import os
import sys
import tomllib
from hashlib import sha256
from types import SimpleNamespace

import pytest
from skctl import progress
from skctl.console import Console
from skctl.dispatch import dispatch
from skctl.exits import Exit

SOURCE = '''
from collections.abc import AsyncIterator
from agent_skills_core import Effect, Input, Output, skill

class Text(Input):
    text: str = ""

class Word(Output):
    word: str

@skill(effect=Effect.READ)
async def words(given: Text) -> AsyncIterator[Word]:
    """Split."""
    for word in given.text.split():
        yield Word(word=word)
'''


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("gc.freeze", lambda: None)
    logger = logging.getLogger("agent_skills")
    level = logger.level
    monkeypatch.setattr(logger, "propagate", logger.propagate)
    monkeypatch.setattr(logger, "handlers", [])
    (tmp_path / "splitting.py").write_text(SOURCE)
    (tmp_path / "skills.toml").write_text('enable = ["words"]\n[package.splitting]\npath = "splitting.py"\n')

    def run(*argv):
        out, err = tmp_path / "out", tmp_path / "err"
        with out.open("wb") as results, err.open("wb") as messages:
            code = dispatch(list(argv), Console(results.fileno(), messages.fileno()))
        return SimpleNamespace(code=code, out=out.read_text("utf-8"), err=err.read_text("utf-8"))

    yield run
    logger.setLevel(level)


@pytest.mark.parametrize(
    ("argv", "reason"),
    [
        (["serve", "--port", "0", "--host", ""], "--host is empty"),
        (["serve", "--port", "0", "--workers", "0"], "--workers must be 1 or more"),
        (["token", "bot", "--role", "king"], "'admin', 'developer' or 'viewer'"),
        (["run", "words", "--watch", "--idempotency-key", "k"], "only replay the first outcome"),
    ],
)
def test_flags_that_cannot_work_are_refused(run, argv, reason):
    done = run(*argv, *["--repeated-by-watch"] * ("--watch" in argv))
    assert done.code and not done.out and reason in done.err


def test_workers_need_fork(run, monkeypatch):
    monkeypatch.delattr(os, "fork", raising=False)
    assert "only one worker" in run("serve", "--port", "0", "--workers", "2").err


@pytest.mark.parametrize(("command", "extra"), [("serve", "server"), ("mcp", "server"), ("test", "devkit")])
def test_a_missing_extra_is_named(run, monkeypatch, command, extra):
    monkeypatch.setitem(sys.modules, f"agent_skills_{extra}", None)
    done = run(command)
    assert done.code == Exit.BAD_INPUT and f"skctl[{extra}]" in done.err


def test_a_token_as_json_comes_with_lines_that_admit_it(run):
    done = run("token", "bot", "--json")
    made = json.loads(done.out)
    digest = sha256(made["token"].encode()).hexdigest()
    assert tomllib.loads(made["config"]) == {"server": {"caller": {"bot": {"token_sha256": digest}}}}
    assert not made["written"] and "granted nothing yet" in done.err


def test_mcp_answers_stdin_and_leaves_it_empty_for_skills(run, tmp_path):
    hello = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "t", "version": "1"}}
    requests = {"initialize": hello, "tools/call": {"name": "words", "arguments": {"text": "a"}}}
    lines = [json.dumps({"jsonrpc": "2.0", "id": key, "method": key, "params": requests[key]}) for key in requests]
    (tmp_path / "in").write_text("\n".join(lines))
    ours = os.dup(0)
    try:
        with (tmp_path / "in").open() as source:
            os.dup2(source.fileno(), 0)
        done = run("mcp", "--isolation", "none")
        assert os.path.samestat(os.fstat(0), os.stat(os.devnull))  # noqa: PTH116
    finally:
        os.dup2(ours, 0)
        os.close(ours)
    assert done.code == Exit.SUCCESS, done.err
    assert json.loads(done.out.splitlines()[-1])["result"]["structuredContent"] == {"items": [{"word": "a"}]}


def test_a_stored_stream_is_printed_like_a_live_one(run, tmp_path):
    (tmp_path / "splitting.py").write_text(SOURCE.replace("Effect.READ", "Effect.WRITE"))
    first, again = (run("run", "words", "--text", "a b", "--idempotency-key", "k") for _ in range(2))
    assert first.out == again.out == "- word: a\n- word: b\n"
    assert "stored result" in again.err


def test_an_empty_list_says_what_to_do(run, tmp_path):
    (tmp_path / "skills.toml").write_text("enable = []")
    done = run("list")
    assert (done.code, done.out) == (Exit.SUCCESS, "") and "No skills found" in done.err


def test_watching_ends_when_nobody_reads(run, monkeypatch):
    codes = [Exit.SUCCESS, Exit.BAD_INPUT, Exit.CLOSED_PIPE, Exit.SUCCESS]
    monkeypatch.setattr("agent_skills_devkit.watching.changes", lambda _: range(4))
    monkeypatch.setattr(
        "skctl.watch.subprocess", SimpleNamespace(run=lambda *_, **__: SimpleNamespace(returncode=codes.pop(0)))
    )
    done = run("run", "words", "--watch")
    assert (done.code, done.err.count("Waiting for a change"), codes) == (Exit.CLOSED_PIPE, 2, [Exit.SUCCESS])


def test_a_previewed_case_is_not_passed_off_as_checked(run, monkeypatch):
    from agent_skills_devkit.trials import Result

    monkeypatch.setattr("agent_skills_devkit.project.find_projects", lambda path: [path])
    monkeypatch.setattr(
        "agent_skills_devkit.trials.run_cases", lambda *_, **__: [Result("f", 1, "send", "one", "previewed")]
    )
    done = run("test")
    assert done.out.endswith("1 previewed\n") and "--allow-writes" in done.err
    assert [result["status"] for result in json.loads(run("test", "--json").out)] == ["previewed"]


def test_a_new_package_is_reported_as_json(run, tmp_path):
    made = json.loads(run("init", "demo", "--json").out)
    assert (tmp_path / made["path"] / "pyproject.toml").is_file()


async def test_the_bar_shows_time_then_counts_and_keeps_still_for_a_question(monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    for name in ("_DELAY", "_INTERVAL"):
        monkeypatch.setattr(progress, name, 0)
    drawn = []
    console = SimpleNamespace(status_width=80, status=drawn.append, clear_status=drawn.clear)

    async def shown():
        drawn.clear()
        for _ in range(3):
            await asyncio.sleep(0)
        return drawn[-1].split()[2:] if drawn else None

    bar = progress.ProgressBar(console)
    with bar.showing("go"):
        assert await shown() == []
        bar.update((1200, None, "rows"))
        assert await shown() == ["1,200", "rows"]
        bar.paused = True
        assert await shown() is None
        bar.paused, console.status_width = False, None
        assert await shown() is None


def test_a_plan_passes_flow_check(run, tmp_path):
    (tmp_path / "skills.toml").write_text('enable = ["read_pdf", "fetch_page"]')
    done = run("plan", "fetch a web page, juggle, read a PDF")
    assert done.code == 0 and '"juggle"' in done.err and "no earlier output fits read_pdf" in done.err
    (tmp_path / "plan.yaml").write_text(done.out)
    assert run("flow", "check", "plan.yaml").code == 0
    assert json.loads(run("plan", "read", "PDF", "--json").out)["skills"] == ["read_pdf"]
    done = run("plan", "juggle")
    assert (done.code, done.out) == (1, "") and "no skill" in done.err


def test_export_prints_or_saves(run, tmp_path):
    assert [tool["name"] for tool in json.loads(run("export", "anthropic").out)] == ["words"]
    assert "--output-dir" in run("export", "skill-md").err
    command = ("export", "skill-md", "--output-dir", "made")
    assert json.loads(run(*command, "--json").out) == {"written": ["made/words/SKILL.md"], "unchanged": 0}
    (tmp_path / "made/words/SKILL.md").write_text("edited")
    assert run(*command).code == 1
    assert "1 written" in run(*command, "--force").out


def test_search_and_slash(run, tmp_path):
    with (tmp_path / "skills.toml").open("a") as config:
        config.write('[slash.cut]\nskill = "words"\nargs = "text"\n[slash.old]\ndeprecated = "cut"\n')
    assert json.loads(run("search", "split", "words", "--json").out)[0]["name"] == "words"
    assert "Split." in run("search", "split words").out
    assert "No skill fits" in run("search", "zzqx").err
    assert "/cut [text] - Split." in run("slash").out
    assert json.loads(run("slash", "/cut", "a b", "--json").out)["data"] == {"items": [{"word": "a"}, {"word": "b"}]}
    mistake = run("slash", "/cut a b")
    assert mistake.code == Exit.BAD_INPUT and "Usage: /cut [text]" in mistake.err
    assert run("slash", "/old").err == "/old is deprecated. Use /cut [text]\n"
    assert json.loads(run("slash", "/none", "--json").out)["error"]["kind"] == "not_found"


def test_a_plan_prefers_a_contract_to_its_providers(run, tmp_path):
    (tmp_path / "skills.toml").write_text('enable = ["*_weather"]')
    (tmp_path / "plan.yaml").write_text(flow := run("plan", "get the weather").out)
    assert "skill: get_weather" in flow and run("flow", "check", "plan.yaml").code == 0
