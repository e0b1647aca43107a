import importlib
import json
import site
import sys
from pathlib import Path

import pytest
from agent_skills_core.manifest import write_manifest
from agent_skills_runtime import BlockingRuntime, Config, ConfigError, Runtime

SOURCE = """
from pathlib import Path
from agent_skills_core import Effect, Input, Output, Settings, skill
Path("imported").touch()
class Ask(Input): ...
class Reply(Output):
    word: str
class Own(Settings):
    word: str
@skill(effect=Effect.READ)
async def NAME(ask: Ask, *, own: Own) -> Reply:
    return Reply(word=own.word)
"""


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Lays a package out as pip does, and returns its folder."""
    packages = tmp_path / "site"
    packages.mkdir()
    monkeypatch.syspath_prepend(packages)

    def add(name, skill_name=None, editable=False, target=None):
        module = f"fake_{name}"
        folder = (tmp_path / "checkout" if editable else packages) / module
        folder.mkdir(parents=True)
        (folder / "__init__.py").write_text(SOURCE.replace("NAME", skill_name or name))
        info = packages / f"{module}-2.1.0.dist-info"
        info.mkdir()
        (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {module}\nVersion: 2.1.0\n")
        (info / "entry_points.txt").write_text(f"[agent_skills]\n{name} = {target or module}\n")
        if editable:
            (packages / f"{module}.pth").write_text(str(folder.parent))
            site.addsitedir(str(packages))
        importlib.invalidate_caches()
        write_manifest(module)
        del sys.modules[module]
        Path("imported").unlink()
        return folder

    yield add
    for module in [module for module in sys.modules if module.startswith("fake_")]:
        del sys.modules[module]


@pytest.mark.parametrize("editable", [False, True])
async def test_nothing_is_imported_before_the_first_call(install, editable):
    install("alpha", editable=editable)
    async with Runtime.discover(settings={"alpha": {"word": "hi"}}) as runtime:
        info = runtime.describe("alpha").to_json()
        assert (info["version"], info["distribution"]) == ("2.1.0", "fake-alpha")
        assert not Path("imported").exists()
        assert await runtime.call("alpha@2") == {"word": "hi"}
        assert Path("imported").exists()


@pytest.mark.parametrize("damage", ["missing", "garbage", "newer", "settings", "module"])
async def test_a_broken_package_is_reported_and_fails_the_start_only_if_named(install, damage):
    install("alpha")
    manifest = install("beta", target=".beta" if damage == "module" else None) / "skill.json"
    document = json.loads(manifest.read_text())
    document["skills"][0]["settings_schema"] = {"properties": 5}
    manifest.write_text({"newer": '{"format": 9}', "settings": json.dumps(document)}.get(damage, "{"))
    if damage == "missing":
        manifest.unlink()
    async with Runtime(settings={"alpha": {"word": "hi"}}) as runtime:
        assert {problem.package: problem.reason for problem in runtime.problems}["beta"]
        assert await runtime.call("alpha") == {"word": "hi"}
    with pytest.raises(ConfigError, match="package beta"):
        Runtime(config={"package": {"beta": {}}})


@pytest.mark.parametrize(
    ("code", "reason"), [("import not_there", "not_there"), (SOURCE.replace("READ", "WRITE"), "does not match")]
)
async def test_code_that_fails_or_belies_its_manifest_never_runs(install, code, reason):
    (install("alpha") / "__init__.py").write_text(code.replace("NAME", "alpha"))
    async with Runtime(config={"enable": "alpha"}) as runtime:
        error = (await runtime.run("alpha")).error
        assert (error.kind, error.applied, reason in error.message) == ("misconfigured", False, True)


async def test_a_clash_names_both_packages(install):
    install("alpha", "same")
    install("beta", "same")
    with pytest.raises(ConfigError, match=r"fake-alpha.*fake-beta"):
        Runtime()
    async with Runtime(config={"package": {"alpha": {"enabled": False}}}) as runtime:
        assert runtime.describe("same").package == "beta"


async def test_each_package_gets_only_its_own_settings(install, monkeypatch):
    names = ["alpha", "beta", "gamma", "delta", "omega"]
    for name in names:
        install(name)
    monkeypatch.setenv("WORD", "a")
    monkeypatch.setenv("SKILL_BETA_WORD", "b")
    words = {"alpha": {"env": "WORD"}, "delta": {"env": "NOT_SET_ANYWHERE"}, "omega": {"file": "lost"}}
    config = {"enable": names, "package": {name: {"settings": {"word": word}} for name, word in words.items()}}
    async with Runtime(config=config) as runtime:
        assert [(await runtime.run(name)).data for name in names] == [{"word": "a"}, {"word": "b"}, None, None, None]
        found = {problem.package: problem.unconfigured for problem in await runtime.diagnose()}
        assert [found.get(name) for name in names] == [None, None, True, False, False]


def test_a_path_package_is_imported_only_when_it_has_changed(tmp_path):
    (tmp_path / "app").mkdir()
    config = tmp_path / "app" / "skills.toml"
    config.write_bytes(b'\xef\xbb\xbf[package.mine]\r\npath = "mine.py"\r\n')
    for name, imported in [("first", True), ("first", False), ("other", True)]:
        (tmp_path / "app" / "mine.py").write_text(SOURCE.replace("NAME", name))
        with BlockingRuntime.from_file(config) as runtime:
            assert [info.name for info in runtime.skills() if info.package == "mine"] == [name]
        assert Path("imported").exists() == imported
        Path("imported").unlink(missing_ok=True)
        for module in [module for module in sys.modules if module.startswith("agent_skills_path_")]:
            del sys.modules[module]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[skill.alpha]\nretries = -1", "retries"),
        ("[skill.alpha]\ntimeout = 0", "timeout"),
        ("[skill.alpha]\ntimeuot = 1", "timeout"),
        ('[skill.alpha]\nrate_limit = "often"', "10/minute"),
        ('[skill.alpha]\nstate = "x"', "top of the file"),
        ("timeout = 1", r"under \[skill.NAME\]"),
        ("[skill.alpah]", "names no skill.*alpha"),
        ("[package.alpah]", "not installed.*alpha"),
        ("[package.alpha.settings]\nwrod = 1", "no setting.*word"),
        ('[package.mine]\npath = "~nobody_at_all/x.py"', "does not exist"),
        ('[package.mine]\npath = "empty.py"', "has no skills"),
        ('[package.mine]\npath = "bad.py"', "ZeroDivisionError"),
        ("enable = [", "not valid TOML"),
        (r'state = "C:\Users"', "line 1.*backslash"),
        (r'state = "data\new"', "state: the path holds a control character"),
        ("# é", "UTF-8"),
        pytest.param("#" * (2 << 20), "larger than", id="huge"),
    ],
)
def test_a_bad_config_says_what_is_wrong(install, text, message):
    install("alpha")
    Path("empty.py").touch()
    Path("bad.py").write_text("1 / 0")
    Path("skills.toml").write_text(text, "latin-1")
    with pytest.raises(ConfigError, match=message):
        Runtime.discover()


@pytest.mark.parametrize("text", ["10/minute", "10 / Min", "10 per minute", "10/minutes"])
def test_a_rate_is_read_as_people_write_it(text):
    assert Config.parse({"skill": {"a": {"rate_limit": text}}}).skill["a"].rate_limit == (10, 60)
