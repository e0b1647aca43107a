import io
import json
import marshal
import sys
import zipfile
from datetime import date, datetime, time, timedelta

import openpyxl
import pytest
import xlwt
from agent_skill_sheets import _child, _workbook
from agent_skills_core import ErrorKind, SkillError


def saved(book):
    book.save(output := io.BytesIO())
    return output.getvalue()


def xlsx(formats=None, **cells):
    book = openpyxl.Workbook()
    for place, value in cells.items():
        book.active[place] = value
        book.active[place].number_format = (formats or {}).get(place, book.active[place].number_format)
    return saved(book)


def ods(rows):
    spaces = " ".join(f'xmlns:{n}="urn:oasis:names:tc:opendocument:xmlns:{n}:1.0"' for n in ("office", "table", "text"))
    with zipfile.ZipFile(output := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        table = f'<table:table table:name="One">{rows}</table:table>'
        archive.writestr("content.xml", f"<office:document-content {spaces}>{table}</office:document-content>")
    return output.getvalue()


def ods_row(text, down=1, across=1):
    cell = f'<table:table-cell table:number-columns-repeated="{across}" office:value-type="string">'
    start = f'<table:table-row table:number-rows-repeated="{down}">'
    return f"{start}{cell}<text:p>{text}</text:p></table:table-cell></table:table-row>"


def several():
    book = openpyxl.Workbook()
    for name in ("Hidden", "May", "2"):
        book.create_sheet(name).append([name])
    book["Hidden"].sheet_state = "hidden"
    return saved(book)


@pytest.fixture
def child(monkeypatch, capsysbinary):
    """The child's program in this process, where it starts at no cost."""
    monkeypatch.setitem(sys.modules, "resource", None)

    def run(data, sheet=None):
        request = json.dumps({"sheet": sheet, "max_cells": 100, "path": sys.path}).encode()
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(request + b"\n" + data)))
        _child.main()
        return marshal.loads(capsysbinary.readouterr().out)

    return run


async def test_xlsx_with_a_title_a_margin_and_gaps(read):
    table = await read(xlsx(B2="Sales", B4="day", C4="n", D4="n", B5=date(2024, 2, 1), C5=3, B7="007", D7=1.5))
    assert (table.titles, table.header_row, table.columns) == ([["Sales"]], 4, ["day", "n", "n_2"])
    assert json.dumps(table.rows) == '[["2024-02-01", 3, null], ["007", null, 1.5]]'


async def test_xls(read):
    book = xlwt.Workbook()
    sheet = book.add_sheet("Old")
    sheet.write(0, 0, "day")
    sheet.write(1, 0, date(2024, 2, 1), xlwt.easyxf(num_format_str="DD/MM/YYYY"))
    table = await read(saved(book))
    assert (table.sheet, table.columns, table.rows) == ("Old", ["day"], [["2024-02-01"]])


async def test_ods(read):
    table = await read(ods(ods_row("zip") + ods_row("00501", down=2)))
    assert (table.columns, table.rows) == (["zip"], [["00501"]] * 2)


def test_kinds_of_cell(child):
    moment = datetime.fromisoformat("2024-02-01T09:30:00")
    data = xlsx(A1=moment, B1=time(9, 30), C1=timedelta(hours=30), D1=True, E1="#DIV/0!", F1=" ", A3=1)
    assert child(data)["rows"] == [["2024-02-01T09:30:00", "09:30:00", "30:00:00", True, "#DIV/0!"], [1]]


def test_zeros_that_a_format_shows_are_kept(child):
    formats = {"B2": "00000", "C2": "000\\-00", "D2": "00", "E2": "00000", "F2": "00000", "G9": "00000"}
    data = xlsx(formats, B2=501, C2=501, D2=501, E2=1.5, F2="zip", G2=501, G9=None)
    assert child(data)["rows"] == [["00501", "005-01", "501", 1.5, "zip", 501]]


@pytest.mark.parametrize(("wanted", "name"), [(None, "May"), (" may", "May"), (2, "Hidden"), ("2", "2"), (1, "Sheet")])
def test_choice_of_sheet(child, wanted, name):
    assert child(several(), wanted)["sheet"] == name


def test_the_child_names_a_cause(child):
    assert "'May'" in child(several(), "June")["error"]
    assert "20 rows by 26 columns" in child(xlsx(A1=1, Z20=2))["error"]
    assert "damaged" in child(_workbook.SIGNATURES[1] + bytes(600))["error"]


async def test_bad_workbooks(read, refusal):
    assert "cut short" in await refusal(read(xlsx(A1=1)[:-50]))
    assert "no such sheet" in await refusal(read(xlsx(A1=1), sheet=2))
    assert "unpacks to" in await refusal(read(ods(" " * 21_000_000)))


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the memory limit")
async def test_a_small_file_that_spans_too_much(read, refusal):
    assert "spans" in await refusal(read(xlsx(A1=1, XFD1048576=2)))
    assert "spans" in await refusal(read(xlsx(A1=1, CA1000000=2)))
    assert "spans" in await refusal(read(ods(ods_row("x", down=1_000_000, across=16_000))))


def test_the_child_is_stopped_at_the_deadline():
    with pytest.raises(SkillError) as caught:
        _workbook.read_workbook(xlsx(A1=1), None, 0)
    assert caught.value.kind is ErrorKind.TIMEOUT
