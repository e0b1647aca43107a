"""graph, affected, check and smoke, on real git repositories."""

import json
import random
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from agent_skills_workspace.cli import main
from agent_skills_workspace.workspace import Workspace

ROOT = """
[dependency-groups]
dev = [{include-group = "test"}]
test = ["runner"]
[tool.uv.workspace]
members = ["bücher/*", "./apps/*/"]
exclude = ["apps/old"]
[tool.uv]
constraint-dependencies = ["deep==1", "other==1", "runner==1", "plugin==1", "speedup==1"]
"""
LOCK = """
package = [
  {name = "client", version = "1", dependencies = [{name = "deep"}], optional-dependencies.fast = [{name = "speedup"}]},
  {name = "deep", version = "1"},
  {name = "speedup", version = "1"},
  {name = "other", version = "1"},
  {name = "runner", version = "1", dependencies = [{name = "plugin"}, {name = "deep"}]},
  {name = "plugin", version = "1"},
]
"""
SKILL = '''
from agent_skills_core import Effect, Input, Output, skill

class Name(Input):
    name: str

class Greeting(Output):
    text: str

@skill(effect=Effect.READ)
def greet(name: Name) -> Greeting:
    """Greet someone."""
    raise SystemExit("a dry run never gets here")
'''
EVERYONE = ["app", "base", "solo"]


class Repo:
    def __init__(self, root, capsys):
        self.root, self.capsys = root, capsys

    def write(self, path, text=""):
        (self.root / path).parent.mkdir(parents=True, exist_ok=True)
        (self.root / path).write_text(text, "utf-8")

    def edit(self, path, old, new):
        self.write(path, (self.root / path).read_text("utf-8").replace(old, new))

    def member(self, folder, name, *dependencies, code="", more="", src="src/"):
        project = f'[project]\nname = "{name}"\nversion = "1.0.0"\ndependencies = {json.dumps(dependencies)}\n'
        build = '[build-system]\nrequires = ["uv_build"]\nbuild-backend = "uv_build"\n'
        self.write(f"{folder}/pyproject.toml", project + build + more)
        self.write(f"{folder}/{src}{name.lower()}/__init__.py", code)

    def skill(self, name, *dependencies, code=SKILL):
        points = f'[project.entry-points.agent_skills]\n{name} = "{name}"\n'
        self.member(f"apps/{name}", name, "agent-skills-core", *dependencies, code=code, more=points)

    def manifest(self, name):
        command = [sys.executable, "-B", "-m", "agent_skills_core.manifest", name]
        subprocess.run(command, cwd=self.root / "apps" / name / "src", check=True, capture_output=True)

    def git(self, *args):
        identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"]
        subprocess.run(["git", *identity, *args], cwd=self.root, check=True, capture_output=True)

    def commit(self):
        self.git("add", "-A")
        self.git("commit", "-m", "chore: change")

    def run(self, *arguments, code=0):
        status = main(arguments)
        printed = "".join(self.capsys.readouterr())
        assert status == code, printed
        return printed

    def affected(self, base="main"):
        return json.loads(self.run("affected", "--base", base, "--json"))["test"]


@pytest.fixture
def team(tmp_path, monkeypatch, capsys):
    """A workspace below the git root, on a branch off main."""
    repo = Repo(tmp_path / "our café", capsys)
    repo.write("pyproject.toml", ROOT)
    repo.write("uv.lock", LOCK)
    repo.member("bücher/base", "Base", "client")
    repo.member("apps/app", "app", "base>=1,<2", code="import base, json\nfrom . import x\n")
    repo.write("apps/app/src/app/x.py", "X = 1\n")
    repo.member("apps/solo", "solo", "other", "client[fast]", src="")
    repo.member("apps/old", "old")
    repo.git("init", "-b", "main", "..")
    repo.commit()
    repo.git("switch", "-c", "work")
    monkeypatch.chdir(repo.root / "apps")
    return repo


