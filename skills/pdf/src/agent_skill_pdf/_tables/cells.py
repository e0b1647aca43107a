"""What the text of a cell says about it, and the finished table."""

import re
from collections.abc import Iterable

Table = list[list[str]]

CAPTION = re.compile(
    r"(?i:table|tableau|tabelle|tabla|figure|fig\.|exhibit|chart|graph)\s+[A-Z]{0,3}[-.]?[\dIVX]+\b|[表图]\s*\d"
)
FOOTNOTE = re.compile(r"(?i:sources?|notes?)\s*[:.]")
# The bullet or number before an item of a list, a heading or a footnote.
MARKER = re.compile(r"[^\w\s]|\*+|[(\[]?(?:\d{1,3}(?:\.\d+)*|[a-zA-Z](?:\.\d+)*|[ivxIVX]{1,4})[.)\]/]?")
_NUMBER = re.compile(
    r"[-–−+±<>≤≥~*$€£¥(\[ ]*[.,]?\d[-–−+±\d.,:/%$€£()\[\] ]*(?:[eE][-+]?\d+)?[a-zA-Z]?[*†‡)\]]*"
    r"|[-–—−†‡#*.…:]{1,3}|\(?(?i:n/a|n\.a\.?)\)?|\(?NA\)?|\([A-Z†]\)"
)
_YEAR = re.compile(r"(?:19|20)\d\d(?:\s?[-–/]\s?\d{2,4})?\D?")


def is_number(text: str) -> bool:
    """Whether this is a figure, or one of the signs that stand for a missing figure."""
    return len(text) < 40 and _NUMBER.fullmatch(text) is not None


def is_measure(text: str) -> bool:
    """Whether this is a figure that would not head a column, as a year or a "(1)" would."""
    return is_number(text) and text[0] != "(" and not _YEAR.fullmatch(text)


def compact(rows: Iterable[list[str]]) -> Table:
    """The table without its empty rows and columns."""
    columns = [column for column in zip(*filter(any, rows), strict=True) if any(column)]
    return [list(row) for row in zip(*columns, strict=True)]
