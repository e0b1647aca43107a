import agent_skill_sheets
import pytest
from agent_skills_core import SkillError
from agent_skills_core.testing import check_manifest

CLEAN = "town,zip,since\nHoltsville,00501,01/02/2024\nKöln,,1.50\n"
ROWS = [["Holtsville", "00501", "01/02/2024"], ["Köln", "", "1.50"]]


def test_manifest_is_current():
    check_manifest(agent_skill_sheets)


@pytest.mark.parametrize(
    "text",
    [
        *(CLEAN.replace(",", separator) for separator in (",", ";", "\t", "|", ", ")),
        *(CLEAN.replace("\n", end) for end in ("\r\n", "\r", "\n\n", "\n,,\n", ",,\n")),
        *(top + CLEAN for top in ("\ufeff", "Towns\n", "Towns,,\n,,\n", ",Towns,\n", "Towns\nExported,May\n\n")),
        "sep=:\n" + CLEAN.replace(",", ":"),
        "Towns, by age\n" + CLEAN.replace(",", ";"),
        "".join(f",{line}\n" for line in CLEAN.splitlines()),
    ],
)
async def test_a_file_as_people_save_it(read, text):
    table = await read(text)
    assert (table.columns, table.rows) == (["town", "zip", "since"], ROWS)


@pytest.mark.parametrize(
    ("text", "columns", "rows"),
    [
        ("a;b\n1,5;2,5\n", ["a", "b"], [["1,5", "2,5"]]),
        ('a,b\n"x\n""y""",2\n', ["a", "b"], [['x\n"y"', "2"]]),
        ("a,a,,a_2,a\n1,2,3,4,5,6", ["a", "a_3", "column_3", "a_2", "a_4", "column_6"], [list("123456")]),
        (",value\n0,x\n", ["column_1", "value"], [["0", "x"]]),
        ("note\na;b\nc\nd\n", ["note"], [["a;b"], ["c"], ["d"]]),
        ("Who,,,Sums\na,b,c,d\nx,y,1,2\n", list("abcd"), [list("xy12")]),
        ("a,b\n", ["a", "b"], []),
        ("\n\n", [], []),
    ],
)
async def test_shapes(read, text, columns, rows):
    table = await read(text)
    assert (table.columns, table.rows) == (columns, rows)


async def test_titles_are_reported_and_the_header_can_be_chosen(read):
    text = "Towns\n\n" + CLEAN
    table = await read(text)
    assert (table.titles, table.header_row) == ([["Towns"]], 3)
    assert (await read(text, header_row=4)).rows == ROWS[1:]
    assert (await read("1,2\n", header_row=0)).rows == [["1", "2"]]


async def test_pages(read):
    text = "n\n" + "\n".join(map(str, range(1500)))
    first = await read(text)
    last = await read(text, offset=first.next_offset)
    assert (first.row_count, first.next_offset, last.next_offset) == (1500, 1000, None)
    assert first.rows + last.rows == [[str(n)] for n in range(1500)]


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
async def test_another_encoding_must_be_named(read, refusal, encoding):
    assert '"encoding"' in await refusal(read(CLEAN.encode(encoding)))
    assert (await read(CLEAN.encode(encoding), encoding=encoding)).rows == ROWS


@pytest.mark.parametrize(
    ("text", "options", "cause"),
    [
        ("", {}, "empty"),
        ("a;b,c\n1;2,3\n", {}, '"separator"'),
        ('a,b\n1,2\n"3,4\n5,6\n', {}, "line 3"),
        ("<html><table>", {}, "HTML"),
        ("a\0b", {}, "NUL"),
        ("a", {"encoding": "nope"}, "unknown"),
        ("a", {"sheet": "May"}, "no sheets"),
        ("a", {"header_row": 2}, "Row 2 is empty"),
        pytest.param("x," * 17_000, {}, "columns", id="wide"),
        pytest.param("\n" * 12_000_001, {"separator": ","}, "cells", id="long"),
        pytest.param("x," * 16_000 + "\n1" * 1000, {"separator": ","}, "spans", id="ragged"),
    ],
)
async def test_refusals(read, refusal, text, options, cause):
    assert cause in await refusal(read(text, **options))


async def test_a_title_with_a_date_at_the_right(read):
    table = await read("Towns,,2024-05-01\n\n" + CLEAN)
    assert (table.columns, table.rows) == (["town", "zip", "since"], ROWS)


async def test_one_column_of_decimal_commas_is_not_split(read):
    with pytest.raises(SkillError, match="decimal commas"):
        await read("price\n1,5\n2,75\n3\n")
    assert (await read("price\n1,5\n2,75\n", separator=";")).rows == [["1,5"], ["2,75"]]
