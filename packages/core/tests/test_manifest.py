import json
import subprocess
import sys
from importlib.resources import files
from pathlib import Path

import pytest
from agent_skills_core import Effect, Example, Input, Output, skill
from agent_skills_core.loading import Sources, skills_in
from agent_skills_core.manifest import Manifest, ManifestError, build_manifest, manifest_path, manifest_schema
from agent_skills_core.testing import Harness, check_examples, check_manifest, mismatch
from jsonschema import Draft202012Validator

SOURCE = '''
from collections.abc import AsyncIterator
from pydantic import SecretStr
from agent_skills_core import *

class Keys(Settings):
    token: SecretStr

class Page(Output):
    file: File

@skill(effect=Effect.READ, retry=1, errors={OSError: ErrorKind.UNAVAILABLE}, examples=[{}], tags=["é"])
async def pages(request: Input, *, keys: Keys) -> AsyncIterator[Page]:
    """Read pages."""
    yield
'''
SHIPPED = json.loads((files("agent_skills_core") / "skill.schema.json").read_text("utf-8"))


@pytest.fixture
def package(tmp_path, monkeypatch):
    (tmp_path / "demo_skills").mkdir()
    (tmp_path / "demo_skills/__init__.py").write_text(SOURCE, "utf-8")
    monkeypatch.syspath_prepend(tmp_path)
    yield "demo_skills"
    sys.modules.pop("demo_skills", None)


def test_shipped_schema_is_in_step_and_accepts_the_first_party_manifests():
    assert manifest_schema() == SHIPPED
    Draft202012Validator.check_schema(SHIPPED)
    for path in Path(__file__).parents[3].glob("skills/*/src/*/skill.json"):
        Draft202012Validator(SHIPPED).validate(json.loads(path.read_bytes()))


def test_manifest_is_written_read_back_and_checked(package, tmp_path):
    with pytest.raises(AssertionError, match="is missing"):
        check_manifest(package)
    assert subprocess.run([sys.executable, "-m", "agent_skills_core.manifest", package], cwd=tmp_path).returncode == 0
    path = manifest_path(package)
    text = path.read_text("utf-8")
    Draft202012Validator(SHIPPED).validate(json.loads(text))
    path.write_text(text, "utf-8-sig", newline="\r\n")
    check_manifest(package)
    [spec] = Manifest.read(path).skills
    assert spec.stream and spec.settings_schema["required"] == ["token"]
    path.write_text(text.replace("Read pages", "Old"), "utf-8")
    with pytest.raises(AssertionError, match="out of date"):
        check_manifest(package)


def test_unusable_manifest_says_why(package, tmp_path):
    entries = build_manifest(package).to_json()["skills"]
    for document, why in [
        ({"format": 2}, "Upgrade"),
        ({"format": 1}, "skills"),
        ({"format": 1, "skills": entries * 2}, "two"),
    ]:
        (tmp_path / "skill.json").write_text(json.dumps(document))
        with pytest.raises(ManifestError, match=why):
            Manifest.read(tmp_path / "skill.json")
    for function, module, why in [
        (manifest_path, "no_such_module", "not installed"),
        (manifest_path, "difflib", "single file"),
        (build_manifest, "json", "no skills"),
    ]:
        with pytest.raises(ManifestError, match=why):
            function(module)


def test_path_package_is_reloaded_after_an_edit_and_refuses_a_clash(tmp_path):
    (tmp_path / "a.py").write_text(SOURCE, "utf-8")
    (tmp_path / "test_a.py").write_text("raise SystemExit")
    assert (
        list(skills_in(*Sources.read(tmp_path).modules()))
        == list(skills_in(*Sources.read(tmp_path).modules()))
        == ["pages"]
    )
    (tmp_path / "a.py").write_text(SOURCE.replace("def pages", "def sheet"), "utf-8")
    assert list(skills_in(*Sources.read(tmp_path / "a.py").modules())) == ["sheet"]
    (tmp_path / "b.py").write_bytes((tmp_path / "a.py").read_bytes())
    with pytest.raises(TypeError, match="two skills"):
        skills_in(*Sources.read(tmp_path).modules())


class Number(Input):
    n: int


class Twice(Output):
    n: int


def doubling(*examples):
    @skill(effect=Effect.READ, examples=examples)
    def double(request: Number) -> Twice:
        return Twice(n=request.n * 2)

    return double


async def test_examples_are_checked_and_run():
    good = doubling(Number(n=1), {"n": 1}, {"input": {"n": 2}, "output": {"n": 4}})
    check_examples(good)
    async with Harness(good) as harness, Harness(doubling(Example(input={"n": 1}, output={"n": 3}))) as wrong:
        await harness.run_examples()
        with pytest.raises(AssertionError, match="n is 2, not 3"):
            await wrong.run_examples()
    for example in ({"n": "x"}, Example(input={"n": 1}, output={"n": "x"})):
        with pytest.raises(AssertionError, match="example 1: invalid"):
            check_examples(doubling(example))
    assert mismatch({"a": [{"b": 1}]}, {"a": [{}]}) == "a[0].b is missing"
    assert mismatch(1, True)
