"""The `write_sheet` skill."""

from pathlib import PurePath
from typing import Annotated

from agent_skills_core import Effect, File, Input, Output, skill
from pydantic import AllowInfNan, Field, Strict

from ._cells import MAX_CELLS, MAX_COLUMNS, MAX_ROWS, refuse
from ._writers import Table, to_csv, to_xlsx

Rows = list[list[str | bool | int | Annotated[float, Strict(), AllowInfNan(False)] | None]]
MAX_SHEETS = 1000


class Sheet(Input):
    """One sheet of a workbook."""

    name: str | None = Field(default=None, description="At most 31 characters, and none of []:*?/\\")
    columns: list[str] = Field(default=[], description="The column names. Leave out if rows starts with them.")
    rows: Rows = Field(description="Each row is a list of cells.")


class Workbook(Input):
    """What to write: one table as rows, or several as sheets."""

    name: str = Field(default="table.xlsx", description="The file's name. Its ending, .xlsx or .csv, sets the format.")
    columns: list[str] = Field(default=[], description="The column names. Leave out if rows starts with them.")
    rows: Rows | None = Field(default=None, description="One table. Each row is a list of cells.")
    sheets: list[Sheet | Rows] | None = Field(
        default=None, max_length=MAX_SHEETS, description="In place of rows: several tables, each a sheet or just rows."
    )


class WrittenFile(Output):
    """The new spreadsheet."""

    file: File = Field(description="The file, to attach, upload or save.")


@skill(
    effect=Effect.READ,
    timeout=120,
    tags=["spreadsheet", "excel", "csv", "table"],
    examples=[
        {"name": "sales.csv", "columns": ["region", "total"], "rows": [["North", 1200], ["South", 950.5]]},
        {"sheets": [{"name": "May", "columns": ["item"], "rows": [["tea"]]}, {"name": "June", "rows": [["none"]]}]},
    ],
)
def write_sheet(workbook: Workbook) -> WrittenFile:
    """Create an Excel (xlsx) or CSV spreadsheet file from rows of data, and return it. Nothing is saved to disk.

    Text stays text and never becomes a formula, so pass numbers as numbers.
    """
    ending = PurePath(workbook.name).suffix.lower()
    if ending not in (".xlsx", ".csv") or "\0" in workbook.name:
        raise refuse("The name must be a file name that ends in .xlsx or .csv.")
    tables = _tables(workbook)
    if ending == ".csv" and len(tables) > 1:
        raise refuse("A CSV file holds one table. Use a name that ends in .xlsx for several.")
    return WrittenFile(file=File(workbook.name, to_csv(tables[0]) if ending == ".csv" else to_xlsx(tables)))


def _tables(workbook: Workbook) -> list[Table]:
    if workbook.sheets is None and (workbook.rows is not None or workbook.columns):
        tables = [Table(None, workbook.columns, workbook.rows or [])]
    elif workbook.sheets and workbook.rows is None and not workbook.columns:
        tables = [
            Table(sheet.name, sheet.columns, sheet.rows) if isinstance(sheet, Sheet) else Table(None, [], sheet)
            for sheet in workbook.sheets
        ]
    else:
        raise refuse('Give either "rows", with or without "columns", or at least one table in "sheets".')
    if sum(sum(map(len, table.rows)) for table in tables) > MAX_CELLS:
        raise refuse(f"There are more than {MAX_CELLS:,} cells. Split them over several files.")
    for place, table in enumerate(tables, 1):
        widest = max(map(len, table.lines), default=0)
        if len(table.lines) > MAX_ROWS or widest > MAX_COLUMNS:
            raise refuse(f"Table {place} has more than {MAX_ROWS:,} rows or {MAX_COLUMNS:,} columns.")
        if table.columns and widest > len(table.columns):
            raise refuse(f"Table {place} has a row of {widest} cells, but only {len(table.columns)} columns.")
    return tables
