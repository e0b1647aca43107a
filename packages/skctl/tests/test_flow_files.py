import subprocess

SKILLS = """
from pathlib import Path
from agent_skills_core import Effect, Input, Output, skill
class Line(Input):
    text: str
class Size(Output):
    size: int
@skill(effect=Effect.WRITE)
def jot(line: Line) -> Size:
    "Append."
    with Path("log").open("a") as log:
        return Size(size=log.write(line.text))
"""
FLOW = """
name: note
description: Jot a word down.
input: {type: object, properties: {word: {type: string}}, required: [word]}
steps:
  - {id: first, skill: jot, approval: true, input: {text: "{{ $.input.word }}"}}
output: {size: "{{ $.first.size }}"}
"""


def set_up(skctl, flow=FLOW, more=""):
    (skctl.folder / "jotter.py").write_text(SKILLS)
    (skctl.folder / "note.yaml").write_text(flow)
    (skctl.folder / "skills.toml").write_text(f'[package.jotter]\npath = "jotter.py"\n{more}')


def test_check_reports_a_broken_flow_that_the_config_lists(skctl):
    set_up(skctl, FLOW.replace("skill: jot", "skill: jott"), '[package.f]\nflows = "."\n[skill.note]\ntimeout = 5')
    [finding] = skctl.json("flow", "check", "note.yaml", code=1)["findings"]
    assert finding["line"] == 6
    assert "jot" in finding["suggestion"]
    assert skctl.json("flow", "graph", "note.yaml")["steps"] == [{"id": "first", "skill": "jott", "needs": []}]
    assert skctl.json("flow", "run", "gone.yaml", code=1)["error"]["applied"] is False


def test_run_previews_asks_and_never_repeats(skctl, terminal):
    set_up(skctl)
    argv = ("flow", "run", "note.yaml", "--input", '{"word": "hi"}', "--run-id", "r1")
    assert skctl.json(*argv, "--dry-run")["data"]["writes"][0]["input"] == {"text": "hi"}
    assert not (skctl.folder / "log").exists()
    assert skctl.json(*argv, code=4)["error"]["kind"] == "approval_required"
    with skctl.started(*argv, stdin=terminal.far, stderr=terminal.far) as process:
        terminal.expect("Run it?")
        terminal.type("y\n")
        assert process.communicate()[0] == b"size: 2\n"
    assert skctl.json(*argv, "--yes")["data"] == {"size": 2}
    assert (skctl.folder / "log").read_text() == "hi"


def test_run_says_how_to_call_a_flow_by_name(skctl):
    assert "`skctl run onboard`" in skctl("flow", "run", "onboard").stderr


def test_diff_gives_the_least_bump(skctl):
    set_up(skctl)
    for name, output in {"old": "{a: 1}", "new": "{b: 1}", "bad": "{a: '{{ $.s.nope }}'}"}.items():
        steps = "[{id: s, skill: jot, input: {text: hi}}]"
        (skctl.folder / f"{name}.yaml").write_text(f"name: f\nsteps: {steps}\noutput: {output}")
    assert skctl.json("flow", "diff", "old.yaml", "new.yaml")["bump"] == "major"
    with skctl.started("flow", "diff", "old.yaml", "bad.yaml", stderr=subprocess.PIPE) as process:
        assert "nope" in str(process.communicate()[1])
    assert process.returncode == 1
