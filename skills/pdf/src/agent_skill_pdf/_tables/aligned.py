"""Tables with horizontal rules or none, which show only in how their text lines up."""

from bisect import bisect
from collections.abc import Iterator
from itertools import groupby, pairwise

from .._geometry import Box, Layout, Rule, bounds
from .cells import CAPTION, FOOTNOTE, MARKER, Table, compact, is_measure
from .columns import Column, cut, find_columns, span
from .headers import header_rows
from .lines import Line
from .lookalikes import is_table
from .rows import Strip, group_rows


def aligned_tables(lines: list[Line], layout: Layout, taken: list[Box]) -> Iterator[tuple[Box, Table]]:
    """Each table among these lines, and its place. `taken` are the places of tables found already."""
    floor = 0
    _pair_staggered(lines, layout.horizontals)
    for run in _runs(lines, taken):
        start, stop = _trim(lines, *run)
        if stop - start < 2:
            continue
        box = Box(*bounds(lines[start:stop]))
        near = [rule for rule in layout.horizontals if rule.start < box.right and box.left < rule.end]
        full = [r.at for r in near if 0.8 * box.width < r.end - r.start and r.covers(box.left, 0.1 * box.width)]
        columns = _columns(lines[start:stop])
        if len(columns) < 2:
            continue
        start, stop = _widen(lines, max(start, floor), stop, floor, columns, full)
        block = lines[start:stop]
        box = Box(*bounds(block))
        full = [y for y in full if box.top - 1.5 * block[0].size < y < box.bottom + 1.5 * block[-1].size]
        table = _read(block, columns, near, full)
        if is_table(table, block, columns, len(full), layout.figures):
            floor = stop
            yield box, table


def _pair_staggered(lines: list[Line], rules: list[Rule]) -> None:
    """Between two rules, a cell that is centred in its row shares no baseline with its taller neighbour."""
    for upper, lower in pairwise(lines):
        if lower.top < upper.bottom - 0.2 * upper.size and (upper.right < lower.left or lower.right < upper.left):
            near = [
                r.at for r in rules if abs(r.at - upper.y) < 6 * upper.size and r.covers(upper.x) and r.covers(lower.x)
            ]
            if near and near[0] < upper.y < near[-1]:
                upper.beside, lower.beside = lower.phrases, upper.phrases


def _columns(lines: list[Line]) -> list[Column]:
    return find_columns([line.phrases + line.beside for line in lines if not line.alone])


def _is_aside(line: Line) -> bool:
    return bool(len(line.phrases) < 3 and (CAPTION.match(line.text) or FOOTNOTE.match(line.text)))


def _is_item(line: Line) -> bool:
    """Whether this is a footnote, a numbered heading or an item of a list."""
    mark, text, *more = line.phrases + line.beside
    return (
        not more
        and len(text.words) > 2
        and 0 < text.left - mark.right < 3 * line.size
        and bool(MARKER.fullmatch(mark.text))
    )


def _trim(lines: list[Line], start: int, stop: int) -> tuple[int, int]:
    """Leave out a title, a running head or a note that happens to have a gap in it."""
    columns = _columns(lines[start:stop])

    def strays(line: Line, inner: Line) -> bool:
        first, last = span(line.phrases[0], columns)
        apart = abs(line.y - inner.y) > 2.4 * inner.size or line.size > 1.25 * inner.size
        few = len(line.phrases) <= max(2, len(columns) / 3)
        return line.alone or (first == 0 and few and (last > 0 or (apart and len(columns) > 2)))

    while start + 1 < stop and strays(lines[start], lines[start + 1]):
        start += 1
    while start + 1 < stop and strays(lines[stop - 1], lines[stop - 2]):
        if any(is_measure(phrase.text) for phrase in lines[stop - 1].phrases[1:]):
            break
        stop -= 1
    return start, stop


def _runs(lines: list[Line], taken: list[Box]) -> list[tuple[int, int]]:
    """Ranges of lines that start and end with a line of several phrases, and keep to the same columns."""
    chunks: list[tuple[int, int]] = []
    for index, line in enumerate(lines):
        if not line.alone and not _is_aside(line) and not _is_item(line):
            if chunks and chunks[-1][1] == index and line.top - lines[index - 1].bottom < 1.5 * line.size:
                chunks[-1] = chunks[-1][0], index + 1
            else:
                chunks.append((index, index + 1))
    runs: list[tuple[int, int]] = []
    for start, stop in chunks:
        if runs and _belong_together(
            lines[slice(*runs[-1])][-30:], lines[runs[-1][1] : start], lines[start:stop], taken
        ):
            start = runs.pop()[0]
        runs.append((start, stop))
    return runs


