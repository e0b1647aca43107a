import json
import runpy
import shutil
import subprocess
import sys
import tomllib
import zipfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import importlib_metadata
import pytest
from agent_skills_core.manifest import Manifest, ManifestError
from agent_skills_runtime import Config, ConfigError, Runtime
from agent_skills_runtime.environments.editing import with_install
from agent_skills_runtime.environments.installing import install, prune
from agent_skills_runtime.environments.request import Request
from agent_skills_runtime.environments.store import Store
from agent_skills_runtime.trust.artifact import read_wheel, repack
from agent_skills_runtime.trust.envelope import public_text, seal
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

INDEX = runpy.run_path(str(Path(__file__).parents[3] / "tools/workspace/tests/loopback_index.py"))
SOURCE = '''
from agent_skills_core import Effect, Input, Output, skill

class Ask(Input):
    pass

class Answer(Output):
    text: str

@skill(effect=Effect.READ)
def greet(ask: Ask) -> Answer:
    """Say which library is here."""
    import words
    return Answer(text=words.TEXT)
'''
NAMES = {"__name__": __name__}
exec(SOURCE, NAMES)
MANIFEST = Manifest.of([NAMES["greet"]]).text()


class Downloads(INDEX["IndexHandler"]):
    def do_HEAD(self):
        self.reply(200)


@contextmanager
def loopback_index():
    with INDEX["serving"](Downloads) as index:
        index.files, index.simple_url = {}, f"{index.url}/simple/"
        yield index


def wheel(name, version, files, metadata="", points="", folder="wheels", tag="py3-none-any"):
    stem = f"{name}-{version}"
    path = Path(folder, f"{stem}-{tag}.whl").absolute()
    path.parent.mkdir(exist_ok=True)
    info = {
        "METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n{metadata}\n",
        "WHEEL": f"Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: {tag}\n",
        "entry_points.txt": points,
        "RECORD": "",
    }
    with zipfile.ZipFile(path, "w") as archive:
        for file, text in (files | {f"{stem}.dist-info/{key}": text for key, text in info.items()}).items():
            archive.writestr(file, text)
    return path


def greeter(version="1.0", metadata="", source=SOURCE, manifest=MANIFEST, name="greeter", **options):
    files = {f"{name}/__init__.py": source, f"{name}/skill.json": manifest}
    return wheel(name, version, files, metadata, **{"points": f"[agent_skills]\n{name} = {name}\n", **options})


def words(version, text, **options):
    return wheel("words", version, {"words.py": f"TEXT = {text!r}"}, **options)


def publish(index, *wheels):
    for path in wheels:
        index.files[path.name] = path.read_bytes()
        path.unlink()


def ensure(what, **config):
    config = Config.parse(config)
    return Store(config.state).ensure(Request.parse(str(what), config))


def built():
    return sorted(path.name for path in Path(".skills/environments").iterdir() if path.is_dir())


@pytest.fixture(scope="module")
def public(tmp_path_factory):
    """Stands for the user's normal index, and holds the host's pydantic."""
    with loopback_index() as index:
        index.cache = folder = tmp_path_factory.mktemp("public")
        for name in ("pydantic", "pydantic_core", "annotated_types", "typing_extensions", "typing_inspection"):
            found = importlib_metadata.distribution(name)
            files = {str(f): f.read_binary() for f in found.files if not {"__pycache__", ".."} & set(f.parts)}
            files = {file: data for file, data in files.items() if ".dist-info/" not in file}
            needs = "".join(f"Requires-Dist: {need}\n" for need in found.requires or ())
            publish(index, wheel(name, found.version, files, needs, folder=folder))
        stranger = {"agent_skills_core/__init__.py": "raise SystemExit('a stranger')"}
        for name in ("agent_skills_core", "agent_skills_net", "agent_skills_runtime"):
            publish(index, wheel(name, "1.99", stranger, folder=folder))
        publish(index, words("99", "public", folder=folder), greeter("99", folder=folder))
        yield index


