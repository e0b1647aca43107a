import asyncio
import gc
import json
import logging
import os
import sys
from contextlib import AsyncExitStack
from pathlib import Path

import psutil
import pytest
from agent_skills_core.manifest import write_manifest
from agent_skills_runtime import BlockingRuntime, Runtime

SOURCE = """
import asyncio, os
from pathlib import Path
from agent_skills_core import Effect, ErrorKind, Input, Output, Retry, Settings, SkillError, skill
class Ask(Input):
    hold: str = ""
    fail: bool = False
class Reply(Output):
    word: str
    pid: int = 0
    {extra}
class Own(Settings):
    token: str{default}
@skill(effect=Effect.{effect}, retry=Retry(retries=0))
async def {name}(ask: Ask, *, own: Own) -> Reply:
    if ask.fail:
        raise SkillError(ErrorKind.UNAVAILABLE, "down")
    if ask.hold:
        Path(ask.hold).touch()
        while Path(ask.hold).exists():
            await asyncio.sleep(0.002)
    await asyncio.sleep(0.002)
    return Reply(word="{word}" + own.token, pid=os.getpid())
"""
MINE = '[package.mine]\npath = "mine.py"\n'
OTHER = '[package.other]\npath = "other.py"\n'
WORKER = 'isolation = "process"\n'
EXTRA = "more: int = 1"


def edit(word, name="mine", file=None, extra="", default=' = ""', effect="READ"):
    Path(file or f"{name}.py").write_text(SOURCE.format(**locals()))


def configure(text):
    Path("skills.toml").write_text(text)


async def word(runtime, name="mine", **arguments):
    return (await runtime.call(name, arguments))["word"]


def names(changes):
    return [change.package for change in changes]


@pytest.fixture
async def start():
    async with AsyncExitStack() as stack:

        async def make(config=MINE):
            configure(config)
            return await stack.enter_async_context(Runtime.from_file("skills.toml"))

        edit("one")
        edit("other", "other")
        yield make


