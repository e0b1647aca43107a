import json
import subprocess
import sys
from importlib.metadata import version

import pytest


def test_version_and_help(skctl):
    assert skctl("--version").stdout == f"skctl {version('skctl')}\n"
    helped = skctl("--help")
    assert helped.returncode == 0
    assert "doctor" in helped.stdout


def test_help_needs_no_runtime():
    code = "import sys, skctl; sys.exit('pydantic' in sys.modules or 'skctl.commands.run' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


@pytest.mark.parametrize(
    ("argv", "said"),
    [
        ([], "commands:"),
        (["lsit"], 'did you mean "list"'),
        (["list", "--jsno"], 'did you mean "--json"'),
        (["show", "ecko"], 'did you mean "echo"'),
        (["run"], "name a skill"),
        (["doctor", "--config", "absent.toml"], "absent.toml"),
    ],
)
def test_a_mistake_exits_with_1_and_advice(skctl, argv, said):
    done = skctl(*argv)
    assert (done.returncode, done.stdout) == (1, "")
    assert said in done.stderr


def test_config_goes_before_or_after_the_command(skctl):
    (skctl.folder / "skills.toml").rename(skctl.folder / "list")
    before = skctl.json("--config", "list", "list")
    assert before == skctl.json("list", "--config", "list")
    assert "echo" in [entry["name"] for entry in before]


def test_list_is_utf8_plain_text_under_any_locale(skctl):
    done = skctl("list", env={"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONIOENCODING": "ascii"})
    assert done.stdout.startswith("NAME")
    assert "Repeat [bold]the[/bold] input 回声 \\u001b[31m." in done.stdout
    assert "(deprecated) Fail" in done.stdout


def test_show_describes_fields_and_examples(skctl):
    text = skctl("show", "echo").stdout
    for part in ("list of list of integer", "reply_to.city", "Required. Any words.", "skctl run echo --input"):
        assert part in text
    assert skctl.json("show", "echo")["name"] == "echo"


def test_doctor_passes_a_healthy_package(skctl):
    done = skctl("doctor")
    assert done.returncode == 0
    assert "sample" in done.stdout
    assert "No problems found." in done.stdout


def test_doctor_fails_on_a_missing_setting(skctl):
    (skctl.folder / "needy.py").write_text(
        "from agent_skills_core import *\n"
        "class Keys(Settings):\n    token: str\n    port: int\n"
        "@skill(effect=Effect.READ)\n"
        "def needy(given: Input, *, keys: Keys) -> Output:\n    'Needs a token.'\n"
    )
    skctl.configure('[package.needy]\npath = "needy.py"\nsettings = { port = 1 }')
    report = skctl.json("doctor", code=5)
    [problem] = [problem for problem in report["problems"] if problem["package"] == "needy"]
    assert "token" in problem["reason"]


def test_doctor_reports_a_broken_config_as_json(skctl):
    skctl.configure("pth = 1")
    assert "pth" in json.dumps(skctl.json("doctor", code=1)["problems"])


def test_doctor_reports_a_broken_package_once(skctl):
    info = skctl.folder / "site" / "broken-1.0.dist-info"
    info.mkdir(parents=True)
    (info / "METADATA").write_text("Name: broken\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text("[agent_skills]\nbroken = absent_module\n")
    done = skctl("doctor", env={"PYTHONPATH": str(info.parent)})
    assert done.returncode == 5
    assert (done.stdout + done.stderr).count("absent_module") == 1