def test_graph_has_three_forms(team):
    assert "app 1.0.0 (apps/app)\n  -> base\nbase 1.0.0 (bücher/base)" in team.run("graph")
    assert [node["name"] for node in json.loads(team.run("graph", "--json"))] == EVERYONE
    assert "n0 --> n1" in team.run("graph", "--format", "mermaid")


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("bücher/base/src/base/größe.py", ["app", "base"]),
        ("apps/solo/tests/test_it.py", ["solo"]),
        ("noxfile.py", EVERYONE),
        ("README.md", []),
        ("apps/old/x.py", []),
        ("../elsewhere.py", []),
    ],
)
def test_a_file_affects_the_same_members_before_and_after_its_commit(team, path, expected):
    team.write(path, "x = 1")
    assert team.affected() == expected
    team.commit()
    assert team.affected() == expected


def test_later_work_on_the_base_does_not_count(team):
    team.git("switch", "main")
    team.write("noxfile.py")
    team.commit()
    team.git("switch", "work")
    assert team.run("affected") == "No member is affected.\n"


def test_a_moved_file_affects_both_members(team):
    team.git("mv", "apps/app/src/app/x.py", "apps/solo/solo/x.py")
    assert team.affected() == ["app", "solo"]


def test_a_removed_member_affects_its_users(team):
    team.git("rm", "-r", "bücher/base")
    assert team.affected() == ["app"]


def test_a_sibling_used_only_in_tests_counts(team):
    team.member("apps/extra", "extra", more='[dependency-groups]\ndev = ["solo"]')
    team.commit()
    team.write("apps/solo/solo/x.py")
    assert team.affected("HEAD") == ["extra", "solo"]


@pytest.mark.parametrize("place", ["uv.lock", "pyproject.toml"])
@pytest.mark.parametrize(
    ("pin", "expected"),
    [("other", ["solo"]), ("speedup", ["solo"]), ("deep", EVERYONE), ("runner", EVERYONE), ("plugin", EVERYONE)],
)
def test_a_pin_affects_its_users(team, place, pin, expected):
    team.edit(place, f"{pin}==1", f"{pin}==2")
    team.edit(place, f'"{pin}", version = "1"', f'"{pin}", version = "2"')
    assert team.affected() == expected


def test_without_a_lock_pins_are_traced_through_what_is_installed(team):
    team.git("rm", "uv.lock")
    team.edit("pyproject.toml", '["runner"]', "[]")
    team.member("bücher/base", "base", "packaging")
    team.member("apps/solo", "solo", "pydantic", src="")
    team.member("apps/unknown", "unknown", "not-installed-here")
    team.commit()
    team.edit("pyproject.toml", "deep==1", "annotated-types==1")
    assert team.affected("HEAD") == ["solo", "unknown"]


def test_root_settings_affect_all(team):
    team.write("pyproject.toml", ROOT + "[tool.ruff]\nline-length = 80")
    assert team.affected() == EVERYONE


def test_a_root_that_is_a_package_owns_its_code(team):
    team.member(".", "top", more=ROOT)
    team.commit()
    team.write("src/top/x.py")
    team.edit("pyproject.toml", "1.0.0", "1.1.0")
    assert team.affected("HEAD") == ["top"]


def test_dependants_and_order_agree_on_random_graphs(team):
    rng = random.Random(1)
    for number in range(30):
        team.member(f"apps/p{number}", f"p{number}", *(f"p{n}" for n in rng.sample(range(number), min(number, 2))))
    workspace = Workspace.find(team.root)
    order = [member.name for member in workspace.in_order()]
    for name, member in workspace.members.items():
        users = {other for other in order if other != name and member in workspace.with_dependencies(other)}
        assert workspace.dependants([name]) == users
        assert all(order.index(user) > order.index(name) for user in users)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("affected --base nowhere", "git fetch"),
        ("smoke nobody", "Choose from: app, base, solo"),
        ("smoke app --base main", "not both"),
        ("grpah", "invalid choice"),
    ],
)
def test_bad_arguments_are_explained(team, arguments, message):
    assert message in team.run(*arguments.split(), code=1)


