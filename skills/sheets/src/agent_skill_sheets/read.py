"""The `read_sheet` skill."""

from bisect import bisect_right

from agent_skills_core import Effect, File, Input, Output, SkillContext, skill
from pydantic import Field, SerializeAsAny

from ._cells import Grid, Row, refuse
from ._csv import read_csv
from ._table import drop_margin, find_header, name_columns
from ._workbook import SIGNATURES, read_workbook

MAX_BYTES = 100_000_000
MAX_TITLES = 100


class SheetRequest(Input):
    """A spreadsheet, and which rows to read from it."""

    file: File = Field(description="An xlsx, xlsm, xlsb, xls, ods, CSV or TSV file.")
    sheet: str | int | None = Field(
        default=None, description="A sheet's name, or its place from 1. By default the first visible one with data."
    )
    header_row: int | None = Field(
        default=None, ge=0, description="The row of column names, from 1, or 0 if there is none. Found if left out."
    )
    separator: str | None = Field(
        default=None, pattern=r'^[^"\r\n]$', description="CSV only: the character between cells. Found if left out."
    )
    encoding: str = Field(default="utf-8", description='CSV only: the text encoding, such as "cp1252" or "utf-16".')
    offset: int = Field(default=0, ge=0, description="How many rows to skip: the last next_offset.")
    limit: int = Field(default=1000, ge=1, description="The most rows to return.")


class SheetContent(Output):
    """One page of a table."""

    columns: list[str] = Field(description="The column names, all different.")
    rows: SerializeAsAny[list[Row]] = Field(
        description="One cell for each column. Dates are ISO 8601. CSV cells are always text."
    )
    row_count: int = Field(description="How many rows the whole table has, without its header and empty rows.")
    next_offset: int | None = Field(description="The offset from which to read on, or null at the end.")
    header_row: int = Field(description="The row that gave the column names, from 1, or 0 if none did.")
    titles: list[Row] = Field(description="The rows above the header. If they are data, set header_row.")
    sheet: str | None = Field(description="The sheet that was read. Null for CSV.")
    sheets: list[str] = Field(description="The names of all sheets. Empty for CSV.")


@skill(
    effect=Effect.READ,
    timeout=120,
    tags=["spreadsheet", "excel", "csv", "table"],
    examples=[{"file": {"name": "towns.csv", "text": "town;zip\nHoltsville;00501\n"}}],
)
def read_sheet(request: SheetRequest, *, ctx: SkillContext) -> SheetContent:
    """Read the columns and rows of a spreadsheet: an Excel (xlsx, xls), OpenDocument (ods) or CSV file.

    Skips titles above the header and empty rows. A long table comes in pages: pass next_offset as offset.
    """
    sheets, sheet, grid = _load(request, ctx.remaining)
    grid = drop_margin(grid)
    header = find_header(grid) if request.header_row is None else request.header_row
    if header and header not in grid:
        raise refuse(f"Row {header} is empty, so it cannot be the header_row.")
    rows, start = list(grid.values()), bisect_right(list(grid), header)
    titles, body = rows[: max(start - 1, 0)], rows[start:]
    width = max(map(len, rows[len(titles) :]), default=0)
    end = request.offset + request.limit
    page = body[request.offset : end]
    empty = "" if sheet is None else None
    for row in page:
        if len(row) < width:
            row += [empty] * (width - len(row))
    # The runtime checks the output, so a second pass over every cell here would add nothing.
    return SheetContent.model_construct(
        columns=name_columns(grid.get(header, []), width),
        rows=page,
        row_count=len(body),
        next_offset=end if end < len(body) else None,
        header_row=header,
        titles=titles[:MAX_TITLES],
        sheet=sheet,
        sheets=sheets,
    )


def _load(request: SheetRequest, seconds: float) -> tuple[list[str], str | None, Grid]:
    if request.file.size > MAX_BYTES:
        raise refuse(f"The file is larger than {MAX_BYTES:,} bytes. Split it.")
    data = request.file.read_bytes()
    if not data:
        raise refuse("The file is empty.")
    if data.startswith(SIGNATURES):
        return read_workbook(data, request.sheet, seconds)
    if request.sheet not in (None, 1, "1"):
        raise refuse('The file is CSV, which has no sheets. Leave "sheet" out.')
    return [], None, read_csv(data, request.encoding, request.separator)
