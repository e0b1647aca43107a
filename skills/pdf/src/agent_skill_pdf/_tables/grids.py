"""Tables whose columns are parted by drawn lines."""

from bisect import bisect, bisect_left
from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise

from .._geometry import Box, Layout, Word
from .cells import CAPTION, FOOTNOTE, MARKER, Table, compact, is_measure, is_number
from .columns import find_columns
from .frames import Frame, find_frames
from .lines import Line, Phrase, read_lines
from .lookalikes import has_axis
from .rows import Strip, group_rows

_Slot = tuple[int, int]


def grid_tables(layout: Layout) -> Iterator[tuple[Box, Table]]:
    """Each ruled table and its place."""
    words = layout.words
    for frame in find_frames(layout):
        inside = [word for word in words if frame.box.holds(word)]
        if len(inside) >= 4 and not _is_chart(frame.box, layout) and (table := _read(frame, inside)):
            words = [word for word in words if not frame.box.holds(word)]
            yield frame.box, table


def _is_chart(box: Box, layout: Layout) -> bool:
    figures = [f for f in layout.figures if box.holds(f) and f.width < box.width and max(f.width, f.height) > 20]
    return len(figures) > 2 or any(f.width > 0.5 * box.width for f in figures)


def _read(frame: Frame, words: list[Word]) -> Table | None:
    lines = read_lines((word for word in words if not word.turned), frame.verticals)
    if len({bisect(frame.xs, word.x) for word in words}) < 2:
        return None
    xs = sorted(frame.xs + _unruled_columns(frame, lines))
    ys = sorted(frame.ys + _unruled_rows(frame, lines, xs))
    slots: dict[_Slot, list[Phrase]] = defaultdict(list)
    turned = sorted((word for word in words if word.turned), key=lambda word: (round(word.x / 3), -word.y))
    for phrase in [phrase for line in lines for phrase in line.phrases] + [Phrase.of([word]) for word in turned]:
        slots[_index(ys, phrase.y), _index(xs, phrase.x)].append(phrase)
    rows = [[""] * (len(xs) - 1) for _ in ys[1:]]
    cells = _merge(frame, xs, ys, dict(slots))
    for (row, column), phrases in cells.items():
        if not any(phrase.words[0].turned for phrase in phrases):
            phrases.sort(key=lambda phrase: (round(phrase.y / 2), phrase.left))
        rows[row][column] = " ".join(phrase.text for phrase in phrases)
    table = compact(_without_captions(compact(rows)))
    counts = [sum(map(bool, row)) for row in table]
    full = sum(count > 1 for count in counts)
    if full < 2 and not (full and counts[0] > 2 and len(table) > 2):
        return None
    # A page set in ruled columns has whole articles in its cells.
    if has_axis(table) or len(words) > 80 * sum(counts):
        return None
    # The gridlines and bars of a chart make many boxes with next to nothing in them.
    sparse = sum(counts) < 0.3 * len(table) * len(table[0]) or sum(map(bool, cells.values())) < 0.2 * len(cells)
    return None if sparse and max(counts[:3]) < max(3, 0.7 * len(table[0])) else table


def _index(edges: list[float], position: float) -> int:
    return min(max(bisect_left(edges, position) - 1, 0), len(edges) - 2)


def _unruled_columns(frame: Frame, lines: list[Line]) -> list[float]:
    """Where white space parts columns between two vertical rules."""
    edges = []
    for left, right in pairwise(frame.xs):
        rows = [[p for p in line.phrases if left - 2 < p.left and p.right < right + 2] for line in lines]
        rows = [row for row in rows if row]
        for first, second in pairwise(find_columns(rows)):
            together = first.lines & second.lines
            figures = sum(
                any(is_number(p.text) for p in rows[i] if second.left <= p.x <= second.right) for i in together
            )
            numeric = len(together) >= max(3, 0.5 * len(rows)) and figures >= 0.6 * len(together)
            listed = all(MARKER.fullmatch(rows[i][0].text) for i in together) and len(rows[min(together)]) == 2
            if numeric or (len(together) >= max(4, 0.8 * len(rows)) and not listed):
                edges.append((first.right + second.left) / 2)
    return edges