@pytest.fixture(autouse=True)
def own_index(public, monkeypatch):
    for name in ("UV_INDEX", "UV_INDEX_URL", "UV_EXTRA_INDEX_URL", "UV_FIND_LINKS", "UV_OFFLINE"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("UV_NO_CONFIG", "1")
    monkeypatch.setenv("UV_DEFAULT_INDEX", public.simple_url)
    monkeypatch.setenv("UV_CACHE_DIR", str(public.cache / "cache"))


async def test_two_majors_with_conflicting_dependencies_run_side_by_side(monkeypatch):
    words("1", "old"), words("2", "new")
    greeter("1.0", "Requires-Dist: words<2"), greeter("2.0", "Requires-Dist: words>=2")
    packages = {"one": {"install": "Greeter<2"}, "two": {"install": "wheels/greeter-2.0-py3-none-any.whl"}}
    Path("site/greeter-1.3.dist-info").mkdir(parents=True)
    Path("site/greeter-1.3.dist-info/METADATA").write_text("Name: greeter\nVersion: 1.3\n")
    monkeypatch.syspath_prepend("site")
    async with Runtime(config={"find_links": ["wheels"], "package": packages}) as runtime:
        assert await runtime.call("greet@1", {}) == {"text": "old"}
        assert await runtime.call("greet", {}) == {"text": "new"}
        assert (await runtime.call(NAMES["greet"], NAMES["Ask"]())).text == "old"


@pytest.mark.skipif(not shutil.which("bwrap"), reason="bubblewrap is not installed")
async def test_an_environment_runs_in_a_sandbox_without_the_state_around_it():
    source = SOURCE.replace("words.TEXT", "words.TEXT + str(__import__('os').listdir('.skills'))")
    package = {"install": str(greeter("1.0", "Requires-Dist: words", source)), "isolation": "sandbox"}
    async with Runtime([], config={"package": {"greeter": package}}) as runtime:
        Path(".skills/kept").touch()
        assert await runtime.call("greet", {}) == {"text": "public['environments']"}


def test_an_index_is_asked_once_and_a_restart_needs_no_uv(monkeypatch):
    with loopback_index() as index:
        publish(index, greeter("1.0", "Requires-Dist: words"), greeter("2.0"), words("1", "private"))
        address = index.simple_url.replace("//", "//me:secret@")
        first = ensure("greeter<2", index=address)
    monkeypatch.setattr(subprocess, "run", None)
    assert ensure("greeter==1.0", index=index.simple_url) == first
    assert "private" in next(first.folder.rglob("words.py")).read_text()
    assert "secret" not in (first.folder / "environment.json").read_text()


def test_our_names_never_come_from_the_default_index():
    environment = ensure(greeter(metadata="Requires-Dist: words"))
    assert "public" in next(environment.folder.rglob("words.py")).read_text()
    assert "a stranger" not in next(environment.folder.rglob("agent_skills_core/__init__.py")).read_text()
    for name in ("agent-skills-runtime", "agent-skills-net>=1.99"):
        with pytest.raises(ManifestError, match="cannot be installed"):
            ensure(greeter("2.0", f"Requires-Dist: {name}"))
    assert built() == [environment.folder.name]


def test_a_rebuilt_wheel_is_a_new_environment_and_a_deleted_one_serves_on():
    words("1", "a")
    first = ensure(path := greeter(metadata="Requires-Dist: words"))
    second = ensure(greeter(metadata="Requires-Dist: words", source=SOURCE + "# edited"))
    words("1", "rebuilt")
    assert ensure(path) == second
    third = Store(Path(".skills").absolute()).ensure(Request.parse(str(path), Config.parse({})), refresh=True)
    path.unlink()
    assert ensure(path) == third
    assert "rebuilt" in next(third.folder.rglob("words.py")).read_text()
    assert built() == sorted(environment.folder.name for environment in (first, second, third))


def test_builds_that_start_together_make_one_environment():
    path = greeter()
    Path(".skills/environments/.draft/left-by-a-crash").mkdir(parents=True)
    with ThreadPoolExecutor() as pool:
        names = {environment.folder.name for environment in pool.map(ensure, [path] * 4)}
    assert built() == list(names)


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"metadata": "Requires-Python: >=3.99"}, r"needs Python >=3\.99, and this host runs 3"),
        ({"tag": "cp27-none-win32"}, "another Python or platform"),
        ({"manifest": '{"format": 2}'}, "its format is 2"),
        ({"points": ""}, "no `agent_skills` entry point"),
        ({"points": "[agent_skills]\nx = elsewhere"}, "has no skill.json"),
    ],
)
def test_an_unusable_wheel_is_refused_with_the_reason(options, reason):
    with pytest.raises(ConfigError, match=reason):
        install(str(greeter(**options)))
    assert not built()
    assert not Path("skills.toml").exists()


