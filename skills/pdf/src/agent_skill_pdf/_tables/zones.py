"""Parts a page that is set in columns, so that prose beside a table is not read as a part of it."""

from collections.abc import Iterator

from .._geometry import Box, Layout, Word, bounds
from .lines import Line, Phrase, read_lines


def zones(words: list[Word], layout: Layout, depth: int = 0) -> Iterator[list[Line]]:
    """The lines of each part of the page that reads from top to bottom."""
    lines = read_lines(words, layout.verticals)
    gutter = _gutter(lines, layout) if lines and depth < 4 else None
    if gutter is None:
        yield lines
        return
    parts: list[list[Word]] = [[], [], [], []]
    for word in words:
        parts[0 if word.y < gutter.top else 3 if word.y > gutter.bottom else 1 + (word.x > gutter.x)].append(word)
    for part in parts:
        yield from zones(part, layout, depth + 1)


def _gutter(lines: list[Line], layout: Layout) -> Box | None:
    """The empty strip beside a paragraph that has other text next to it."""
    page = Box(*bounds(lines))
    phrases = [phrase for line in lines for phrase in line.phrases]
    for paragraph in _paragraphs(phrases):
        if not 0.25 * page.width < paragraph.width < 0.62 * page.width:
            continue
        for x in (paragraph.right + 5, paragraph.left - 5):
            if not page.left + 0.25 * page.width < x < page.right - 0.25 * page.width:
                continue
            blocks = [phrase.y for phrase in phrases if phrase.left < x + 2 and x - 2 < phrase.right]
            blocks += [rule.at for rule in layout.horizontals if rule.covers(x, -20)]
            top = max((y + 2 for y in blocks if y < paragraph.y), default=page.top)
            bottom = min((y - 2 for y in blocks if y > paragraph.y), default=page.bottom)
            other = [p for p in phrases if top < p.y < bottom and (p.x > x) != (paragraph.x > x)]
            # A long cell has one label beside it, or a row of figures, all on its first line.
            if len({round(p.y) for p in other}) > 2:
                return Box(x, top, x, bottom)
    return None


def _paragraphs(phrases: list[Phrase]) -> Iterator[Box]:
    """Stacks of five or more lines of running text that are about equally long."""
    stacks: dict[int, list[list[Phrase]]] = {}
    for phrase in phrases:
        if len(phrase.words) < 4 and (len(phrase.text) < 14 or phrase.text.isascii()):
            continue
        column = stacks.setdefault(round(phrase.left / 2), [])
        last = column[-1][-1] if column else None
        if last and phrase.top - last.bottom < 1.2 * last.height and abs(phrase.width - last.width) < 0.25 * last.width:
            column[-1].append(phrase)
        else:
            column.append([phrase])
    for stack in sorted((stack for column in stacks.values() for stack in column), key=len, reverse=True):
        starts = sum(phrase.text[0].isupper() or phrase.text[0].isdigit() for phrase in stack)
        if len(stack) >= 5 and starts < 0.45 * len(stack):
            yield Box(*bounds(stack))