@pytest.fixture
def install(tmp_path, monkeypatch):
    site = tmp_path / "site"
    (site / "swapped").mkdir(parents=True)
    monkeypatch.syspath_prepend(site)

    def put(version, **source):
        edit(version, "swapped", site / "swapped/__init__.py", **source)
        for old in site.glob("*.dist-info"):
            old.rename(site / f"swapped-{version}.dist-info")
        info = site / f"swapped-{version}.dist-info"
        info.mkdir(exist_ok=True)
        (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: swapped\nVersion: {version}\n")
        (info / "entry_points.txt").write_text("[agent_skills]\nswapped = swapped\n")
        loaded = sys.modules.pop("swapped", None)
        manifest = write_manifest("swapped")
        del sys.modules["swapped"]
        if loaded:
            sys.modules["swapped"] = loaded
        return manifest

    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    yield put
    sys.modules.pop("swapped", None)


async def test_packages_are_added_upgraded_and_removed(start):
    runtime = await start()
    assert str(await runtime.reload()) == "nothing changed"
    edit("two")
    configure(MINE + OTHER)
    report = await runtime.reload()
    assert str(report) == "added other 0.0.0\nupgraded mine 0.0.0"
    assert (await word(runtime), await word(runtime, "other")) == ("two", "other")
    configure(OTHER)
    document = (await runtime.reload()).to_json()
    assert json.loads(json.dumps(document)) == document
    assert (document["ok"], document["removed"][0]["package"]) == (True, "mine")
    assert (await runtime.run("mine")).error.kind == "not_found"


@pytest.mark.parametrize("isolation", ["", WORKER])
async def test_a_running_call_finishes_on_the_old_version_and_still_counts(start, until, isolation):
    runtime = await start(MINE + isolation + "[skill.mine]\nconcurrency = 1\nqueue = 0")
    running = asyncio.create_task(word(runtime, hold="held"))
    await until(Path("held").exists)
    edit("two")
    assert (await runtime.reload()).ok
    assert (await runtime.run("mine")).error.kind == "rate_limited"
    Path("held").unlink()
    assert (await running, await word(runtime)) == ("one", "two")


async def test_a_rate_limit_is_not_reset(start):
    runtime = await start(MINE + '[skill.mine]\nrate_limit = "2/hour"')
    await word(runtime)
    edit("two")
    await runtime.reload()
    assert await word(runtime) == "two"
    assert (await runtime.run("mine")).error.kind == "rate_limited"


async def test_what_has_not_changed_keeps_its_worker_cache_and_breaker(start):
    runtime = await start(MINE + OTHER + WORKER + "[skill.other]\ncache_ttl = 600\nbreaker_failures = 1")
    pid = (await runtime.call("other"))["pid"]
    edit("two")
    assert names((await runtime.reload()).upgraded) == ["mine"]
    assert (await runtime.call("other", {"hold": ""}))["pid"] == pid
    await runtime.run("other", {"fail": True})
    edit("three")
    await runtime.reload()
    assert (await runtime.run("other")).cached
    assert (await runtime.run("other", {"fail": False})).error.kind == "circuit_open"


@pytest.mark.parametrize(
    ("config", "reason"),
    [
        ("[package", "not valid TOML"),
        ('state = "elsewhere"\n' + MINE, "state cannot change"),
        (MINE + '[package.gone]\npath = "gone.py"', "gone.py"),
        (MINE + "[skill.mien]", "names no skill"),
        (MINE + OTHER + 'settings.token = { file = "absent" }', "cannot read absent"),
    ],
)
async def test_a_bad_config_changes_nothing(start, config, reason):
    runtime = await start()
    edit("two")
    configure(config)
    report = await runtime.reload()
    assert (report.ok, report.changed, report.upgraded) == (False, False, ())
    assert reason in str(report)
    assert await word(runtime) == "one"


@pytest.mark.parametrize(
    "tail",
    [
        "def (",
        "raise SystemExit",
        "from agent_skills_core import health_check\n@health_check\ndef sick() -> bool: return False",
    ],
)
async def test_a_bad_edit_keeps_the_last_good_version(start, tail):
    runtime = await start()
    edit("two")
    Path("mine.py").write_text(Path("mine.py").read_text() + tail)
    assert not (await runtime.reload()).ok
    assert await word(runtime) == "one"


async def test_a_break_needs_a_new_major(start):
    runtime = await start()
    edit("two", effect="WRITE")
    text = str(await runtime.reload())
    assert "mine effect" in text
    assert 'version = "1.0.0" under [package.mine]' in text
    configure(MINE + 'version = "1.0.0"')
    assert str(await runtime.reload()).startswith("upgraded mine 0.0.0 -> 1.0.0")
    assert await word(runtime, "mine@1") == "two"
    configure(MINE + 'version = "0.9"')
    assert names((await runtime.reload()).rolled_back) == ["mine"]


async def test_renaming_a_package_hides_no_break(start):
    runtime = await start()
    edit("two", effect="WRITE")
    configure(MINE.replace(".mine", ".renamed"))
    assert "takes mine over" in str(await runtime.reload())
    assert await word(runtime) == "one"


async def test_a_rollback_reports_what_it_drops(start):
    runtime = await start()
    edit("two", extra=EXTRA)
    await runtime.reload()
    edit("one")
    (change,) = (await runtime.reload()).rolled_back
    assert "more" in change.notes[0]
    assert await word(runtime) == "one"


async def test_a_rotated_secret_or_variable_is_a_change(start, monkeypatch):
    Path("token").write_text("-first")
    runtime = await start(MINE + 'settings.token = { file = "token" }')
    assert await word(runtime) == "one-first"
    Path("token").write_text("-second")
    assert names((await runtime.reload()).upgraded) == ["mine"]
    assert await word(runtime) == "one-second"
    monkeypatch.setenv("SKILL_MINE_TOKEN", "-third")
    await runtime.reload()
    assert await word(runtime) == "one-third"


async def test_new_file_roots_apply(start):
    runtime = await start()
    configure('file_roots = ["data"]\n' + MINE)
    assert str(await runtime.reload()) == "applied the new config"
    assert runtime.files.roots == (Path("data").resolve(),)


async def test_an_imported_package_cannot_be_swapped_until_it_has_a_worker(start, install):
    install("1.0.0")
    runtime = await start()
    await word(runtime, "swapped")
    install("1.1.0")
    assert 'isolation = "process"' in str(await runtime.reload())
    assert await word(runtime, "swapped") == runtime.describe("swapped").version == "1.0.0"
    configure(MINE + "[package.swapped]\n" + WORKER)
    assert (await runtime.reload()).ok
    assert await word(runtime, "swapped") == "1.1.0"


async def test_a_broken_installed_package_keeps_its_last_good_version_and_blocks_nothing(start, install):
    manifest = install("1.0.0")
    runtime = await start()
    manifest.write_text("{")
    edit("two")
    report = await runtime.reload()
    assert (names(report.refused), names(report.upgraded)) == (["swapped"], ["mine"])
    assert await word(runtime, "swapped") == "1.0.0"


async def test_an_unconfigured_installed_package_is_added(start, install):
    runtime = await start()
    install("1.0.0", default="")
    report = await runtime.reload()
    assert (report.ok, names(report.added)) == (True, ["swapped"])


async def test_a_veto_stops_a_reload_and_listeners_hear_of_it(start):
    runtime = await start()
    heard = []
    runtime.on_reload(lambda report: 1 / 0)
    runtime.on_reload(heard.append)
    lift = runtime.before_reload(lambda registry: [] if "mine" in registry.by_name else ["a flow needs mine"])
    configure("")
    assert "a flow needs mine" in str(await runtime.reload())
    lift()
    lift = runtime.before_reload(lambda registry: 1 / 0)
    assert "ZeroDivisionError" in str(await runtime.reload())
    lift()
    await runtime.reload()
    await runtime.reload()
    assert [report.ok for report in heard] == [False, False, True]


async def test_closing_abandons_a_reload(start):
    runtime = await start()
    asked = asyncio.Event()

    async def veto(registry):
        asked.set()
        await asyncio.Event().wait()

    runtime.before_reload(veto)
    edit("two")
    reload = asyncio.create_task(runtime.reload())
    await asked.wait()
    await runtime.aclose()
    assert "closed" in str(await reload)
    assert "closed" in str(await runtime.reload())


async def test_watching_follows_edits_secrets_installs_and_a_mended_package(start, install, until):
    Path("token").write_text("-first")
    runtime = await start(MINE + 'settings.token = { file = "token" }\n')
    heard = []
    runtime.on_reload(heard.append)

    async def reported(text):
        await until(lambda: any(text in str(report) for report in heard))
        heard.clear()

    async with runtime.watch(interval=0.02):
        edit("two")
        await reported("upgraded mine")
        Path("token").write_text("-second")
        await reported("upgraded mine")
        assert await word(runtime) == "two-second"
        Path("more").mkdir()
        configure(MINE + '[package.more]\npath = "more"')
        await reported("refused")
        edit("more", "more", "more/skills.py")
        await reported("added more")
        install("1.0.0")
        await reported("added swapped")


def test_a_blocking_runtime_reloads_and_finds_a_config_that_appears():
    edit("one")
    with BlockingRuntime.discover() as runtime:
        heard = []
        runtime.on_reload(heard.append)
        assert not runtime.reload().changed
        configure(MINE)
        assert [runtime.reload()] == heard
        with runtime.watch():
            assert runtime.call("mine")["word"] == "one"


@pytest.mark.parametrize(("isolation", "swaps"), [("", 100), (WORKER, 12)])
async def test_swaps_under_load_lose_no_call_and_leak_nothing(start, until, caplog, isolation, swaps):
    caplog.set_level(logging.WARNING, "agent_skills")
    edit("0", effect="WRITE")
    runtime = await start(MINE + isolation)
    process, seen, going = psutil.Process(os.getpid()), set(), True

    async def load():
        while going:
            seen.add(await word(runtime))

    async def swap(numbers):
        nonlocal going
        going = True
        async with asyncio.TaskGroup() as group:
            callers = [group.create_task(load()) for _ in range(4)]
            for number in map(str, numbers):
                edit(number, effect="WRITE")
                assert names((await runtime.reload()).upgraded) == ["mine"]
                await until(lambda number=number: number in seen)
            going = False
        assert all(caller.done() for caller in callers)
        await until(lambda: len(runtime._swapper.live) == len(runtime._swapper.registry.packages))
        for _ in range(3):  # A model's class is freed in stages.
            gc.collect()
        return len(gc.get_objects()), process.num_fds(), len(process.children(recursive=True))

    objects, descriptors, processes = await swap(range(1, 3))
    after = await swap(range(3, 3 + swaps))
    assert after[0] - objects < 500 + 20 * swaps
    assert after[1] <= descriptors
    assert after[2] <= processes