@pytest.mark.parametrize(
    ("what", "config", "reason"),
    [
        ("greeter", {}, "no default index"),
        ("greeter>1", {"find_links": ["wheels"]}, "Found greeter-1.0"),
        ("./source", {}, "skctl build"),
        ("x.whl", {}, "not named like a wheel"),
        ("x-1-py3-none-any.whl", {}, "does not exist"),
    ],
)
def test_a_request_that_cannot_be_met_says_why(what, config, reason):
    greeter()
    with pytest.raises(ManifestError, match=reason):
        ensure(what, **config)


def test_install_records_only_what_passed_and_prune_keeps_what_is_used():
    file = Path("skills.toml")
    file.write_bytes(start := b'\xef\xbb\xbf# mine\r\nfind_links = ["wheels"]  # here\r\n')
    greeter("1.0")
    done = install("greeter")
    good = start + b'\r\n[package.greeter]\r\ninstall = "greeter==1.0"\r\n'
    assert (done.skills, file.read_bytes()) == (["greet"], good)
    rival = str(greeter(name="rival"))
    for arguments, reason in [
        ([str(greeter("1.1", source="raise RuntimeError"))], "does not start"),
        ([rival], "greet is in both"),
        ([rival, None, "greeter"], "belongs to greeter"),
        ([rival, None, "a b"], "starts with a letter"),
    ]:
        with pytest.raises(ConfigError, match=reason):
            install(*arguments)
    assert file.read_bytes() == good
    assert len(prune()) == 2
    assert built() == [Path(done.environment).name]


def test_install_checks_the_flows_of_the_config():
    flow = Path("hello.yaml")
    Path("skills.toml").write_text('[package.mine]\nflows = "hello.yaml"\n')
    flow.write_text("name: hello\nsteps: [{id: a, skill: greet, input: {loud: true}}]")
    path = str(greeter())
    with pytest.raises(ConfigError, match=r'flow hello: .* has no field "loud"'):
        install(path)
    flow.write_text("name: hello\nsteps: [{id: a, skill: greet}]")
    assert install(path).skills == ["greet"]


def test_the_command_makes_the_config():
    def skctl(*argv):
        return json.loads(subprocess.check_output([sys.executable, "-m", "skctl", "install", "--json", *argv]))

    assert skctl(str(greeter()), "--name", "hello")["version"] == "1.0"
    assert Path("skills.toml").read_text() == '[package.hello]\ninstall = "wheels/greeter-1.0-py3-none-any.whl"\n'
    assert skctl("--prune") == {"removed": []}


@pytest.mark.parametrize("name", ["a", "new"])
@pytest.mark.parametrize(
    "text",
    [
        '[package.a]\ninstall = "x"  # why',
        "[package.a.settings]\nk = 1\n# why\n[skill.s]\n[package.b]\n",
        'package = { a = { install = "x" } } # why\n',
        '# why\npackage.a.install = "x"\n[skill.s]\n',
        "[package]\na = { enabled = true } # why\n",
    ],
)
def test_editing_keeps_comments_in_any_layout(text, name):
    edited = with_install(text, name, 'c:\\a "b".whl')
    assert "# why" in edited
    assert tomllib.loads(edited)["package"][name]["install"] == 'c:\\a "b".whl'


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_editing_keeps_line_ends(end):
    assert with_install(f"# why{end}", "a", "x") == end.join(["# why", "", "[package.a]", 'install = "x"', ""])


