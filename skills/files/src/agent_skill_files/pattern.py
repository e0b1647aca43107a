"""A glob that is matched one name at a time, so that a walk enters only the folders that can hold a match."""

import itertools
import math
import re
from collections.abc import Iterable
from fnmatch import fnmatchcase
from pathlib import PurePosixPath
from typing import Self

_MOST_CHOICES = 64


class Glob:
    """The ways in which the rest of a path can still match, each a sequence of patterns for one name."""

    def __init__(self, ways: Iterable[tuple[str, ...]]) -> None:
        self._ways = set(ways)
        for way in list(self._ways):
            while len(way) > 1 and way[0] == "**":  # It may stand for no folder at all.
                self._ways.add(way := way[1:])

    @classmethod
    def parse(cls, pattern: str) -> Self:
        """Raises `ValueError` for a pattern that leaves its folder or has too many choices."""
        pieces = re.split(r"\{([^{}]*,[^{}]*)\}", pattern)
        choices = [piece.split(",") if index % 2 else [piece] for index, piece in enumerate(pieces)]
        if math.prod(map(len, choices)) > _MOST_CHOICES:
            raise ValueError(f"braces may stand for at most {_MOST_CHOICES} patterns")
        paths = [PurePosixPath("".join(chosen)) for chosen in itertools.product(*choices)]
        if any(path.is_absolute() or ".." in path.parts for path in paths):
            raise ValueError('a pattern cannot start with / or hold "..". Put the folder in "path"')
        return cls(path.parts for path in paths)

    def after(self, name: str) -> Self:
        """What is left to match once `name` is taken. As in a shell, only a dot matches a leading dot."""
        ways = [way for way in self._ways if way and fnmatchcase(name, way[0]) and (name[0] != "." or way[0][0] == ".")]
        return type(self)([way[1:] for way in ways] + [way for way in ways if way[0] == "**"])

    @property
    def matched(self) -> bool:
        """The names taken so far are a match."""
        return () in self._ways

    @property
    def goes_deeper(self) -> bool:
        """A longer path could match."""
        return any(self._ways)
