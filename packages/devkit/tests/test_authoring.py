import json
import os
import subprocess
import sys
import sysconfig
import tomllib
import zipfile
from types import SimpleNamespace

import pytest
from agent_skills_core import Effect, Input, Output, skill
from agent_skills_devkit import origin
from agent_skills_devkit.building import build
from agent_skills_devkit.cases import Case, read_cases
from agent_skills_devkit.checking import check
from agent_skills_devkit.portability import portability
from agent_skills_devkit.project import DevkitError, find_projects
from agent_skills_devkit.rules import metadata_validator, review
from agent_skills_devkit.scaffold import create_package, create_workspace
from agent_skills_devkit.signing import make_key, sign
from agent_skills_devkit.trials import run_cases
from pydantic import Field


def python(folder, *argv, code=0):
    done = subprocess.run([sys.executable, "-m", *argv], cwd=folder, capture_output=True, text=True)
    assert done.returncode == code, done.stdout + done.stderr
    return done.stdout


def test_a_new_workspace_passes_untouched(tmp_path):
    root = create_workspace("acme", tmp_path)
    python(root, "skctl", "init", "my-api", "--template", "rest")
    assert "sources" not in (root / "skills/my-api/pyproject.toml").read_text()
    assert (root / ".github/workflows/release.yml").exists()
    project = tomllib.loads((root / "pyproject.toml").read_text())
    for name in ("agent-skills-server", "agent-skills-flows", "agent-skills-bridges"):  # For serve, flow and export.
        assert name in project["dependency-groups"]["dev"]
        assert name in project["tool"]["uv"]["sources"]
    assert [r["level"] for r in json.loads(python(root, "skctl", "check", "--json"))] == ["advanced", "basic"]
    assert python(root, "skctl", "test") == "4 passed\n"
    python(root, "ruff", "check")
    python(root, "ruff", "format", "--check")
    python(root, "pytest", "-o", "pythonpath=skills/acme/src skills/my-api/src")


def test_a_workspace_tests_a_library_that_holds_no_skill(tmp_path, monkeypatch):
    root = create_workspace("acme", tmp_path)
    (root / "skills/shared").mkdir()
    (root / "skills/shared/pyproject.toml").write_text('[project]\nname = "acme-shared"\nversion = "1.0.0"\n')
    monkeypatch.setenv("PATH", sysconfig.get_path("scripts"), prepend=os.pathsep)
    python(root, "nox", "-s", "tests", "--", "acme-shared")
    (root / "skills/shared/test_shared.py").write_text("def test_fails():\n    assert False\n")
    assert "1 failed" in python(root, "nox", "-s", "tests", "--", "skills/shared", code=1)


def test_init_refuses_and_leaves_nothing(package):
    for name, options in [("demo", {}), ("../x", {}), ("x", {"template": "soap"})]:
        with pytest.raises(DevkitError):
            create_package(name, package.parent, **options)
    assert list(package.parent.iterdir()) == [package]


def test_our_packages_come_from_where_this_copy_did(tmp_path, monkeypatch):
    def source(record):
        found = [SimpleNamespace(read_text=lambda _: json.dumps(record))]
        monkeypatch.setattr(origin, "distributions", lambda name: found)
        return tomllib.loads(origin.sources(["skctl"]))["skctl"]

    url, wheel = "ssh://git@example.com/a.git", tmp_path / "skctl-1.0.0-py3-none-any.whl"
    git = source({"url": url, "vcs_info": {"vcs": "git", "commit_id": "abc"}})
    assert git == {"git": url, "rev": "abc", "subdirectory": "packages/skctl"}
    for record in ({}, {"url": wheel.as_uri(), "archive_info": {}}):
        with pytest.raises(DevkitError, match="--source"):
            source(record)
    wheel.touch()
    assert source({"url": wheel.as_uri(), "archive_info": {}}) == {"path": str(wheel)}


def test_drift_stops_a_build_until_it_is_fixed(package, edit):
    edit("timeout=10", "timeout=11")
    with pytest.raises(DevkitError, match="differs from the code of demo_greet"):
        build(find_projects(package)[0], package / "dist")
    assert check(package, fix=True)[0].fixed
    assert (package / python(package, "skctl", "build").strip()).is_file()


def test_new_permissions_are_drift(package, edit):
    edit("@skill(", 'import agent_skills_core\n\nNEEDS = agent_skills_core.Permissions(read=["/data"])\n\n\n@skill(')
    assert "its permissions" in str(check(package)[0].findings)
    [fixed] = check(package, fix=True)[0].fixed
    assert '"/data"' in (package / fixed).read_text()


def test_a_wheel_without_its_manifest_is_refused(package, edit):
    edit("[tool.mypy]", '[tool.uv.build-backend]\nwheel-exclude = ["*.json"]\n[tool.mypy]', "pyproject.toml")
    with pytest.raises(DevkitError, match="lacks agent_skill_demo/skill"):
        build(find_projects(package)[0], package / "dist")
    assert not (package / "dist").exists()


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("from pydantic", "from absent", "uv run"),
        ("from pydantic import Field", "import os; os._exit(0)", "ended its process"),
        ('{"person": "Ada"}', '{"who": "Ada"}', "[example]"),
    ],
)
def test_broken_code_is_reported(package, edit, old, new, said):
    edit(old, new)
    [report] = check(package)
    assert report.level is None
    assert said in str(report)


def test_a_path_without_skills_is_refused(tmp_path):
    for text, said in [(None, "skctl init"), ("", "holds no skills"), ("[", "not valid TOML")]:
        if text is not None:
            (tmp_path / "pyproject.toml").write_text(text)
        with pytest.raises(DevkitError, match=said):
            check(tmp_path)


