"""Background calls, the worker, and the commands that manage runs."""

import logging
import shlex
import signal
import time

import pytest
from skctl.console import Console
from skctl.dispatch import dispatch

WRITE = '''
import asyncio
from pathlib import Path
from agent_skills_core import Effect, Input, Output, skill

@skill(effect=Effect.WRITE)
async def send(given: Input) -> Output:
    """Write, and wait."""
    with Path("sent").open("a") as log:
        log.write("x")
    while not Path("gate").exists():
        await asyncio.sleep(0.01)
    return Output()
'''


@pytest.fixture
def here(skctl, monkeypatch, capfd):
    """Runs a command line in this process, which imports the queues only once. Gives all that it printed."""
    monkeypatch.chdir(skctl.folder)
    monkeypatch.setattr("sys.stdin", None)
    (skctl.folder / "writes.py").write_text(WRITE)
    skctl.configure('[package.writes]\npath = "writes.py"\n[skill.make_file]\napproval = true\n')
    logger = logging.getLogger("agent_skills")
    for name in ("handlers", "propagate", "level"):
        monkeypatch.setattr(logger, name, getattr(logger, name))

    def run(line, code=0):
        got, printed = dispatch(shlex.split(line), Console(1, 2)), "".join(capfd.readouterr())
        assert got == code, printed
        return printed

    return run


def until(check):
    deadline = time.monotonic() + 60
    while not check():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_a_queued_call_is_approved_shown_and_pruned(here, tmp_path):
    assert "no runs" in here("flow runs")
    for key in ("a", "b", "c"):
        assert "queued" in here(f"run make_file --size 2000000 --background --idempotency-key {key}")
    command = here("flow resume a", 4).partition("Approve it: skctl ")[2].splitlines()[0]
    here("flow approve a --digest other", 5)
    assert "succeeded" in here(command)
    assert '"path"' in here("flow show a --output-dir out --json")
    assert (tmp_path / "out/out.txt").stat().st_size == 2_000_000
    here("flow resume b", 4)
    assert "failed" in here("flow approve b --refuse", 4)
    assert "cancelled" in here("flow cancel c")
    assert "already succeeded" in here("flow cancel a", 5)
    assert [line.split()[0] for line in here("flow runs --limit 2").splitlines()[-3:]] == ["RUN", "c", "b"]
    assert '"id": "b"' in here("flow runs --status failed --json")
    assert "Deleted 0" in here("flow prune --older-than 1d")
    assert '{"pruned": 3}' in here("flow prune --older-than 0s --json")
    assert 'no run "a"' in here("flow show a", 1)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("run echo --text a --background --dry-run", "cannot go with --dry-run"),
        ("run echo --background --json", "invalid_input"),
        ("flow prune --older-than 30", "such as 30d"),
        ("flow runs --limit 0", "--limit must"),
        ("flow resume a --output 1", "goes with --skip"),
        ("flow resume a step", "--retry or --skip"),
        ("worker --drain -1", "--drain must"),
    ],
)
def test_wrong_usage_is_explained(here, line, cause):
    assert cause in here(line, 1)


def test_a_worker_drains_on_sigterm_and_a_killed_one_leaves_a_question(skctl, here, tmp_path):
    sent, gate = tmp_path / "sent", tmp_path / "gate"
    sent.touch()
    here("run send --background --idempotency-key cut")
    with skctl.started("worker", "--isolation", "none"):
        until(lambda: sent.read_text() == "x")
    here("run send --background --idempotency-key drained")
    with skctl.started("worker", "--isolation", "none") as worker:
        until(lambda: sent.read_text() == "xx")
        worker.send_signal(signal.SIGHUP)
        worker.terminate()
        time.sleep(0.5)
        assert worker.poll() is None
        gate.touch()
        assert worker.wait(60) == 0
    assert "drained: succeeded" in here("flow show drained")
    command = here("flow resume cut", 4).partition("If it did:     skctl ")[2].splitlines()[0]
    assert command.startswith("flow resume --digest ") and command.endswith(" --skip cut send")
    here("flow resume cut --retry --digest stale", 5)
    assert "cut: succeeded" in here(f"{command} --output {{}}")
    assert sent.read_text() == "xx"
