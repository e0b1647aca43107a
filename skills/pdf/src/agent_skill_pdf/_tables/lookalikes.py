"""Tells a table from other text that lines up: lists, contents, prose in columns, code and charts."""

import re
from itertools import pairwise
from statistics import mean

from .._geometry import Box, bounds
from .cells import MARKER, Table, is_number
from .columns import Column
from .lines import Line

_PAGE = re.compile(r"\d{1,4}|[ivxlc]+")
_CODE = re.compile(r"[{};=]$|^(?:#|//|/\*|=|[>$] [a-z])|\w\(\)|<-|^[^(]* [=+] ")


def is_table(table: Table, lines: list[Line], columns: list[Column], rules: int, figures: list[Box]) -> bool:
    """The less is drawn around it, the more the text itself must look like a table."""
    full = [row for row in table if sum(map(bool, row)) > 1]
    if len(full) < 2 or _is_chart(lines, figures) or has_axis(table) or _is_contents(table, lines):
        return False
    texts = [[cell for cell in column if cell] for column in zip(*table, strict=True)]
    cells = [cell for column in texts for cell in column]
    if len(cells) < 0.4 * len(table) * len(texts) or _is_prose(lines, columns):
        return False
    solid = [column for column in texts if len(column) >= max(2, 0.5 * len(full))]
    numeric = sum(mean(map(is_number, column)) >= 0.6 for column in solid[1:])
    listed = mean(bool(MARKER.fullmatch(cell)) for cell in texts[0]) > 0.7
    if len(solid) < 2 or (listed and len(solid) == 2 and not numeric):
        return False
    if not numeric and len(cells) < 0.7 * len(table) * len(texts) and not all(table[0][1:]):
        return False
    if rules >= 3 or (rules == 2 and len(full) > 2):
        return True
    if mean(bool(_CODE.search(cell)) for cell in cells) > 0.12 or len(full) < 0.5 * len(table):
        return False
    if numeric:
        return len(full) >= (3 if len(solid) > 2 or rules else 4)
    if len(solid) > 2:
        return len(full) >= 3 and len(solid) >= 0.6 * len(texts)
    if len(set(solid[1])) < 0.6 * len(solid[1]) and not rules:
        return False
    return len(full) >= 4 and (rules > 0 or mean(len(cell.split()) for cell in cells) < 4)


def _is_chart(lines: list[Line], figures: list[Box]) -> bool:
    box = Box(*bounds(lines))
    inside = [f for f in figures if box.overlaps(f) and max(f.width, f.height) > 15 and not _surrounds(f, box)]
    return len(inside) > 2 or any(f.width > 0.25 * box.width and f.height > 15 for f in inside)


def _surrounds(figure: Box, box: Box) -> bool:
    return figure.left < box.left and figure.top < box.top and box.right < figure.right and box.bottom < figure.bottom


def has_axis(table: Table) -> bool:
    """Whether numbers fall in even steps down the left, beside scattered labels."""
    ticks = [int(digits) for row in table if is_number(row[0]) and (digits := re.sub(r"[^0-9]", "", row[0]))]
    steps = [a - b for a, b in pairwise(ticks)]
    scattered = mean(not cell for row in table for cell in row) > 0.3
    return scattered and len(steps) > 1 and min(steps) > 1 and len(set(steps)) == 1


def _is_contents(table: Table, lines: list[Line]) -> bool:
    """Titles followed by page numbers that only rise, or an index with dots before them."""
    ends = [row[-1] for row in table if row[-1]]
    pages = [int(end) for end in ends if end.isdecimal() and _PAGE.fullmatch(end)]
    led = mean(line.led for line in lines) > 0.3
    inner = [is_number(cell) for row in table for cell in row[1:-1] if cell]
    if len(table[0]) > 4 or (sum(inner) > 0.6 * len(table) and (not led or mean(inner) > 0.6)):
        return False
    headless = bool(_PAGE.fullmatch(ends[0].split(",")[0]))
    rising = len(pages) >= 0.8 * len(ends) and all(a <= b for a, b in pairwise(pages))
    return (led and (headless or rising)) or (rising and headless and len(pages) > 2)


def _is_prose(lines: list[Line], columns: list[Column]) -> bool:
    """Whether sentences run down every well-filled column."""
    for column in columns:
        phrases = [p for line in lines for p in line.phrases if column.left <= p.x <= column.right]
        if len(phrases) < 0.25 * len(lines) or mean(bool(MARKER.fullmatch(p.text)) for p in phrases) > 0.7:
            continue
        words = mean(len(p.words) if p.text.isascii() else max(len(p.words), len(p.text) / 6) for p in phrases)
        if words < 3.5 or (words < 6 and mean(p.text[0].isupper() for p in phrases) > 0.6):
            return False
    return True
