"""Which lines of text make up one row, where no rule says so."""

import re
from dataclasses import dataclass
from itertools import pairwise
from statistics import median

from .cells import is_measure, is_number
from .lines import Line, Phrase

_UNFINISHED = re.compile(r"(?:\w-|[,/&]|\b(?:and|or|of|the|for|in|to|with|by|on|a|from))$")


@dataclass(slots=True)
class Strip:
    """A line with its phrases sorted into columns."""

    line: Line
    cells: dict[int, Phrase]
    numbers: set[int]

    @classmethod
    def of(cls, line: Line, placed: list[tuple[int, Phrase]]) -> "Strip":
        cells: dict[int, Phrase] = {}
        for column, phrase in placed:
            cells[column] = Phrase.of(cells[column].words + phrase.words) if column in cells else phrase
        return cls(line, cells, {column for column, phrase in cells.items() if is_number(phrase.text)})

    @property
    def measures(self) -> int:
        """How many figures it has after the first column."""
        return sum(is_measure(self.cells[column].text) for column in self.numbers - {0})


def group_rows(strips: list[Strip]) -> list[list[Strip]]:
    """Group neighbouring lines into rows, by their spacing and by what they say."""
    edges: dict[int, tuple[float, float]] = {}
    for strip in strips:
        for column, phrase in strip.cells.items():
            left, right = edges.get(column, (phrase.left, phrase.right))
            edges[column] = min(left, phrase.left), max(right, phrase.right)
    row_gap = _row_gap(strips)
    first = min(edges)
    indents = {round(b.cells[first].left) for a, b in pairwise(strips) if a.numbers & b.numbers and first in b.cells}
    rows = [[strips[0]]]
    for strip in strips[1:]:
        if _continues(rows[-1], strip, row_gap, edges, indents):
            rows[-1].append(strip)
        else:
            rows.append([strip])
    return rows


def _row_gap(strips: list[Strip]) -> float:
    """The usual space above a line that surely starts a row."""
    first = min(column for strip in strips for column in strip.cells)
    pairs = list(pairwise(strips))
    sure = [(a, b) for a, b in pairs if a.numbers & b.numbers] or [
        (a, b) for a, b in pairs if len(b.cells) > 1 and first in b.cells and not b.cells[first].text[0].islower()
    ]
    return median(b.line.top - a.line.bottom for a, b in sure or pairs) if pairs else 0


def _continues(
    row: list[Strip], strip: Strip, row_gap: float, edges: dict[int, tuple[float, float]], indents: set[int]
) -> bool:
    above, size = row[-1], strip.line.size
    gap = strip.line.top - above.line.bottom
    filled = {column: phrase for earlier in row for column, phrase in earlier.cells.items()}
    numbers = {column for earlier in row for column in earlier.numbers}
    if numbers & strip.numbers:
        return False
    if gap < -0.25 * size or gap < min(row_gap - 0.15 * size, 0.5 * size):
        return True
    if gap > max(0.7 * size, row_gap + 0.15 * size) or gap > size:
        return False
    shared = [column for column in strip.cells if column in filled]
    first = min(edges)
    if not shared:
        return first in filled and not filled[first].text.endswith(":") and len(filled) == 1
    if numbers & set(shared) or (strip.numbers & set(shared) and len(filled) > 1):
        return False
    if first not in strip.cells:
        return len(strip.cells) < len(edges) - 1 or any(_wraps(filled[c], strip.cells[c], edges[c]) for c in shared)
    if first not in filled:
        return False
    upper, lower = filled[first], strip.cells[first]
    if _UNFINISHED.search(upper.text):
        return True
    both_full = len(strip.cells) == len(edges) == len(filled)
    if lower.text[0].islower() or lower.text[0] == "(":
        if both_full or (len(strip.cells) > 1 and strip.cells.keys() == filled.keys()):
            return not upper.text[0].islower() and _wraps(upper, lower, edges[first])
        return not upper.text.endswith(":")
    neighbour = min((left for column, (left, _) in edges.items() if column != first), default=0)
    room = edges[first][0], max(edges[first][1], neighbour - 6 * size)
    if upper.text.endswith(":") or not _wraps(upper, lower, room):
        return False
    # A long label runs on to the line of its figures, or hangs indented below it.
    hangs = lower.left > upper.left + 0.3 * size
    if len(filled) == 1:
        # A line indented as other rows are is the first under a heading.
        return round(lower.left) not in indents if hangs else len(upper.words) > 3 and lower.left > upper.left - 1
    return hangs and len(strip.cells) == 1


def _wraps(upper: Phrase, lower: Phrase, edges: tuple[float, float]) -> bool:
    """Whether `lower` starts with a word for which the line above had no room."""
    return (
        len(upper.words) > 1
        and max(upper.right, edges[0] + upper.width) + lower.words[0].width + lower.height > edges[1]
    )
