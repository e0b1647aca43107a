import json
import signal

import pytest

APPROVAL = "[skill.append]\napproval = true"


def test_flags_override_input_and_stdout_holds_only_the_outcome(skctl):
    outcome = skctl.json("run", "echo", "--input", '{"text": "a", "count": 2}', "--text", "007", "--arg-timeout", "3")
    assert outcome["data"] == {"got": {"text": "007", "count": 2, "timeout": 3}}


@pytest.mark.parametrize("how", [[], ["--input", "-"], ["--input", "@in.json"]])
def test_input_comes_from_stdin_or_a_file(skctl, how):
    data = '\ufeff{\r\n"text": "é"}\r\n'.encode()
    (skctl.folder / "in.json").write_bytes(data)
    assert skctl.json("run", "echo", *how, stdin=data)["data"] == {"got": {"text": "é"}}


def test_help_is_made_from_the_schema(skctl):
    text = skctl("run", "echo", "--help").stdout
    for part in ("--text TEXT", "Required. Any words.", "--mode {a,1}", "--arg-timeout N", "--no-arg-help"):
        assert part in text


@pytest.mark.parametrize(
    ("argv", "kind"),
    [
        (["ecko"], "not_found"),
        (["echo"], "invalid_input"),
        (["echo", "--input", "{"], "invalid_input"),
        (["echo", "--timeout", "nan"], "invalid_input"),
        (["make_file", "--output-dir", "skills.toml"], "invalid_input"),
    ],
)
def test_a_program_gets_an_outcome_for_a_mistake(skctl, argv, kind):
    outcome = skctl.json("run", *argv, code=1)
    assert (outcome["status"], outcome["error"]["kind"]) == ("error", kind)


@pytest.mark.parametrize(
    ("kind", "code"), [("invalid_input", 1), ("unavailable", 2), ("rate_limited", 3), ("upstream_auth", 4), ("bug", 5)]
)
def test_the_exit_code_follows_the_kind(skctl, kind, code):
    done = skctl("run", "fail", "--kind", kind)
    assert (done.returncode, done.stdout) == (code, "")
    assert "may have happened" in done.stderr
    assert ".py" not in done.stderr
    assert done.stderr.count("deprecated") == 1


def test_verbose_shows_where_a_skill_failed(skctl):
    assert "sample_skills.py:" in skctl("-v", "run", "fail", "--kind", "bug").stderr


def test_a_dry_run_previews_and_a_key_stops_a_repeat(skctl):
    assert skctl("run", "append", "--text", "a", "--dry-run").stdout == "got: would append a\n"
    for _ in range(2):
        done = skctl("run", "append", "--text", "a", "--idempotency-key", "k")
        assert done.stdout == "got: a\n"
    assert "did not run again" in done.stderr
    assert (skctl.folder / "log.txt").read_text() == "a"


def test_paths_become_files_at_any_depth(skctl):
    (skctl.folder / "12").write_text("one")
    parts = {"k": [{"file": "12"}, {"file": {"path": "12", "name": "b"}}, {"file": {"name": "c", "text": "two"}}]}
    outcome = skctl.json("run", "read_files", "--file", "12", "--files", "12", "--input", json.dumps({"parts": parts}))
    assert outcome["data"]["got"] == [["12", "one"]] * 3 + [["b", "one"], ["c", "two"]]


def test_a_person_never_sees_base64(skctl):
    assert skctl("run", "make_file").stdout == "files:\n  - out.txt (3 bytes, save it with --output-dir)\n"


def test_small_and_large_files_are_saved_without_overwriting(skctl):
    assert "saved as" in skctl("run", "make_file", "--output-dir", "out").stdout
    [file] = skctl.json("run", "make_file", "--size", "2000000", "--output-dir", "out")["data"]["files"]
    assert (skctl.folder / "out/out.txt").read_bytes() == b"xxx"
    assert (skctl.folder / file["path"]).read_bytes() == b"x" * 2_000_000


def test_without_a_terminal_only_yes_approves(skctl):
    skctl.configure(APPROVAL)
    done = skctl("run", "append", "--text", "a", stdin=b"y\n")
    assert done.returncode == 4
    assert "--yes" in done.stderr
    assert skctl("run", "append", "--text", "b", "--yes").returncode == 0
    assert (skctl.folder / "log.txt").read_text() == "b"


@pytest.mark.parametrize(("answer", "code"), [("y\n", 0), ("\n", 4), (None, 130)])
def test_a_terminal_is_asked_with_the_exact_arguments(skctl, terminal, answer, code):
    skctl.configure(APPROVAL)
    with skctl.started("run", "append", "--text", "a\x1b[2K", stdin=terminal.far, stderr=terminal.far) as process:
        terminal.expect("[y/N]")
        assert rb'"text": "a\u001b[2K"' in terminal.seen
        terminal.type(answer) if answer else process.send_signal(signal.SIGINT)
        assert process.wait(60) == code
    assert (skctl.folder / "log.txt").exists() == (code == 0)


def test_a_terminal_gets_a_progress_bar(skctl, terminal):
    with skctl.started("run", "slow", stderr=terminal.far) as process:
        terminal.expect(r"50% half\u001b[2Jway")
        (skctl.folder / "gate").touch()
        assert process.stdout.read() == b"got: done\n"
        assert process.wait(60) == 0


def test_items_arrive_at_once_and_ctrl_c_is_quiet(skctl):
    with skctl.started("run", "ticks", "--wait") as process:
        assert process.stdout.readline() == b"- got: 0\n"
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 130
        assert b"Traceback" not in process.stderr.read()


def test_a_closed_pipe_stops_a_stream_quietly(skctl):
    with skctl.started("run", "ticks", "--endless") as process:
        process.stdout.readline()
        process.stdout.close()
        assert process.wait(60) == 141
        said = process.stderr.read().lower()
        assert b"error" not in said
        assert b"pipe" not in said


def test_a_stream_for_programs_is_whole_or_in_lines_also_when_replayed(skctl):
    assert skctl.json("run", "ticks")["data"] == {"items": [{"got": 0}, {"got": 1}]}
    for _ in range(2):
        lines = skctl("run", "ticks", "--json-lines", "--idempotency-key", "k").stdout.splitlines()
        *items, outcome = map(json.loads, lines)
        assert items == [{"item": {"got": 0}}, {"item": {"got": 1}}]
        assert outcome["status"] == "success"


@pytest.mark.parametrize("name", ["stuck", "stuck_aside"])
def test_a_stuck_thread_does_not_keep_the_process(skctl, name):
    assert skctl.json("run", name, "--timeout", "0.5", code=2)["error"]["kind"] == "timeout"


def test_empty_input_is_an_empty_object(skctl):
    assert skctl.json("run", "echo", "--input", "", "--text", "a")["data"] == {"got": {"text": "a"}}
