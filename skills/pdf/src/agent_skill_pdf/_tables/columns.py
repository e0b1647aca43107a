"""Columns, found from how phrases line up."""

from dataclasses import dataclass, field
from itertools import pairwise

from .._geometry import Box
from .lines import Line, Phrase


@dataclass(slots=True)
class Column:
    """A stretch of x, and the lines (by index) that have a phrase in it alone."""

    left: float
    right: float
    lines: set[int] = field(default_factory=set)


def find_columns(rows: list[list[Phrase]]) -> list[Column]:
    """The fullest lines set the columns, so that a heading across several of them does not fuse them."""
    columns: list[Column] = []
    wide: list[Phrase] = []
    order = sorted(range(len(rows)), key=lambda i: (-len(rows[i]), sum(phrase.width for phrase in rows[i])))
    for index in order:
        for phrase in rows[index]:
            touched = [column for column in columns if column.left < phrase.right and phrase.left < column.right]
            if not touched:
                columns.append(Column(phrase.left, phrase.right, {index}))
            elif len(touched) == 1:
                column = touched[0]
                overlap = min(column.right, phrase.right) - max(column.left, phrase.left)
                # A heading centred over two columns may graze just one, and must not stretch it to the other.
                if 2 * overlap > phrase.width or len(rows[index]) >= len(columns) - 1 or column is columns[0]:
                    column.left, column.right = min(column.left, phrase.left), max(column.right, phrase.right)
                column.lines.add(index)
            elif len(rows[index]) > 1:
                wide.append(phrase)
    columns.sort(key=lambda column: column.left)
    while false := [pair for pair in pairwise(columns) if _are_one(*pair, wide)]:
        first, second = min(false, key=lambda pair: pair[1].left - pair[0].right)
        lesser, greater = sorted((first, second), key=lambda column: len(column.lines))
        # A lone heading between two columns says nothing about where either ends.
        if len(lesser.lines) > 1 or len(greater.lines) < 3:
            greater.left, greater.right = first.left, second.right
        greater.lines |= lesser.lines
        columns.remove(lesser)
    return columns


def _are_one(first: Column, second: Column, wide: list[Phrase]) -> bool:
    """Neighbours are one column if they are never filled together, or more often written across."""
    together = len(first.lines & second.lines)
    across = sum(phrase.left < first.right and second.left < phrase.right for phrase in wide)
    return together == 0 or across > max(together, 2) or (across > together and len(second.lines) == 1)


def span(box: Box, columns: list[Column]) -> tuple[int, int]:
    """The first and last column under the box, or the nearest one."""
    touched = [i for i, column in enumerate(columns) if column.left < box.right and box.left < column.right]
    if touched:
        return touched[0], touched[-1]
    nearest = min(range(len(columns)), key=lambda i: max(columns[i].left - box.right, box.left - columns[i].right))
    return nearest, nearest


def cut(line: Line, columns: list[Column]) -> list[Phrase]:
    """The line's phrases, with those of tightly set neighbours parted where a wide space falls between columns."""
    phrases = []
    for phrase in line.phrases:
        first, last = span(phrase, columns)
        if first == last:
            phrases.append(phrase)
            continue
        groups = [[phrase.words[0]]]
        spaces = [word.left - before.right for before, word in pairwise(phrase.words)]
        # Even spaces are those of a fixed-width font or of justified text.
        even = len(spaces) > 1 and max(spaces) - min(spaces) < 0.1 * line.size
        for (before, word), space in zip(pairwise(phrase.words), spaces, strict=True):
            ends, starts = span(before, columns)[1], span(word, columns)[0]
            flush = min(abs(before.right - columns[ends].right), abs(word.left - columns[starts].left)) < 1
            if ends < starts and space > 0.4 * line.size and (flush or not even):
                groups.append([])
            groups[-1].append(word)
        phrases += map(Phrase.of, groups)
    return phrases