def _belong_together(upper: list[Line], between: list[Line], lower: list[Line], taken: list[Box]) -> bool:
    path = [upper[-1], *between, lower[0]]
    if len(between) > 8 or any(map(_is_aside, between)):
        return False
    if any(b.top - a.bottom > 2.6 * min(a.size, b.size) for a, b in pairwise(path)):
        return False
    if any(path[0].y < box.y < path[-1].y and box.left < path[0].x < box.right for box in taken):
        return False
    above, below, columns = _columns(upper), _columns(lower), _columns(upper + lower)
    most = max(len(above), len(below))
    if len(columns) < 2 or not most - (most > 5) <= len(columns) <= most + 1:
        return False
    has_figures = any(is_measure(phrase.text) for line in upper for phrase in line.phrases[1:])
    if has_figures and (lower[0].text == upper[0].text or (len(lower) > 2 and _starts_with_header(lower))):
        return False
    width = columns[-1].right - columns[0].left
    across = [line for line in between if len(set(span(line, columns))) > 1]
    if any(line.size > 1.15 * lower[0].size for line in between):
        return False
    return len(across) < 3 and not any(line.width > 0.7 * width and len(line.text) > 50 for line in across)


def _starts_with_header(lines: list[Line]) -> bool:
    figures = [sum(is_measure(phrase.text) for phrase in line.phrases[1:]) for line in lines]
    return figures[0] == 0 and all(figures[1:]) and len(lines[0].phrases) >= len(lines[1].phrases) - 1


def _widen(
    lines: list[Line], start: int, stop: int, floor: int, columns: list[Column], rules: list[float]
) -> tuple[int, int]:
    """Take in the lone phrases that top the header or end the last row."""

    def fits(line: Line, upper: Line, lower: Line) -> bool:
        inside = columns[0].left - 2 * line.size < line.left and line.right < columns[-1].right + 3 * line.size
        parted = bisect(rules, upper.y) != bisect(rules, lower.y)
        close = lower.top - upper.bottom < 1.1 * line.size and line.size < 1.15 * min(upper.size, lower.size)
        return len(line.phrases) == 1 and inside and close and not parted and not _is_aside(line)

    while start > floor and fits(line := lines[start - 1], line, lines[start]):
        first, last = span(line, columns)
        under_rule = any(0 < line.y - y < 2.5 * line.size for y in rules)
        if not (first > 0 and (under_rule or len(line.text) < 40)) and not (last == 0 and under_rule):
            break
        start -= 1
    while stop < len(lines) and fits(line := lines[stop], lines[stop - 1], line):
        first, last = span(line, columns)
        over_rule = any(0 < y - line.y < 4 * line.size for y in rules)
        tight = line.top - lines[stop - 1].bottom < 0.45 * line.size
        if first != last or not (over_rule or (tight and (first > 0 or line.text[0].islower()))):
            break
        stop += 1
    return start, stop


def _read(lines: list[Line], columns: list[Column], rules: list[Rule], full: list[float]) -> Table:
    strips = [Strip.of(line, [(span(p, columns)[0], p) for p in cut(line, columns)]) for line in lines]
    depth = _header_depth(strips, full)
    table = header_rows(lines[:depth], columns, rules)
    bands = [list(band) for _, band in groupby(strips[depth:], key=lambda strip: bisect(full, strip.line.y))]
    starts = {id(row[0]) for row in group_rows(strips[depth:])}
    for band in bands:
        # Where every row has its rule, a band is one row, unless it plainly holds several records.
        several = len(bands) < 3 or sum(bool(strip.numbers - {0}) for strip in band) > 1 or len(band) > 8
        for strip in band:
            if strip is band[0] or (several and id(strip) in starts):
                table.append([""] * len(columns))
            for column, phrase in strip.cells.items():
                table[-1][column] = f"{table[-1][column]} {phrase.text}".lstrip()
    return compact(table)


def _header_depth(strips: list[Strip], rules: list[float]) -> int:
    """How many lines are above the first record or, if one comes before it, above the rule under the header."""
    labelled = (i for i, s in enumerate(strips) if 0 in s.cells or (i > 1 and set(strips[i - 1].cells) == {0}))
    first = next((i for i in labelled if strips[i].measures), None)
    limit = min(len(strips) - 1, 9, len(strips) if first is None else first + 1)
    ruled = [i for i in range(1, limit + 1) if bisect(rules, strips[i - 1].line.y) != bisect(rules, strips[i].line.y)]
    width = max(len(strip.cells) for strip in strips)
    for depth in ruled:
        if len({column for strip in strips[:depth] for column in strip.cells} - {0}) >= 0.75 * (width - 1):
            return depth
    if first is None or first > 6:
        return 0
    while first and set(strips[first - 1].cells) == {0}:
        first -= 1
    return first if sum(len(strip.cells) == width and 0 in strip.cells for strip in strips[:first]) < 3 else 0
