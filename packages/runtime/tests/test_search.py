import asyncio
import subprocess
import sys
from pathlib import Path

import pytest
from agent_skills_core import Effect, Example, Input, Output, SkillError, skill
from agent_skills_runtime import BlockingRuntime, ConfigError, Runtime
from agent_skills_runtime.config import SearchConfig
from agent_skills_runtime.package import SkillInfo
from agent_skills_runtime.search.index import Index
from pydantic import Field

MODEL = "Xenova/all-MiniLM-L6-v2"
SOURCE = '''
from agent_skills_core import Effect, Input, Output, skill
class Ask(Input): ...
class Reply(Output): ...
@skill(effect=Effect.READ)
def work(ask: Ask) -> Reply:
    """{}"""
    return Reply()
'''


class Ask(Input):
    pass


class Parcel(Input):
    waybill: str | None = Field(default=None, description="The barcode on the label.")


class Reply(Output):
    pass


@skill(effect=Effect.READ)
def forecast(ask: Ask) -> Reply:
    """Get the weather for a city."""


@skill(effect=Effect.WRITE, tags=["smtp"])
def send_email(ask: Ask) -> Reply:
    """Send an email."""


@skill(effect=Effect.READ, examples=[Example(input={}, description="Where is my shipment?")])
def track(ask: Parcel) -> Reply:
    """Follow a parcel."""


@skill(effect=Effect.WRITE)
def baoxiao(ask: Ask) -> Reply:
    """提交差旅报销的发票。"""


SKILLS = [forecast, send_email, track, baoxiao]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
async def runtime():
    async with Runtime(SKILLS) as runtime:
        yield runtime


async def names(runtime, query, **options):
    return [match.name for match in await runtime.search(query, **options)]


@pytest.mark.parametrize(
    ("query", "best"),
    [
        ("will it rain tomorrow?", "forecast"),
        ("sendEmail", "send_email"),
        ("\ufeff\uff33\uff2d\uff34\uff30\r\n", "send_email"),
        ("waybill", "track"),
        ("barcodes", "track"),
        ("shipment", "track"),
        ("上海天气怎么样", "forecast"),
        ("帮我给老板发email", "send_email"),
        ("我要报销上周打车花的钱", "baoxiao"),
        ("invoice", "baoxiao"),
    ],
)
async def test_finds_by_every_part_in_both_languages(runtime, query, best):
    assert await names(runtime, query, limit=1) == [best]


@pytest.mark.parametrize("query", ["", " ?! ", "the", "xyzzy qwfp", "knit a purple sweater", "我的猫很可爱", "\ud800"])
async def test_nothing_fits(runtime, query):
    assert await runtime.search(query) == []


@pytest.mark.parametrize(
    ("query", "limit", "cause"), [("a" * 10_001, 5, "10,000"), ("a", 0, "limit")], ids=["long", "0"]
)
async def test_bad_input_is_refused(runtime, query, limit, cause):
    with pytest.raises(SkillError, match=cause):
        await runtime.search(query, limit)


async def test_a_skill_that_is_not_granted_leaves_no_trace(runtime):
    query = "email the weather and the parcel"
    async with Runtime([forecast, track]) as smaller:
        alone = [(m.name, m.score) for m in await smaller.search(query)]
    granted = await runtime.search(query, may_call=lambda info: info.name in ("forecast", "track"))
    assert [(m.name, m.score) for m in granted] == alone != []
    assert await runtime.search(query, may_call=lambda info: False) == []


async def test_a_name_means_its_highest_granted_major(runtime):
    spec = runtime.describe("track").spec
    index = Index([SkillInfo(spec, "p", "p", version, "none") for version in "12"], SearchConfig(), None)
    assert [(m.info.major, m.score) for m in index.rank("Track", 5, None)] == [(2, 1)]
    assert [m.info.major for m in index.rank("parcel", 5, [True, False])] == [1]


async def test_only_what_changed_is_indexed_again(runtime, monkeypatch):
    skills, entered, enter = runtime.skills(), [], Index._enter
    earlier = Index(skills[:-1], SearchConfig(), None)
    monkeypatch.setattr(Index, "_enter", lambda self, document: entered.append(document) or enter(self, document))
    Index(skills, SearchConfig(), earlier)
    assert [document.purpose for document in entered] == ["track. Follow a parcel."]


async def test_follows_a_swap():
    Path("skills.toml").write_text('enable = "work"\n[package.mine]\npath = "mine.py"\n')
    Path("mine.py").write_text(SOURCE.format("Bake bread."))
    async with Runtime.discover() as runtime:
        assert await names(runtime, "bread") == ["work"]
        Path("mine.py").write_text(SOURCE.format("Tune a guitar."))
        await runtime.reload()
        assert (await names(runtime, "bread"), await names(runtime, "guitar")) == ([], ["work"])


async def test_a_cancelled_search_spares_the_others(runtime):
    first, second = (asyncio.create_task(names(runtime, "weather", limit=1)) for _ in range(2))
    await asyncio.sleep(0)
    first.cancel()
    assert await second == ["forecast"]


def test_an_empty_catalog():
    with BlockingRuntime([]) as runtime:
        assert runtime.search("weather") == []


def test_needs_no_network_and_leaves_logging_alone():
    program = """
import logging, sys
from agent_skills_runtime import BlockingRuntime
with BlockingRuntime([]) as runtime:
    assert "numpy" not in sys.modules
    seen = []
    sys.addaudithook(lambda event, _: event in ("socket.connect", "socket.getaddrinfo") and seen.append(event))
    runtime.search("weather")
print(seen, logging.root.handlers, logging.root.level)
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "[] [] 30"


async def test_a_sentence_model_by_name_and_from_a_folder():
    from huggingface_hub import hf_hub_download

    try:
        tokenizer, _ = (hf_hub_download(MODEL, name) for name in ("tokenizer.json", SearchConfig().weights))
    except OSError:
        pytest.skip("the model hub cannot be reached")
    for source in ({"model": MODEL}, {"folder": Path(tokenizer).parent}):
        async with Runtime(SKILLS, config={"search": source}) as runtime:
            assert await names(runtime, "is it cold outside?", limit=1) == ["forecast"]
            assert await names(runtime, "上海天气怎么样", limit=1) == ["forecast"]
            assert await names(runtime, "我的猫很可爱") == []


async def test_a_model_that_cannot_load_says_why():
    async with Runtime(SKILLS, config={"search": {"folder": "gone"}}) as runtime:
        with pytest.raises(SkillError, match="gone cannot be loaded"):
            await runtime.search("weather")


@pytest.mark.parametrize(("table", "cause"), [({"model": "a", "folder": "b"}, "only one"), ({"modle": "a"}, "model")])
def test_config_faults(table, cause):
    with pytest.raises(ConfigError, match=cause):
        Runtime([], config={"search": table})
