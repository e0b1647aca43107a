import json
import re
import subprocess

import pytest
from skctl.console import Console
from skctl.dispatch import dispatch


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SKCTL_TOKEN", "a-token-for-this-test")

    def run(*argv):
        with (tmp_path / "out").open("w") as out:
            code = dispatch(list(argv), Console(out.fileno(), out.fileno()))
        return code, (tmp_path / "out").read_text()

    return run


def test_a_change_is_shown_deployed_and_then_gone(run, skctl):
    with skctl.started("serve", "--port", "0", stderr=subprocess.DEVNULL) as server:
        url = re.search(r"http://\S+", server.stdout.readline().decode())[0]
        skctl.configure(f'[server]\nmax_calls = 9\n[deploy.prod]\nservers = "{url}"\n')
        changes = json.loads(run("check", "--env", "prod", "--json")[1])[0]["changes"]
        assert changes == {url: [{"key": "server.max_calls", "old": None, "new": "9"}]}
        assert run("deploy", "--env", "prod") == (0, f"{url}: deployed\n")
        assert json.loads(run("deploy", "--env", "prod", "--json")[1])["servers"][0]["status"] == "unchanged"
        assert "the same config" in run("check", "--env", "prod")[1]
    assert run("deploy", "--env", "other")[0] == 1
    skctl.configure("isolaton = 1\n")
    code, text = run("check")
    assert code == 1 and 'did you mean "isolation"' in text


def test_trust_leaves_installed_packages_out_without_a_warning(skctl):
    skctl.configure('[trust]\nallow_unsigned = "sample"\n')
    done = skctl("list")
    assert done.returncode == 0 and "not loaded" not in done.stderr


def test_check_finds_a_wrong_skill_name(run, tmp_path):
    (tmp_path / "skills.toml").write_text("[skill.nowhere]\n")
    code, text = run("check")
    assert code == 1 and "names no skill" in text