def test_each_rule_names_its_place(tmp_path):
    class Loose(Input):
        rows: list
        pair: tuple[int, int] = Field(description="Two.", alias="a pair")
        more: dict[str, "Loose"] = Field(description="Others.")

    @skill(effect=Effect.WRITE, description="x" * 121, metadata={"owner": 1})
    async def loose(request: Loose) -> Output:
        return Output()

    (tmp_path / "team.json").write_text('{"properties": {"owner": {"type": "string"}}}')
    found = list(review(loose.spec(), metadata_validator(tmp_path / "team.json")))
    assert {(f.rule, f.where.rpartition(".")[2]) for f in found if f.severity == "error"} == {
        *[("summary", "loose"), ("tags", "loose"), ("description", "rows")],
        *[("provider", "rows"), ("provider", "a pair"), ("metadata", "owner")],
    }
    assert sum(f.severity == "note" for f in found) == 3
    assert "root" in next(portability("a", {"anyOf": [{"type": "object"}]})).message


@pytest.mark.parametrize(
    ("path", "rule", "good", "bad"),
    [
        ("items[0].n", "equals", 1, True),
        ("$.items[-1].n", "min", 1, 2),
        ("items.0.n", "max", 1, 0),
        ("items", "contains", {"n": 1}, {"n": 2}),
        ("text", "matches", "^a", "^b"),
        ("text", "length", 2, 3),
        ("items[4]", "exists", False, True),
    ],
)
def test_a_rule_holds_or_names_its_path(path, rule, good, bad):
    def broken(wanted):
        case = Case(skill="a", expect={path: {rule: wanted}})
        return [(f.rule, f.path) for f in case.failures({"items": [{"n": 1}], "text": "ab"})]

    assert (broken(good), broken(bad)) == ([], [(rule, path)])


@pytest.mark.parametrize(
    "line", ["{", '{"skill": "a", "ouput": {}}', '{"skill":"a","error":"timeout","output":{"a":1}}']
)
def test_a_bad_case_names_its_line(tmp_path, line):
    (tmp_path / "c.jsonl").write_text(f'\ufeff{{"skill": "a"}}\r\n\r\n{line}', "utf-8")
    with pytest.raises(DevkitError, match="jsonl:3: "):
        read_cases(tmp_path / "c.jsonl")


def test_a_failure_shows_file_line_rule_and_path(package, edit):
    edit('"contains": "Zoë"}}}', '"contains": "Bo"}}, "output": {"text": "", "x": 1}}', "tests/cases.jsonl")
    edit('"error": "invalid_input"}', '"error": "timeout"}\n{"skill": "demo_gret"}', "tests/cases.jsonl")
    shown = python(package, "skctl", "test", code=1)
    for part in ("cases.jsonl:1", "rule contains at text", "rule output at x", "expected timeout", "did you mean"):
        assert part in shown


def test_a_write_runs_only_when_allowed(package, edit):
    mark = package / "ran"
    edit("Effect.READ", "Effect.WRITE")
    edit("    return Greeting", f"    open({str(mark)!r}, 'w').close()\n    return Greeting")
    [project] = find_projects(package)
    assert [result.status for result in run_cases(project)] == ["previewed", "previewed", "passed"]
    assert not mark.exists()
    assert {result.status for result in run_cases(project, allow_writes=True)} == {"passed"}
    assert mark.exists()


def test_watch_follows_edits_and_never_repeats_a_write(package, edit):
    (package / "skills.toml").write_text('[package.demo]\npath = "src/agent_skill_demo"')
    command = [sys.executable, "-m", "skctl", "run", "demo_greet", "--person", "Ada", "--watch"]
    with subprocess.Popen(command, cwd=package, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as run:

        def shown():
            lines = []
            for line in run.stdout:
                if line.startswith("Waiting"):
                    break
                lines.append(line)
            return "".join(lines)

        try:
            assert "Hello, Ada" in shown()
            edit("Hello", "Howdy")
            assert "Howdy, Ada" in shown()
            edit("Effect.READ", "Effect.WRITE")
            assert "--dry-run" in shown()
        finally:
            run.terminate()


def test_settings_come_from_the_config_then_the_environment(package, edit, monkeypatch):
    edit("Output, skill", "Output, Settings, skill")
    edit("class Request", "class Style(Settings):\n    word: str\n\n\nclass Request")
    edit("request: Request", "request: Request, *, style: Style")
    edit('f"Hello', 'f"{style.word}')
    (package / "skills.toml").write_text('[package.demo]\nsettings = { word = "Hello" }')
    [project] = find_projects(package)
    assert run_cases(project)[0].status == "passed"
    monkeypatch.setenv("SKILL_DEMO_WORD", "Howdy")
    assert "Howdy, Ada" in str(run_cases(project)[0])


def test_a_package_is_certified_while_a_signed_wheel_holds_its_code(tmp_path):
    folder = create_package("words", tmp_path)
    wheel = build(find_projects(folder)[0], folder / "dist")
    assert check(folder)[0].level == "advanced"
    key = make_key(tmp_path / "key")
    sign(wheel, tmp_path / "key")
    assert f"level certified\n  signed by {key}" in python(folder, "skctl", "check")

    source = next(folder.glob("src/*/__init__.py"))
    original = source.read_bytes()
    source.write_bytes(original + b"# Edited.\n")
    assert check(folder)[0].level == "advanced"
    source.write_bytes(original)
    with zipfile.ZipFile(wheel, "a") as archive:
        archive.writestr("added.py", "")
    assert check(folder)[0].level == "advanced"
