import csv
import io
import random

import openpyxl
import pytest

FORMULAS = ["=1+1", "+A1", "-2+A1", "@SUM(A1)", " =1+1", "\t=1+1", "{=A1}", "a;=1+1;", "a\n=1", 'a;"=1', "＝1"]


async def test_xlsx_text_stays_text(write):
    texts = [*FORMULAS, "00501", "#N/A", "http://example.com", "<r></r></si><f>1</f><r></r>", "<r>&</r>"]
    sheet = openpyxl.load_workbook(io.BytesIO(await write(columns=texts, rows=[texts]))).active
    for row in sheet["1:2"]:
        assert [(cell.value, cell.data_type, cell.hyperlink) for cell in row] == [(text, "s", None) for text in texts]


@pytest.mark.parametrize("separator", ",;\t")
async def test_csv_text_is_no_formula_under_any_separator(write, separator):
    data = await write(name="a.csv", columns=FORMULAS, rows=[FORMULAS])
    rows = csv.reader(io.StringIO(data.decode("utf-8-sig"), newline=""), delimiter=separator)
    cells = [cell for row in rows for cell in row]
    assert cells
    assert [cell for cell in cells if cell.lstrip().startswith(tuple("=+-@＝"))] == []


async def test_csv_leaves_numbers_alone(write):
    data = await write(name="A.CSV", rows=[[-5, "-1,200.50", "-3%", "-", True, None, "é"]])
    assert data.decode() == '\ufeff-5,"-1,200.50",-3%,-,TRUE,,é\r\n'


async def test_xlsx_keeps_kinds_and_long_integers(write, read):
    data = await write(rows=[[1, 1.5, True, None, "", 12345678901234567]])
    assert (await read(data, header_row=0)).rows == [[1, 1.5, True, None, None, "12345678901234567"]]


async def test_several_sheets_and_bare_tables(write):
    data = await write(sheets=[[["a", "b"], ["1,200", ""]], {"name": "sheet1", "columns": ["c"], "rows": [[2]]}])
    found = {sheet.title: list(sheet.values) for sheet in openpyxl.load_workbook(io.BytesIO(data))}
    assert found == {"Sheet2": [("a", "b"), ("1,200", None)], "sheet1": [("c",), (2,)]}


@pytest.mark.parametrize(("name", "letters"), [("a.csv", 'a0 ,;|"\n<&é😀'), ("a.xlsx", 'a0 ,="\n\r\t\x01<&_é😀')])
async def test_what_is_written_reads_back(write, read, name, letters):
    pick = random.Random(6)
    rows = [["".join(pick.choices(letters, k=6)) + "x" for _ in "abc"] for _ in range(300)]
    table = await read(await write(name=name, columns=list("abc"), rows=rows))
    assert (table.columns, table.rows) == (list("abc"), rows)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({}, "either"),
        ({"rows": [], "sheets": [[]]}, "either"),
        ({"name": "a.xls", "rows": []}, ".xlsx or .csv"),
        ({"name": "a.csv", "sheets": [[], []]}, "one table"),
        ({"columns": ["a"], "rows": [[1, 2]]}, "row of 2 cells"),
        ({"rows": [[1] * 16_385]}, "16,384 columns"),
        ({"rows": [["x" * 32_768]]}, "Row 1, column 1"),
        ({"sheets": [{"name": "a/b", "rows": []}]}, "sheet 1"),
        ({"sheets": [{"name": "a\1", "rows": []}]}, "control"),
        ({"sheets": [{"name": "a", "rows": []}, {"name": "A", "rows": []}]}, "sheet 2"),
    ],
)
async def test_refusals(write, refusal, arguments, cause):
    assert cause in await refusal(write(**arguments))
