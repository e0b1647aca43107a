"""Words into lines, and lines into phrases: the runs of words that could be one cell."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from itertools import groupby, pairwise
from statistics import median

from .._geometry import Box, Layout, Rule, Word, bounds, join_rules
from .cells import is_number

_TYPED_RULE = re.compile(r"[-_=─━═+|]{6,}")
_LEADER = re.compile(r"[.·]{4,}|…{2,}\.*|…\.+")
_PREFIX = re.compile(r"[$€£¥<>≤≥±•·▪■□●○◦‣►➢❖\ue000-\uf8ff]")
_SUFFIX = re.compile(r"%|\*{1,3}|!")


@dataclass(slots=True)
class Phrase(Box):
    """Words of one line that belong together."""

    words: list[Word]
    text: str

    @classmethod
    def of(cls, words: list[Word]) -> "Phrase":
        text = words[0].text
        for before, word in pairwise(words):
            text += word.text if not word.turned and word.left - before.right < 0.08 * word.size else " " + word.text
        return cls(*bounds(words), words, text)


@dataclass(slots=True)
class Line(Box):
    """The phrases on one baseline. `led` says that a row of dots led the eye between two of them."""

    phrases: list[Phrase]
    size: float
    led: bool
    beside: list[Phrase] = field(default_factory=list)

    @property
    def alone(self) -> bool:
        """Whether it is a single phrase, with no others half a line above or below it in the same row."""
        return len(self.phrases) == 1 and not self.beside

    @property
    def text(self) -> str:
        return " ".join(phrase.text for phrase in self.phrases)


def lift_typed_rules(layout: Layout) -> Layout:
    """Turn rows of dashes into the rules that they stand for."""
    words, rules = [], list(layout.horizontals)
    for word in layout.words:
        if not word.turned and _TYPED_RULE.fullmatch(word.text):
            rules.append(Rule(word.y, word.left, word.right))
        else:
            words.append(word)
    return replace(layout, words=words, horizontals=join_rules(rules))


def read_lines(words: Iterable[Word], verticals: list[Rule]) -> list[Line]:
    """The lines from top to bottom. No phrase crosses a vertical rule."""
    lines = []
    for row in _baselines(words):
        kept = _without_leaders(row)
        if kept:
            tallest = sorted(kept, key=lambda word: word.size)[len(kept) // 2]
            walls = [rule.at for rule in verticals if rule.covers(tallest.y)]
            phrases = _phrases(kept, walls, tallest.size)
            lines.append(
                Line(kept[0].left, tallest.top, kept[-1].right, tallest.bottom, phrases, tallest.size, kept != row)
            )
    return lines


def _baselines(words: Iterable[Word]) -> list[list[Word]]:
    rows: list[list[Word]] = []
    anchor = None
    for word in sorted(words, key=lambda word: word.y):
        # Raised and lowered marks are smaller than their line, and further from its middle.
        reach = 0.3 if anchor and 0.85 < word.size / anchor.size < 1.18 else 0.5
        if anchor and word.y - anchor.y <= reach * min(max(word.size, anchor.size), 1.6 * word.size, 1.6 * anchor.size):
            rows[-1].append(word)
            if word.size > anchor.size:
                anchor = word
        else:
            rows.append([word])
            anchor = word
    return [sorted(row, key=lambda word: word.left) for row in rows]


def _without_leaders(row: list[Word]) -> list[Word]:
    kept: list[Word] = []
    for dotted, group in groupby(row, key=lambda word: word.text in ".·"):
        run = list(group)
        if dotted and len(run) > 2 and run[1].left - run[0].right < run[0].size:
            continue
        for word in run:
            if leader := _LEADER.search(word.text):
                # A dot is about a quarter as wide as the font is high, and a letter half.
                before, after = word.text[: leader.start()], word.text[leader.end() :]
                unit = word.width / (len(word.text) + len(before) + len(after))
                pieces = [
                    replace(word, text=before, right=word.left + 2 * unit * len(before)),
                    replace(word, text=after, left=word.right - 2 * unit * len(after)),
                ]
                kept += [piece for piece in pieces if piece.text]
            else:
                kept.append(word)
    return kept


def _phrases(words: list[Word], walls: list[float], size: float) -> list[Phrase]:
    gaps = [after.left - before.right for before, after in pairwise(words)]
    space = max(0.75 * size, _justified_space(words, gaps, size))
    groups = [[words[0]]]
    for (before, word), gap in zip(pairwise(words), gaps, strict=True):
        if any(before.x < wall < word.x and before.right - 2 < wall < word.left + 2 for wall in walls):
            apart = True
        elif len(groups[-1]) == 1 and _PREFIX.fullmatch(before.text) and not _PREFIX.fullmatch(word.text):
            apart = gap > (7 if before.text in "$€£¥" and is_number(word.text) else 2.5) * size
        elif _SUFFIX.fullmatch(word.text) and is_number(before.text):
            apart = gap > 1.2 * size
        else:
            apart = gap > space or (gap > 0.42 * size and is_number(before.text) and is_number(word.text))
        if apart:
            groups.append([word])
        else:
            groups[-1].append(word)
    return [Phrase.of(group) for group in groups]


def _justified_space(words: list[Word], gaps: list[float], size: float) -> float:
    """The widest space of a line of prose that was stretched to fill its column, else 0."""
    narrow = [gap for gap in gaps if gap < 1.6 * size]
    if len(narrow) < max(4, len(gaps) - 2) or sum(word.text[0].islower() for word in words) < 0.5 * len(words):
        return 0
    usual = median(narrow)
    return 1.4 * usual if sum(abs(gap - usual) < 0.05 * size for gap in narrow) >= 0.6 * len(narrow) else 0
