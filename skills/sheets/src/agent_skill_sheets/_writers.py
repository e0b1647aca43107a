"""Tables as CSV and as xlsx. Text never becomes a formula."""

import csv
import io
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from ._cells import Cell, Row, refuse

MAX_TEXT = 32_767
_EXACT = 10**15  # A spreadsheet keeps 15 digits of a number.
# A program that expects another separator starts a new cell after a semicolon, a tab or a line break, quoted or not.
_FORMULA = re.compile(r'(?:^|(?<=[;\t\r\n]))(?=(?:[^\S\t\r\n]|")*+[-=+@＝＋－＠])|^(?=[\t\r])')
_HARMLESS = re.compile(r"[-+]?[$€£]?[\d.,]*+(?:[eE][-+]?\d+)? ?[%€]?")


class Table(NamedTuple):
    """One sheet to write."""

    name: str | None
    columns: list[str]
    rows: list[Row]

    @property
    def lines(self) -> Sequence[Sequence[Cell]]:
        """The header, if there is one, and the rows."""
        return [self.columns, *self.rows] if self.columns else self.rows


def to_csv(table: Table) -> bytes:
    """RFC 4180, with the byte order mark that Excel needs to see UTF-8."""
    text = io.StringIO()
    csv.writer(text).writerows(map(_csv_cell, row) for row in table.lines)
    return text.getvalue().encode("utf-8-sig")


def _csv_cell(cell: Cell) -> Cell:
    if isinstance(cell, str):
        return cell if _HARMLESS.fullmatch(cell) else _FORMULA.sub("'", cell)
    return str(cell).upper() if isinstance(cell, bool) else cell


def to_xlsx(tables: list[Table]) -> bytes:
    """One sheet for each table."""
    from xlsxwriter import Workbook
    from xlsxwriter.exceptions import XlsxInputError

    output = io.BytesIO()
    book = Workbook(output, {"in_memory": True})
    bold = book.add_format({"bold": True})
    named = {table.name.lower() for table in tables if table.name}
    spare = (f"Sheet{n}" for n in range(1, 2 * len(tables) + 1) if f"sheet{n}" not in named)
    for place, table in enumerate(tables, 1):
        try:
            if table.name and not table.name.isprintable():
                raise XlsxInputError("It holds a control character.")
            sheet = book.add_worksheet(table.name or next(spare))
        except XlsxInputError as error:
            raise refuse(f"The name of sheet {place} cannot be used. {error}") from None
        if table.columns:
            sheet.set_row(0, None, bold)
            sheet.freeze_panes(1, 0)
        for y, row in enumerate(table.lines):
            for x, cell in enumerate(row):
                if isinstance(cell, str) and len(cell) > MAX_TEXT:
                    where = f"Row {y + 1}, column {x + 1} of sheet {place}"
                    raise refuse(f"{where} has more than the {MAX_TEXT:,} characters that a cell holds.")
                _put(sheet, y, x, cell)
    book.close()
    return output.getvalue()


def _put(sheet: Any, y: int, x: int, cell: Cell) -> None:
    if isinstance(cell, str):
        if cell.startswith("<r>") and cell.endswith("</r>"):
            # XlsxWriter would take this for its own markup, and copy it into the file unescaped.
            sheet.write_rich_string(y, x, cell[0], cell[1], cell[2:])
        elif cell:
            sheet.write_string(y, x, cell)
    elif isinstance(cell, bool):
        sheet.write_boolean(y, x, cell)
    elif isinstance(cell, int) and abs(cell) >= _EXACT:
        sheet.write_string(y, x, str(cell))
    elif cell is not None:
        sheet.write_number(y, x, cell)
