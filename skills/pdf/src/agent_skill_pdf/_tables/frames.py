"""Sets of rules that touch each other."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from .._geometry import SNAP, Box, Layout, Rule
from .cells import CAPTION, FOOTNOTE
from .lines import read_lines

# More crossings than this are a map or graph paper.
_MOST_SLOTS = 40_000


@dataclass(slots=True)
class Frame:
    """Touching rules, and the edges of the columns and rows between them."""

    horizontals: list[Rule]
    verticals: list[Rule]
    xs: list[float]
    ys: list[float]
    box: Box

    @classmethod
    def of(cls, horizontals: list[Rule], verticals: list[Rule]) -> "Frame":
        xs, ys = _edges(verticals, horizontals), _edges(horizontals, verticals)
        return cls(horizontals, verticals, xs, ys, Box(xs[0], ys[0], xs[-1], ys[-1]))


def find_frames(layout: Layout) -> list[Frame]:
    """The frames with at least two columns, smallest first so that a page's border comes after what it holds."""
    frames = [Frame.of(*rules) for rules in _connected(layout.horizontals, layout.verticals)]
    frames = [frame for frame in frames if len(frame.xs) > 2 and len(frame.xs) * len(frame.ys) < _MOST_SLOTS]
    stacked: list[Frame] = []
    for frame in sorted(frames, key=lambda frame: frame.box.top):
        if stacked and _is_continued(stacked[-1], frame, layout):
            upper = stacked.pop()
            frame = Frame.of(upper.horizontals + frame.horizontals, upper.verticals + frame.verticals)
        stacked.append(frame)
    used = {rule for frame in stacked for rule in frame.horizontals}
    loose = [rule for rule in layout.horizontals if rule not in used]
    return sorted((_grow(frame, loose, layout) for frame in stacked), key=lambda f: f.box.width * f.box.height)


def _edges(rules: list[Rule], crossing: list[Rule]) -> list[float]:
    """Where the rules lie and, for a table with open sides, where the crossing ones end."""
    edges = sorted({rule.at for rule in rules})
    start, end = min(rule.start for rule in crossing), max(rule.end for rule in crossing)
    return [start] * (start < edges[0] - 2 * SNAP) + edges + [end] * (end > edges[-1] + 2 * SNAP)


def _connected(horizontals: list[Rule], verticals: list[Rule]) -> Iterator[tuple[list[Rule], list[Rule]]]:
    parent = list(range(len(horizontals)))

    def root(index: int) -> int:
        while parent[index] != index:
            parent[index] = parent[parent[index]]
            index = parent[index]
        return index

    levels = [rule.at for rule in horizontals]
    attached = []
    for vertical in verticals:
        near = range(bisect_left(levels, vertical.start - SNAP), bisect_right(levels, vertical.end + SNAP))
        if met := [index for index in near if horizontals[index].covers(vertical.at, SNAP)]:
            attached.append((met[0], vertical))
            for index in met:
                parent[root(index)] = root(met[0])
    groups: dict[int, tuple[list[Rule], list[Rule]]] = defaultdict(lambda: ([], []))
    for index, horizontal in enumerate(horizontals):
        groups[root(index)][0].append(horizontal)
    for index, vertical in attached:
        groups[root(index)][1].append(vertical)
    return (group for group in groups.values() if group[1])


def _is_continued(upper: Frame, lower: Frame, layout: Layout) -> bool:
    """Whether only a double rule, or one row with no vertical rules, parts the two."""
    gap = Box(upper.box.left, upper.box.bottom, upper.box.right, lower.box.top)
    if not 0 <= gap.height < 24 or abs(gap.left - lower.box.left) + abs(gap.right - lower.box.right) > 2 * SNAP:
        return False
    text = " ".join(word.text for word in layout.words if gap.holds(word))
    if not text:
        return gap.height < 6
    open_sided = upper.xs[0] not in {rule.at for rule in upper.verticals}
    return upper.xs == lower.xs and (open_sided or len(upper.ys) == 2) and not CAPTION.match(text)


def _grow(frame: Frame, loose: list[Rule], layout: Layout) -> Frame:
    """Take in a header or a body that has rules of the same width, but no vertical ones."""
    box = frame.box
    alike = [rule for rule in loose if abs(rule.start - box.left) + abs(rule.end - box.right) < 3 * SNAP]
    added = []
    for edge, rules in (
        (box.top, [rule for rule in reversed(alike) if rule.at < box.top]),
        (box.bottom, [rule for rule in alike if rule.at > box.bottom]),
    ):
        for rule in rules:
            band = Box(box.left, min(edge, rule.at), box.right, max(edge, rule.at))
            lines = read_lines((word for word in layout.words if band.holds(word)), [])
            if not lines or band.height > 2.6 * sum(line.size for line in lines):
                break
            if 2 * sum(len(line.phrases) > 1 for line in lines) < len(lines):
                break
            if any(CAPTION.match(line.text) or FOOTNOTE.match(line.text) for line in lines):
                break
            added.append(rule)
            edge = rule.at
    return Frame.of(frame.horizontals + added, frame.verticals) if added else frame