@pytest.mark.parametrize(
    ("text", "message"),
    [("[", "not valid TOML"), ("", "no [project] name"), ('\ufeff[project]\r\nname = "APP"', "Both")],
)
def test_a_bad_member_is_explained(team, text, message):
    team.write("apps/solo/pyproject.toml", text)
    assert message in team.run("graph", code=1)


def test_check_reports_every_broken_rule(team):
    team.member("bücher/base", "base", "app>=2", code="import solo\ndef f():\n    import pytest, nowhere\n")
    team.write("apps/solo/solo/bad.py", "def")
    team.skill("one", "two", code=SKILL + "import two")
    team.skill("two", code="raise SystemExit(3)")
    printed = "\n".join(json.loads(team.run("check", "--json", code=1))["failures"])
    for message in (
        "Dependency cycle",
        "base requires app>=2, but app is at 1.0.0",
        "__init__.py:1 imports solo, which base does not declare",
        "__init__.py:3 imports pytest",
        "imports nowhere",
        "bad.py:1 is not valid Python",
        "imports two, another skill",
        "one depends on two, another skill",
        "two: ",
    ):
        assert message in printed


def test_check_passes_until_the_manifest_drifts(team):
    extra = '[project.optional-dependencies]\nx = ["pydantic"]'
    team.member("apps/lazy", "lazy", code="def f():\n    import pydantic, pydantic_core\n", more=extra)
    team.skill("one")
    team.manifest("one")
    team.commit()
    assert "All checks pass" in team.run("check")
    team.skill("one", code=SKILL.replace("name: str", "name: int"))
    assert "manifest of one is out of date" in team.run("check", code=1)


@pytest.mark.skipif(not shutil.which("uv"), reason="needs uv")
def test_smoke_uses_the_lowest_dependency_and_never_a_stranger(team, tmp_path, monkeypatch):
    for name, version, code in [("client", "1", ""), ("client", "2", "NEW = 1"), ("base", "1.5", "1 / 0")]:
        with zipfile.ZipFile(tmp_path / f"{name}-{version}-py3-none-any.whl", "w") as wheel:
            info = f"{name}-{version}.dist-info"
            wheel.writestr(f"{name}.py", code)
            wheel.writestr(f"{info}/METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n")
            wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
            wheel.writestr(f"{info}/RECORD", "")
    team.write("uv.toml", f"no-index = true\nfind-links = [{json.dumps(str(tmp_path))}]")
    monkeypatch.setenv("UV_CACHE_DIR", str(tmp_path / "cache"))
    team.member("bücher/base", "base", "client>=1", code="from client import NEW")
    assert "cannot import name 'NEW'" in team.run("smoke", "base", code=1)
    team.edit("bücher/base/pyproject.toml", "client>=1", "client>=2")
    assert "ok      app (modules imported: 2" in team.run("smoke", "app")
    team.commit()
    assert "No package" in team.run("smoke", "--base", "HEAD")


@pytest.mark.parametrize(
    ("examples", "printed"),
    [("[]", "dry runs: 1"), ('[{"input": {"nom": "A"}}]', "in a dry run of greet")],
)
def test_the_probe_dry_runs_skills(team, examples, printed):
    team.skill("one")
    team.manifest("one")
    team.skill("one", code=SKILL.replace("Effect.READ", f"Effect.READ, examples={examples}"))
    team.write("apps/one/src/one-1.dist-info/METADATA", "Name: one\nVersion: 1\n")
    team.write("apps/one/src/one-1.dist-info/RECORD", "one/__init__.py,,\n")
    team.write("apps/one/src/one-1.dist-info/entry_points.txt", "[agent_skills]\none = one\n")
    command = [sys.executable, "-B", "-m", "agent_skills_workspace.probe", "one"]
    done = subprocess.run(command, cwd=Path(team.root, "apps/one/src"), capture_output=True, text=True, check=False)
    assert printed in done.stdout + done.stderr
    assert (done.returncode == 0) == (examples == "[]")
