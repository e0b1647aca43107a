"""The rows of a CSV file, whatever its separator."""

import csv
import io
import re
from collections import Counter
from contextlib import suppress
from itertools import islice
from typing import cast

from ._cells import MAX_CELLS, MAX_COLUMNS, MAX_ROWS, Grid, Row, refuse

_SEPARATORS = ",;\t|"
_DECLARATION = re.compile(r'"?sep=([^"\r\n])"?[,;\t]*(?:\r\n|\r|\n)', re.IGNORECASE)
_DECIMAL_COMMA = re.compile(r"(-?[\d.]+(,\d+)?)?")
_SAMPLE_CHARACTERS, _SAMPLE_ROWS = 1 << 18, 100


def read_csv(data: bytes, encoding: str, separator: str | None) -> Grid:
    """Every cell is text, as it was typed."""
    try:
        text = data.decode(encoding).removeprefix("\ufeff")
    except LookupError:
        raise refuse('The encoding is unknown. Use a name such as "cp1252", "utf-16" or "gb18030".') from None
    except ValueError:
        advice = 'If it is CSV, set "encoding", such as "cp1252" (Western Windows), "utf-16" or "gb18030".'
        raise refuse(f"The file is neither a workbook nor {encoding} text. {advice}") from None
    if "\0" in text:
        raise refuse('The file holds NUL bytes. It is no spreadsheet, or it needs "encoding": "utf-16".')
    if re.match(r"\s*(%PDF-|<(\?xml|!doctype|html|table)\b)", text, re.IGNORECASE):
        raise refuse("The file is HTML, XML or PDF, whatever its name says. Save it as xlsx or CSV.")
    if declared := _DECLARATION.match(text):
        text, separator = text[declared.end() :], separator or declared[1]
    sample = text[:_SAMPLE_CHARACTERS]
    separator = separator or _find_separator(sample)
    if sum(map(text.count, (separator, "\n"))) > MAX_CELLS:
        raise refuse(f"The file has more than {MAX_CELLS:,} cells. Split it.")
    return _parse(text, separator, padded=_is_padded(sample, separator))


def _parse(text: str, separator: str, *, padded: bool) -> Grid:
    grid: Grid = {}
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=padded, strict=True)
    line = 0
    try:
        for number, row in enumerate(reader, 1):
            if number > MAX_ROWS or len(row) > MAX_COLUMNS:
                raise refuse(f"The file has more than {MAX_ROWS:,} rows or {MAX_COLUMNS:,} columns. Split it.")
            line = reader.line_num
            while row and not row[-1].strip():
                row.pop()
            if row:
                grid[number] = cast(Row, row)
    except csv.Error as error:
        raise refuse(f"The row that starts on line {line + 1} is not valid CSV: {error}. Check its quotes.") from None
    return grid


def _is_padded(sample: str, separator: str) -> bool:
    """Whether a space follows every separator, as in `name, age`."""
    unquoted = re.sub(r'"[^"]*"', "x", sample)
    return separator in _SEPARATORS and not re.search(re.escape(separator) + r"[^ \r\n]", unquoted)


def _find_separator(sample: str) -> str:
    name, *lines = sample.splitlines()[:_SAMPLE_ROWS] or [""]
    figures = "," in "".join(lines) and all(map(_DECIMAL_COMMA.fullmatch, lines))
    if figures and not any(separator in name for separator in _SEPARATORS):
        raise refuse('This could be one column with decimal commas, or two. Set "separator": ";" for one, "," for two.')
    fits = {separator: _fit(sample, separator) for separator in _SEPARATORS}
    most = max(fits.values())
    best = [separator for separator, fit in fits.items() if fit == most]
    if most and len(best) > 1:
        raise refuse(f'The columns could be separated by {" or ".join(map(repr, best))}. Set "separator".')
    return best[0]


def _fit(sample: str, separator: str) -> int:
    """How many rows the separator cuts into the same number of cells: 0 if it leaves most of the table whole."""
    widths: list[int] = []
    reader = csv.reader(io.StringIO(sample, newline=""), delimiter=separator, skipinitialspace=True, strict=True)
    with suppress(csv.Error):  # The wrong separator, or the sample ends inside quotes.
        for row in islice(filter(None, reader), _SAMPLE_ROWS):
            if widths or len(row) > 1:
                widths.append(len(row))
    cut = Counter(width for width in widths if width > 1)
    return max(cut.values()) if cut.total() * 2 > len(widths) else 0
