"""The order of work: ruled grids first, then aligned text among the words that are left."""

from .._geometry import Layout
from .aligned import aligned_tables
from .cells import Table
from .grids import grid_tables
from .lines import lift_typed_rules
from .zones import zones


def find_tables(layout: Layout) -> list[Table]:
    """Every table on the page, from top to bottom."""
    layout = lift_typed_rules(layout)
    found = list(grid_tables(layout))
    taken = [box for box, _ in found]
    free = [word for word in layout.words if not word.turned and not any(box.holds(word) for box in taken)]
    for zone in zones(free, layout):
        found += aligned_tables(zone, layout, taken)
    return [table for _, table in sorted(found, key=lambda item: (round(item[0].top), item[0].left))]
