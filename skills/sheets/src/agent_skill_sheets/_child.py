"""The program that `_workbook` runs: a line of JSON and a workbook in, a marshalled reply out.

To start quickly, it imports nothing of its package.
"""

import gc
import io
import json
import marshal
import re
import sys
from contextlib import suppress
from datetime import date, time, timedelta
from typing import Any

MAX_REPLY = 200_000_000
_PLAIN = {str, bool, int, float, type(None)}


class Refusal(Exception):
    """The workbook cannot be read as asked."""


def read(data: bytes, wanted: str | int | None, max_cells: int) -> dict[str, Any]:
    """The wanted sheet, or else the first visible one that holds something."""
    from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    book = CalamineWorkbook.from_filelike(io.BytesIO(data))
    sheets = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    names = [sheet.name for sheet in sheets]
    visible = [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible]
    choices = visible or names if wanted is None else [_choose(names, wanted)]
    if not choices:
        raise Refusal("The workbook has no worksheet.")
    for name in choices:
        sheet = book.get_sheet_by_name(name, load_merged_cells=False)
        if sheet.start is None or sheet.end is None:
            continue
        if sheet.height * sheet.width > max_cells:
            span = f"{sheet.height:,} rows by {sheet.width:,} columns, more than {max_cells:,} cells"
            raise Refusal(f"The sheet spans {span}. Split it, or delete stray cells far from the table.")
        top, left = sheet.start
        rows: list[list[Any]] = sheet.to_python(preserve_errors=True, empty_as_none=True)
        for row, column, mask in _masked_cells(data, name):
            if 0 <= row - top < len(rows) and 0 <= column - left < sheet.width:
                rows[row - top][column - left] = _fill_mask(rows[row - top][column - left], mask)
        numbers = []
        for number, cells in enumerate(rows, top + 1):
            while cells and (cells[-1] is None or (type(cells[-1]) is str and not cells[-1].strip())):
                cells.pop()
            if cells:
                for place, cell in enumerate(cells):
                    if (kind := type(cell)) is float:
                        if cell.is_integer() and -1e16 < cell < 1e16:
                            cells[place] = int(cell)
                    elif kind not in _PLAIN:
                        cells[place] = _as_text(cell)
                numbers.append(number)
        if numbers:
            return {"sheets": names, "sheet": name, "numbers": numbers, "rows": list(filter(None, rows))}
    return {"sheets": names, "sheet": choices[0], "numbers": [], "rows": []}


def _choose(names: list[str], wanted: str | int) -> str:
    text = str(wanted).strip().casefold()
    by_name = [name for name in names if name == wanted] + [name for name in names if name.strip().casefold() == text]
    by_place = [name for place, name in enumerate(names, 1) if str(place) == text]
    for name in by_place + by_name if isinstance(wanted, int) else by_name + by_place:
        return name
    raise Refusal(f"There is no such sheet. The workbook has, counting from 1: {', '.join(map(repr, names[:100]))}.")


def _masked_cells(data: bytes, name: str) -> list[tuple[int, int, str]]:
    """Row, column and format of the xlsx cells that are shown with leading zeros. Calamine tells no formats."""
    import zipfile

    if not data.startswith(b"PK"):
        return []
    archive = zipfile.ZipFile(io.BytesIO(data))
    if "xl/styles.xml" not in archive.namelist() or b'formatCode="00' not in (xml := archive.read("xl/styles.xml")):
        return []
    from xml.etree.ElementTree import fromstring, iterparse

    styles = fromstring(xml)
    codes = {
        f.get("numFmtId"): re.sub(r'[\\"]', "", f.attrib["formatCode"]) for f in styles.iterfind("{*}numFmts/{*}numFmt")
    }
    used = (codes.get(style.get("numFmtId"), "") for style in styles.iterfind("{*}cellXfs/{*}xf"))
    masks = {str(index): code for index, code in enumerate(used) if re.fullmatch("00[-0 ]*", code)}
    entry = next(
        s for s in fromstring(archive.read("xl/workbook.xml")).iterfind(".//{*}sheet") if s.get("name") == name
    )
    link = next(value for key, value in entry.items() if key.endswith("}id"))
    target = next(
        r.attrib["Target"] for r in fromstring(archive.read("xl/_rels/workbook.xml.rels")) if r.get("Id") == link
    )
    found = []
    for _, element in iterparse(archive.open(target[1:] if target.startswith("/") else f"xl/{target}")):
        if (mask := masks.get(element.get("s", ""))) and (at := re.fullmatch(r"([A-Z]+)(\d+)", element.get("r", ""))):
            column = sum((ord(letter) - 64) * 26**power for power, letter in enumerate(reversed(at[1])))
            found.append((int(at[2]) - 1, column - 1, mask))
        element.clear()
    return found


def _fill_mask(value: object, mask: str) -> object:
    """501 under `00000` is "00501"."""
    if not isinstance(value, (int, float)) or isinstance(value, bool) or value < 0 or value % 1:
        return value
    places = mask.count("0")
    digits = f"{int(value):0{places}d}"
    return digits[:-places] + mask.replace("0", "{}").format(*digits[-places:])


def _as_text(value: Any) -> str:
    """Dates and times in ISO 8601, durations as hours:minutes:seconds, and errors as they are shown."""
    if isinstance(value, (date, time)):
        return value.isoformat()
    if isinstance(value, timedelta):
        hours, rest = divmod(abs(value), timedelta(hours=1))
        return f"{'-' if value.days < 0 else ''}{hours}{str(rest)[1:]}"
    return str(value.value)


def main() -> None:
    """Answer one request."""
    request = json.loads(sys.stdin.buffer.readline())
    with suppress(ImportError, ValueError, OSError):  # Windows has no such limit, and a host's may be lower.
        import resource

        resource.setrlimit(resource.RLIMIT_AS, (request["memory"], request["memory"]))
    sys.path[:] = request["path"]
    from python_calamine import PasswordError

    try:
        content = read(sys.stdin.buffer.read(), request["sheet"], request["max_cells"])
        reply = marshal.dumps(content)
        if len(reply) > MAX_REPLY:
            raise MemoryError
    except MemoryError:
        raise
    except Refusal as error:
        reply = marshal.dumps({"error": str(error)})
    except PasswordError:
        reply = marshal.dumps({"error": "The workbook is protected by a password. Save a copy without one."})
    except BaseException as error:  # A panic in calamine is no Exception.
        reply = marshal.dumps(
            {"error": f"The file is damaged, spans too many cells, or is not a workbook: {str(error)[:200]}"}
        )
    sys.stdout.buffer.write(reply)


if __name__ == "__main__":
    gc.disable()  # Rows hold no cycles, and the process is about to end.
    main()
