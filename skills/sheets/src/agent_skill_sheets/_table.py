"""Find the table in a grid: where its header is, and what its columns are called."""

from collections import Counter
from itertools import islice

from ._cells import MAX_CELLS, Cell, Grid, Row, refuse

_SAMPLE_ROWS = 50


def is_blank(cell: Cell) -> bool:
    """Whether a person sees nothing in the cell."""
    return cell is None or (isinstance(cell, str) and not cell.strip())


def drop_margin(grid: Grid) -> Grid:
    """The grid without the empty columns at its left."""
    margin = max(map(len, grid.values()), default=0)
    if margin * len(grid) > MAX_CELLS:
        raise refuse(f"The table spans more than {MAX_CELLS:,} cells. Split it, or delete stray cells far from it.")
    for row in grid.values():
        margin = min(margin, _indent(row))
        if not margin:
            return grid
    return {number: row[margin:] for number, row in grid.items()}


def find_header(grid: Grid) -> int:
    """The number of the first row that is no title. 0 if there are no rows."""
    sample = list(islice(grid.items(), _SAMPLE_ROWS))
    widths = Counter(len(row) for _, row in sample if len(row) > 1)
    if not widths:
        return next(iter(grid), 0)
    usual = max(widths, key=lambda width: (widths[width], width))
    if len(sample) > 2 and _is_banner(sample[0], sample[1], usual):
        return sample[1][0]
    start = next((index for index, (_, row) in enumerate(sample) if not _is_title(row, usual)), 0)
    if _labels_groups([row for _, row in sample[start:]]):
        return sample[start + 1][0]
    # Narrower lines that an empty row parts from the table, such as "Exported, 3 May", are titles too.
    full, cells = next(((number, row) for number, row in sample[start:] if len(row) >= usual), sample[start])
    if full - 1 not in grid and all(map(_is_word, cells)):
        return full
    below = [len(row) > 1 for _, row in sample[start:]]
    # A list in one column may have a note beside it here and there.
    return sample[start if sum(below) * 2 > len(below) else 0][0]


def name_columns(header: Row, width: int) -> list[str]:
    """A different name for each column. A name that the file has just once is never changed."""
    given = ["" if cell is None else str(cell).strip() for cell in header] + [""] * (width - len(header))
    taken, uses, names = set(given), Counter[str](), []
    for place, text in enumerate(given, 1):
        name = stem = text or f"column_{place}"
        if uses[stem] or not text:
            while name in taken:
                uses[stem] = max(uses[stem], 1) + 1
                name = f"{stem}_{uses[stem]}"
        uses[text] = max(uses[text], 1)
        taken.add(name)
        names.append(name)
    return names


def _is_banner(first: tuple[int, Row], second: tuple[int, Row], usual: int) -> bool:
    """Whether a title and a far-off note, such as a date, stand above an empty row and a full row of words."""
    (top, upper), (number, lower) = first, second
    apart = len(upper) > 2 and not is_blank(upper[0]) and all(map(is_blank, upper[1:-1]))
    named = len(lower) >= usual and all(_is_word(cell) and not is_blank(cell) for cell in lower)
    return apart and named and number > top + 1


def _is_word(cell: Cell) -> bool:
    return isinstance(cell, str) and not cell.lstrip("-+$€£ ")[:1].isdigit()


def _labels_groups(rows: list[Row]) -> bool:
    """Whether the first row is the upper one of two header rows: it has gaps, then come words, then figures."""
    if len(rows) < 3 or len(rows[1]) < 3:
        return False
    upper, lower, *body = rows
    sparse = sum(not is_blank(cell) for cell in upper) * 2 <= len(lower)
    named = all(_is_word(cell) and not is_blank(cell) for cell in lower)
    return sparse and named and any(not is_blank(cell) and not _is_word(cell) for cell in body[0])


def _indent(row: Row) -> int:
    return next(place for place, cell in enumerate(row) if not is_blank(cell))


def _is_title(row: Row, usual: int) -> bool:
    """Whether the row covers at most half of the table, or is one cell above three or more columns."""
    return len(row) * 2 <= usual or (usual > 2 and _indent(row) == len(row) - 1)
