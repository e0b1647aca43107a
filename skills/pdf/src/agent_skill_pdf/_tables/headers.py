"""The header of an unruled table: headings that wrap, and headings over several columns."""

from dataclasses import dataclass
from itertools import zip_longest

from .._geometry import Box, Rule
from .cells import Table
from .columns import Column, cut, span
from .lines import Line, Phrase


@dataclass(slots=True)
class _Heading:
    first: int
    last: int
    level: int
    text: str
    y: float


def header_rows(lines: list[Line], columns: list[Column], rules: list[Rule]) -> Table:
    """One row for each level of headings. A heading over several columns stands in the first of them."""
    headings: list[_Heading] = []
    lowest: dict[int, _Heading] = {}
    for line, below in zip_longest(lines, lines[1:]):
        phrases = cut(line, columns)
        for phrase in phrases:
            first, last = span(phrase, columns)
            if below and not _wraps(phrase, below):
                first, last = _underlined(phrase, phrases, columns, rules) or _centred(phrase, phrases, columns)
            above = [lowest[column] for column in range(first, last + 1) if column in lowest]
            if above and _runs_on(above[0], phrase, (first, last), rules):
                heading = above[0]
                heading.text, heading.y = f"{heading.text} {phrase.text}", phrase.y
            else:
                heading = _Heading(first, last, max((h.level + 1 for h in above), default=0), phrase.text, phrase.y)
                headings.append(heading)
            lowest.update(dict.fromkeys(range(first, last + 1), heading))
    rows = [[""] * len(columns) for _ in range(max((heading.level + 1 for heading in headings), default=0))]
    for heading in headings:
        row = rows[-1 if lowest[heading.first] is heading else heading.level]
        row[heading.first] = heading.text
    return rows


def _wraps(phrase: Phrase, below: Line) -> bool:
    """Whether the heading goes on in lower case right under itself."""
    under = [other for other in below.phrases if other.left < phrase.right and phrase.left < other.right]
    return len(under) == 1 and under[0].text[0].islower() and below.top - phrase.bottom < 0.4 * below.size


def _runs_on(heading: _Heading, phrase: Phrase, place: tuple[int, int], rules: list[Rule]) -> bool:
    parted = any(heading.y < rule.at < phrase.y and rule.covers(phrase.x) for rule in rules)
    return not parted and ((heading.first, heading.last) == place or heading.y == phrase.y)


def _underlined(
    phrase: Phrase, neighbours: list[Phrase], columns: list[Column], rules: list[Rule]
) -> tuple[int, int] | None:
    """The columns above which a short rule under this phrase alone is drawn."""
    for rule in rules:
        if 0 < rule.at - phrase.y < 2.6 * phrase.height and rule.covers(phrase.x):
            first, last = span(Box(rule.start + 3, 0, rule.end - 3, 0), columns)
            alone = sum(rule.covers(other.x) for other in neighbours) == 1
            centred = abs(phrase.x - (rule.start + rule.end) / 2) < 0.15 * (rule.end - rule.start)
            near = rule.at - phrase.y < 1.4 * phrase.height
            return (first, last) if alone and first > 0 and (centred or near) else None
    return None


def _centred(phrase: Phrase, neighbours: list[Phrase], columns: list[Column]) -> tuple[int, int]:
    """The columns of a heading that is one of a few spread evenly over them all, else those under it."""
    own = span(phrase, columns)
    groups = [other for other in neighbours if span(other, columns)[0] > 0]
    each, rest = divmod(len(columns) - 1, len(groups) or 1)
    if each < 2 or rest or phrase not in groups:
        return own
    places = [(1 + i * each, (i + 1) * each) for i in range(len(groups))]
    for group, (first, last) in zip(groups, places, strict=True):
        left, right = columns[first].left, columns[last].right
        centred = abs(group.x - (left + right) / 2) < 0.2 * (right - left)
        if not centred and not (len(groups) > 1 and span(group, columns)[0] == first):
            return own
    return places[groups.index(phrase)]