def _unruled_rows(frame: Frame, lines: list[Line], xs: list[float]) -> list[float]:
    """Where one ruled band holds several rows, as in a body that has only vertical rules."""
    bands: dict[int, list[Strip]] = defaultdict(list)
    for line in lines:
        bands[_index(frame.ys, line.y)].append(Strip.of(line, [(_index(xs, p.x), p) for p in line.phrases]))
    edges = []
    for band, strips in bands.items():
        first = min(column for strip in strips for column in strip.cells)
        labelled = [strip for strip in strips if first in strip.cells and len(strip.cells) > 1]
        records = sum(any(is_measure(s.cells[c].text) for c in s.numbers - {first}) for s in labelled)
        figures = sum(sum(is_measure(s.cells[c].text) for c in s.numbers) > 1 for s in strips)
        whole_body = band > 0 and len(bands) <= 3 and len(labelled) >= 3 and len(strips) >= 0.6 * len(lines)
        if (
            whole_body
            or (band > 0 and _is_listing(strips))
            or figures > 2
            or (records > 1 and (len(strips) <= 3 * records or len(bands) < 5))
        ):
            edges += [(above[-1].line.y + below[0].line.y) / 2 for above, below in pairwise(group_rows(strips))]
    return edges


def _is_listing(strips: list[Strip]) -> bool:
    """Whether most lines start afresh in several columns, and give a quantity."""
    fresh = [s for s in strips if len(s.cells) > 2 and not any(p.text[0].islower() for p in s.cells.values())]
    return sum(any(map(str.isdigit, strip.line.text)) for strip in fresh) >= max(3, 0.6 * len(strips))


def _merge(
    frame: Frame, xs: list[float], ys: list[float], slots: dict[_Slot, list[Phrase]]
) -> dict[_Slot, list[Phrase]]:
    """Join the slots between which a rule is left out. Each cell is keyed by its top left slot."""
    cells: dict[_Slot, list[Phrase]] = {}
    figures = {round(phrase.y) for phrases in slots.values() for phrase in phrases if is_measure(phrase.text)}
    above: dict[tuple[int, int], _Slot] = {}
    for row, (top, bottom) in enumerate(pairwise(ys)):
        walls = {rule.at for rule in frame.verticals if rule.covers((top + bottom) / 2)}
        ceilings = [rule for rule in frame.horizontals if rule.at == top]
        here: dict[tuple[int, int], _Slot] = {}
        for first, last, phrases in _across(frame, xs, walls, [slots.get((row, c), []) for c in range(len(xs) - 1)]):
            key = above.get((first, last))
            middle = (xs[first] + xs[last + 1]) / 2
            is_open = ceilings and not any(rule.covers(middle) for rule in ceilings)
            if key is None or not is_open or _are_rows(cells[key], phrases, figures):
                key = (row, first)
            cells.setdefault(key, []).extend(phrases)
            here[first, last] = key
        above = here
    return cells


def _across(
    frame: Frame, xs: list[float], walls: set[float], row: list[list[Phrase]]
) -> Iterator[tuple[int, int, list[Phrase]]]:
    """The cells of a row. Between two walls, one text spans all the slots, and several keep their own."""
    stops = [0, *(c for c in range(1, len(row)) if xs[c] in walls), len(row)]
    for start, stop in pairwise(stops):
        phrases = [phrase for slot in row[start:stop] for phrase in slot]
        side_by_side = phrases and max(p.left for p in phrases) > min(p.right for p in phrases)
        crossed = any(p.left + 2 < x < p.right - 2 for p in phrases for x in xs[start + 1 : stop])
        off_centre = phrases and abs(2 * phrases[0].x - xs[start] - xs[stop]) > 0.2 * (xs[stop] - xs[start])
        unruled = phrases and xs[stop - 1] not in frame.xs and (off_centre or is_measure(phrases[0].text))
        if side_by_side or (unruled and not crossed):
            yield from ((c, c, row[c]) for c in range(start, stop))
        else:
            yield start, stop - 1, phrases


def _are_rows(upper: list[Phrase], lower: list[Phrase], figures: set[int]) -> bool:
    """Whether two texts with no rule between them are two cells all the same. `figures` are the y of numbers."""
    if not upper or not lower or lower[0].words[0].turned:
        return False
    last, first = upper[-1], lower[0]
    records = round(last.y) in figures and round(first.y) in figures
    return (records or first.top - last.bottom > 0.45 * first.height) and not first.text[0].islower()


def _without_captions(table: Table) -> Table:
    """Drop a title and notes that share the table's frame."""

    def alone(row: list[str]) -> str:
        return "".join(row) if sum(map(bool, row)) == 1 else ""

    if table and CAPTION.match(alone(table[0])):
        table = table[1:]
    while table and (FOOTNOTE.match(note := alone(table[-1])) or (len(note) > 120 and table[-1][0])):
        table = table[:-1]
    return table