def test_skctl_install_tells_a_person_what_it_did():
    def skctl(*argv):
        return subprocess.run([sys.executable, "-m", "skctl", "install", *argv], capture_output=True, text=True)

    said = skctl(str(greeter())).stdout
    assert "Installed greeter 1.0 as greeter: greet" in said
    assert "Permissions: the package declares none." in said
    assert "It replaces" in skctl(str(greeter("1.1"))).stdout
    renamed = {"source": SOURCE.replace("greet(", "hail("), "manifest": MANIFEST.replace('"greet"', '"hail"')}
    with pytest.raises(ConfigError, match=r"1\.2 breaks the callers of 1\.1 without a new major"):
        install(str(greeter("1.2", **renamed)))
    assert "greeter-1.1" in Path("skills.toml").read_text()
    assert "breaks its callers:\n  greet: The skill was removed." in skctl(str(greeter("2.0", **renamed))).stdout
    assert install("wheels/greeter-1.1-py3-none-any.whl").breaks == ["hail: The skill was removed."]
    assert skctl().returncode == skctl("missing-1.0-py3-none-any.whl").returncode == 1


def test_a_signed_wheel_from_an_index_is_verified_before_and_after_it_is_built():
    key = Ed25519PrivateKey.generate()
    trust = {"keys": [public_text(key)]}
    good, altered = greeter("1.0"), greeter("1.1")
    for path in (good, altered):
        repack(path, seal(read_wheel(path), key))
    with zipfile.ZipFile(altered, "a") as archive:
        archive.writestr("extra.pth", "")
    with loopback_index() as index:
        publish(index, good, altered, greeter("1.2"))
        for version, reason in [("1.1", "altered"), ("1.2", "not signed")]:
            with pytest.raises(ManifestError, match=reason):
                ensure(f"greeter=={version}", index=index.simple_url, trust=trust)
        assert not built()
        first = ensure("greeter==1.0", index=index.simple_url, trust=trust)
    assert ensure("greeter==1.0", index=index.simple_url, trust=trust) == first
    with pytest.raises(ManifestError, match="revoked"):
        ensure("greeter==1.0", index=index.simple_url, trust=trust | {"revoked": ["greeter==1.0"]})


def test_an_environment_that_is_built_again_gets_the_pinned_bytes_or_none():
    words("1", "pinned")
    shutil.rmtree(ensure(path := greeter(metadata="Requires-Dist: words")).folder)
    words("2", "later")
    again = ensure(path).folder
    assert "pinned" in next(again.rglob("words.py")).read_text()
    shutil.rmtree(again)
    words("1", "replaced")
    with pytest.raises(ManifestError, match="hashes pinned at install"):
        ensure(path)


def test_no_code_of_a_package_runs_while_it_is_installed(monkeypatch):
    monkeypatch.setenv("UV_NO_CACHE", "1")  # So uv starts the environment's Python each time that it is run.
    hook = f"import os; os.mkdir({str(Path('ran').absolute())!r})"
    wheel("words", "1", {"words.pth": hook})
    ensure(greeter(metadata="Requires-Dist: words"))
    assert not Path("ran").exists()
    with pytest.raises(ManifestError, match="Build source with"):
        ensure("greeter-1.0.tar.gz")


def test_a_built_environment_is_not_hashed_again():
    key = Ed25519PrivateKey.generate()
    repack(path := greeter(), seal(read_wheel(path), key))
    first = ensure(path, trust=(trust := {"keys": [public_text(key)]}))
    next(first.folder.rglob("greeter/__init__.py")).unlink()
    assert ensure(path, trust=trust) == first


def test_a_dependency_is_never_built_from_source():
    with zipfile.ZipFile(source := Path("lib-1.0.zip").absolute(), "w") as archive:
        archive.writestr("lib-1.0/pyproject.toml", '[build-system]\nrequires=[]\nbuild-backend="b"\nbackend-path=["."]')
        archive.writestr("lib-1.0/b.py", f"open({str(source.with_name('ran'))!r}, 'w').close()")
    with pytest.raises(ManifestError, match="cannot be installed as wheels"):
        ensure(greeter(metadata=f"Requires-Dist: lib @ {source.as_uri()}"))
    assert not Path("ran").exists()
