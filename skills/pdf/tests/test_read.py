import asyncio
import base64
import re
from pathlib import Path

import agent_skill_pdf
import pytest
from agent_skill_pdf import read_pdf
from agent_skills_core import ErrorKind, File, SkillContext, SkillError
from agent_skills_core.testing import Harness, check_manifest
from PIL import Image
from reportlab.lib.pdfencrypt import StandardEncryption
from reportlab.lib.utils import ImageReader


async def refusal(call):
    with pytest.raises(SkillError) as caught:
        await call
    assert caught.value.kind is ErrorKind.INVALID_INPUT
    return str(caught.value)


def test_manifest_is_current():
    check_manifest(agent_skill_pdf)


async def test_json_in_and_out(pdf):
    file = {"name": "a.pdf", "base64": base64.b64encode(pdf("Café €5")).decode()}
    async with Harness(read_pdf) as harness:
        assert await harness.call_json({"file": file}) == {
            "pages": [{"number": 1, "text": "Café €5", "has_text": True, "tables": []}],
            "page_count": 1,
            "next_offset": None,
        }


async def test_lines_end_plainly_and_keep_their_hyphen(read, pdf):
    def draw(canvas):
        for index, line in enumerate(["A well-", "known fact.", "The end."]):
            canvas.drawString(72, 720 - 11 * index, line)

    assert (await read(pdf(draw), tables=True)).pages[0].text == "A well-\nknown fact.\nThe end."


async def test_image_only_page_is_flagged(read, pdf):
    scan = ImageReader(Image.new("L", (20, 20)))
    result = await read(pdf("Text", lambda canvas: canvas.drawImage(scan, 0, 0, 500, 700), " "), tables=True)
    assert [page.has_text for page in result.pages] == [True, False, False]


@pytest.mark.parametrize(
    ("pages", "numbers"),
    [
        ([3, 1, 3], [3, 1]),
        (2, [2]),
        ("2", [2]),
        ("1-3,5", [1, 2, 3, 5]),
        (" 1 – 2; 4 ", [1, 2, 4]),
        ("2 to 3, last", [2, 3, 5]),
        ("[1, 2]", [1, 2]),
        (["1", "2"], [1, 2]),
        ("4-", [4, 5]),
        ("4-999999999", [4, 5]),
        ("All", [1, 2, 3, 4, 5]),
        ("", [1, 2, 3, 4, 5]),
        ([], [1, 2, 3, 4, 5]),
    ],
)
async def test_pages_are_chosen(read, pdf, pages, numbers):
    result = await read(pdf(*"12345"), pages=pages)
    assert [(page.number, page.text) for page in result.pages] == [(number, str(number)) for number in numbers]
    assert result.page_count == 5


@pytest.mark.parametrize(
    ("pages", "cause"),
    [
        ([0], "numbered 1 to 2"),
        ("3", "no page 3"),
        ("2-1", "backwards"),
        ("one", "such as"),
        pytest.param("1," * 10_001, "more than", id="endless"),
    ],
)
async def test_impossible_pages_are_refused(read, pdf, pages, cause):
    assert cause in await refusal(read(pdf("a", "b"), pages=pages))


async def test_paging_reaches_every_chosen_page_once(read, pdf):
    data, seen, offset = pdf(*"1234567"), [], 0
    while offset is not None:
        result = await read(data, pages="2-7", offset=offset, limit=2)
        seen.append([page.number for page in result.pages])
        offset = result.next_offset
    assert seen == [[2, 3], [4, 5], [6, 7]]


async def test_password_is_asked_for_checked_and_not_echoed(read, pdf):
    data = pdf("Secret", encrypt="sesame")
    assert '"password"' in await refusal(read(data))
    message = await refusal(read(data, password="hunter2"))
    assert "does not open" in message
    assert "hunter2" not in message
    assert (await read(data, password="sesame")).pages[0].text == "Secret"


@pytest.mark.parametrize("password", [None, "", "needless"])
async def test_empty_user_password_opens(read, pdf, password):
    data = pdf("Open", encrypt=StandardEncryption("", ownerPassword="owner", canPrint=0))
    assert (await read(data, password=password)).pages[0].text == "Open"


async def test_bad_files_are_refused_with_the_cause(read, pdf):
    assert "report.pdf is empty" in await refusal(read(b""))
    assert "not a PDF" in await refusal(read(b"<html>Sign in</html>"))
    assert "damaged" in await refusal(read(pdf("a")[:300]))
    assert "certificate" in await refusal(read(pdf("a", encrypt="x").replace(b"/Standard", b"/PubSec  ")))


async def test_damaged_page_is_named_and_can_be_left_out(read, pdf):
    data = pdf("a", "b").replace(b"/Count 2", b"/Count 3")
    assert "Page 3" in await refusal(read(data))
    assert len((await read(data, pages="1-2")).pages) == 2


async def test_progress_is_reported_per_page(read, pdf):
    await read(pdf(*"abc"), pages="2-3")
    assert [(event.done, event.total) for event in read.progress] == [(1, 2), (2, 2)]


async def test_reading_stops_between_pages_when_time_is_up(read, pdf, monkeypatch):
    reported = []
    monkeypatch.setattr(SkillContext, "progress", lambda _, *event: reported.append(event))
    monkeypatch.setattr(SkillContext, "remaining", property(lambda _: 2 - len(reported)))
    with pytest.raises(SkillError, match="after 2 of 4 pages") as caught:
        await read(pdf(*"abcd"))
    assert caught.value.kind is ErrorKind.TIMEOUT


async def test_calls_side_by_side_agree_with_calls_alone(read, reports):
    files = [reports.report(seed, pages=2)[0] for seed in range(4)]
    alone = [await read(data, tables=True) for data in files]
    assert await asyncio.gather(*(read(data, tables=True) for data in files * 4)) == alone * 4


async def test_readme_arguments_work(reports):
    readme = Path(__file__).parents[1].joinpath("README.md").read_text()
    pages = re.search(r"--pages (\S+)", readme)[1]
    file = File.from_bytes("report.pdf", reports.report(1, pages=7)[0])
    async with Harness(read_pdf) as harness:
        assert [page.number for page in (await harness.call({"file": file, "pages": pages})).pages] == [1, 2, 3, 7]
