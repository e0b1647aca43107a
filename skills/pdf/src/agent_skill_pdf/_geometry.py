"""What is on a page, in points, turned so that its text reads left to right and y grows downwards."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

# Ends of rules that lie this close together are taken to meet.
SNAP = 2.5


@dataclass(slots=True)
class Box:
    """An upright rectangle."""

    left: float
    top: float
    right: float
    bottom: float

    @property
    def width(self) -> float:
        return self.right - self.left

    @property
    def height(self) -> float:
        return self.bottom - self.top

    @property
    def x(self) -> float:
        return (self.left + self.right) / 2

    @property
    def y(self) -> float:
        return (self.top + self.bottom) / 2

    def overlaps(self, other: "Box") -> bool:
        return (
            self.left < other.right and other.left < self.right and self.top < other.bottom and other.top < self.bottom
        )

    def holds(self, other: "Box") -> bool:
        """Whether the centre of `other` is inside."""
        return self.top <= other.y <= self.bottom and self.left <= other.x <= self.right


@dataclass(slots=True)
class Word(Box):
    """Characters with no space between them. `turned` ones run across the page's main direction."""

    text: str
    size: float
    turned: bool = False


class Rule(NamedTuple):
    """A horizontal line at y = `at`, or a vertical one at x = `at`."""

    at: float
    start: float
    end: float

    def covers(self, position: float, slack: float = 0) -> bool:
        return self.start - slack <= position <= self.end + slack


@dataclass(slots=True)
class Layout:
    """A page's words and lines. `figures` are the curves, slopes and bars that give a chart away."""

    words: list[Word]
    horizontals: list[Rule]
    verticals: list[Rule]
    figures: list[Box]


def bounds(boxes: Iterable[Box]) -> tuple[float, float, float, float]:
    """The left, top, right and bottom around all the boxes."""
    lefts, tops, rights, bottoms = zip(*((b.left, b.top, b.right, b.bottom) for b in boxes), strict=True)
    return min(lefts), min(tops), max(rights), max(bottoms)


def join_rules(rules: Iterable[Rule]) -> list[Rule]:
    """Join dashes, doubled lines and the borders of single cells into whole rules, sorted by position."""
    tracks: list[list[Rule]] = []
    for rule in sorted(rules):
        if tracks and rule.at - tracks[-1][0].at <= SNAP:
            tracks[-1].append(rule)
        else:
            tracks.append([rule])
    joined: list[Rule] = []
    for track in tracks:
        at = track[len(track) // 2].at
        (start, end), *rest = sorted((rule.start, rule.end) for rule in track)
        for next_start, next_end in rest:
            if next_start > end + SNAP + 0.6:
                joined.append(Rule(at, start, end))
                start = next_start
            end = max(end, next_end)
        joined.append(Rule(at, start, end))
    return [rule for rule in joined if rule.end - rule.start > 2 * SNAP]
