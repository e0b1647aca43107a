import itertools

import pytest
import yaml
from agent_skills_core import Effect, ErrorKind, File, Input, Output, SkillError, skill
from agent_skills_flows.catalog import Catalog
from agent_skills_flows.planning import plan
from agent_skills_flows.planning.clauses import clauses, source_first
from agent_skills_runtime import Runtime

CALLS = []


class Source(Input):
    file: File


class Page(Output):
    text: str


class Pages(Output):
    pages: list[Page]


class Letter(Input):
    to: str
    body: str = ""
    attachments: tuple[File, ...] = ()


class Address(Input):
    to: str
    as_file: bool = False


class Download(Output):
    text: str
    file: File | None


class Made(Output):
    file: File


class Number(Input):
    ticket: int


class Numbered(Output):
    ticket: int


def make(name, description, takes, gives, answer, effect=Effect.READ):
    async def body(given):
        CALLS.append((name, given))
        return answer

    body.__annotations__ = {"given": takes, "return": gives}
    return skill(name=name, description=description, effect=effect)(body)


FILE = File.from_bytes("a.pdf", b"pdf")
SKILLS = [
    make("read_pdf", "Read a PDF.", Source, Pages, Pages(pages=[Page(text="one"), Page(text="two")])),
    make("mail", "Mail a letter.", Letter, Page, Page(text="sent"), Effect.IDEMPOTENT),
    make("download", "Download something.", Address, Download, Download(text="", file=FILE)),
    make("chart", "Draw a chart.", Address, Made, Made(file=FILE)),
    make("lookup", "Lookup a complaint.", Address, Numbered, Numbered(ticket=7)),
    make("close_north", "Close one.", Number, Numbered, Numbered(ticket=7), Effect.IDEMPOTENT),
    make("close_south", "Close one.", Number, Numbered, Numbered(ticket=7), Effect.IDEMPOTENT),
]


@pytest.fixture
async def runtime():
    CALLS.clear()
    async with Runtime(SKILLS) as runtime:
        yield runtime


async def steps(runtime, request):
    return yaml.safe_load((await plan(runtime, request)).flow)["steps"]


@pytest.mark.parametrize("words", ["read this PDF and mail its text", "mail the words of this PDF"])
async def test_outputs_are_chained_and_the_rest_are_inputs(runtime, words):
    found = await plan(runtime, words)
    flow = yaml.safe_load(found.flow)
    assert (found.skills, found.unmatched, found.unlinked) == (["read_pdf", "mail"], [], [])
    assert flow["input"]["required"] == ["file", "to"]
    assert flow["steps"][1]["input"]["body"]["$each"] == "{{ $.read_pdf.pages }}"
    assert not CALLS


async def test_each_kind_of_link(runtime):
    assert (await steps(runtime, "chart then mail"))[1]["input"]["attachments"] == ["{{ $.chart.file }}"]
    assert (await steps(runtime, "lookup then close"))[1]["input"] == {"ticket": "{{ $.lookup.ticket }}"}
    assert (await steps(runtime, "lookup then mail"))[1]["input"]["body"] == "{{ $.lookup }}\n"
    download, pdf, mail = await steps(runtime, "download, read the PDF, mail")
    assert download["input"]["as_file"] is True
    assert (pdf["input"], mail["input"]["to"]) == ({"file": "{{ $.download.file }}"}, "{{ $.input.mail_to }}")


async def test_every_pair_passes_the_check(runtime, tmp_path):
    specs = {info.name: info.spec for info in runtime.skills()}
    for first, second in itertools.permutations(["pdf", "mail", "download", "chart", "lookup"], 2):
        found = await plan(runtime, f'{first} "{{{{ $.x }}}}: #" and {second}')
        (tmp_path / "flow.yaml").write_text(found.flow)
        assert len(found.skills) == 2 and not Catalog(tmp_path, specs).errors


async def test_health_and_grants_choose_among_equals(runtime, monkeypatch):
    assert (await plan(runtime, "close", lambda info: info.name != "close_north")).skills == ["close_south"]
    for well in ("close_north", "close_south"):
        monkeypatch.setattr(Runtime, "health", lambda _, name, well=well: float(name == well))
        assert (await plan(runtime, "close")).skills == [well]


async def test_it_says_what_it_left_out(runtime):
    found = await plan(runtime, "draw and chart, juggle, lookup")
    assert (found.skills, found.unmatched, found.unlinked) == (["chart", "lookup"], ["juggle"], ["lookup"])


@pytest.mark.parametrize(
    ("words", "kind"),
    [("juggle", "not_found"), (" , ", "invalid_input"), ("x" * 1001, "invalid_input"), ("mail," * 13, "invalid_input")],
    ids=range(4),
)
async def test_no_plan(runtime, words, kind):
    with pytest.raises(SkillError) as raised:
        await plan(runtime, words)
    assert raised.value.kind is ErrorKind(kind)


def test_clauses():
    assert clauses('get https://a.example/x,and and post "this, and that"') == ["get URL", "post"]
    assert clauses("合并文件然后发邮件") == ["合并文件", "发邮件"]
    assert source_first("把网页发到飞书") == ["网页", "发到飞书"]


async def test_no_part_is_dropped_in_silence(runtime):
    assert (await plan(runtime, "mail Bob and mail Alice")).doubtful == ["mail Alice"]
    assert (await plan(runtime, "chart & mail")).doubtful == []
    found = await plan(runtime, "mail chart")
    assert sorted(found.skills + found.doubtful) == ["chart", "mail"]
