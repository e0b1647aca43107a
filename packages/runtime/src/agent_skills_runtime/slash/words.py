"""Splits a line as people type it in chat. Values keep their letters: only the syntax around them is folded."""

import re
import unicodedata
from typing import NamedTuple

# Keyboards and autocorrect mix straight and curly marks in one pair.
_DOUBLE, _SINGLE = '"\u201c\u201d\uff02', "'\u2018\u2019\uff07"
_CLOSERS = {
    **dict.fromkeys(_DOUBLE + "\u201e", _DOUBLE),
    **dict.fromkeys(_SINGLE, _SINGLE),
    **dict(
        zip("\u300c\u300e\uff62\u00ab\u301d", ["\u300d", "\u300f", "\uff63", "\u00bb", "\u301e\u301f"], strict=True)
    ),
}
_WORD, _SPACE = re.compile(r"\S*"), re.compile(r"\s*")
_HEAD = re.compile(r"[\s\ufeff\u200b]*[/\uff0f]([\w\uff0d-]*)(?:@\w+)?")
_COMMA = re.compile("[,\uff0c\u3001]")
_NAME = r"[^\W\d][\w.-]*"
_KEY = re.compile(rf"(?:--|\u2014|\uff0d\uff0d)({_NAME})(?:([=\uff1d])|(?!\S))|({_NAME})([=\uff1d])")


class MistakeError(Exception):
    """A line that cannot be read as its command wants."""


class Key(NamedTuple):
    """The start of a named argument: `name=`, `--name=` or `--name`."""

    name: str
    dashed: bool
    equals: bool
    end: int


def fold(name: str) -> str:
    """A name without its letter case, width or leading slash, and with `-` as `_`."""
    return unicodedata.normalize("NFKC", name).casefold().strip().removeprefix("/").replace("-", "_")


def split_command(line: str) -> tuple[str, str] | None:
    """The command's name and the text after it, if the line starts with a slash."""
    head = _HEAD.match(line)
    return (head[1], line[head.end() :].strip()) if head else None


class Words:
    """Reads the text after a command, from left to right."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._at = 0
        self._absent: set[str] = set()
        """Closing quotes that the rest of the line lacks, so it is searched only once."""

    def more(self) -> bool:
        """Skip spaces, and say whether anything follows."""
        self._at += len(self._match(_SPACE))
        return self._at < len(self._text)

    def key(self) -> Key | None:
        """The key that starts here, if one does. It is not consumed."""
        found = _KEY.match(self._text, self._at)
        return Key(found[1] or found[3], bool(found[1]), bool(found[2] or found[4]), found.end()) if found else None

    def skip(self, key: Key) -> None:
        """Go on after `key`."""
        self._at = key.end

    def touches(self, key: Key) -> bool:
        """Whether no space follows `key`."""
        return self._at == key.end

    def word(self) -> str:
        """One bare word, or what a pair of quotes holds. Raises `MistakeError`."""
        if quoted := self._quoted():
            word, self._at = quoted
            return word
        word = self._match(_WORD)
        if word[:1] in _CLOSERS and word[0] not in _SINGLE:  # A lone apostrophe starts 's-Hertogenbosch.
            raise MistakeError(f"the quote {word[0]} is not closed")
        self._at += len(word)
        return word

    def items(self) -> list[str]:
        """One word as the items of a list: commas part them, outside quotes. Raises `MistakeError`."""
        return [self.word()] if self._quoted() else [part for part in _COMMA.split(self.word()) if part]

    def rest(self) -> str:
        """All that is left, as typed. Only quotes around the whole of it are dropped."""
        quoted, start, self._at = self._quoted(), self._at, len(self._text)
        return quoted[0] if quoted and quoted[1] == self._at else self._text[start:]

    def _match(self, pattern: re.Pattern[str]) -> str:
        return found[0] if (found := pattern.match(self._text, self._at)) else ""

    def _quoted(self) -> tuple[str, int] | None:
        if (closers := _CLOSERS.get(self._text[self._at : self._at + 1])) is None or closers in self._absent:
            return None
        # Inside a word, a single quote is an apostrophe.
        end = re.compile(f"[{closers}]" + r"(?!\S)" * (closers == _SINGLE)).search(self._text, self._at + 1)
        if end is None:
            self._absent.add(closers)
            return None
        return self._text[self._at + 1 : end.start()], end.end()


def requote(word: str) -> str:
    """A word that a shell has split off, in a form that is read as one word again."""
    start = key.end() if (key := _KEY.match(word)) and (key[2] or key[4]) else 0
    if re.fullmatch(r"\S+", value := word[start:]):
        return word
    opener = next((mark for mark in _CLOSERS if not set(_CLOSERS[mark]) & set(value)), '"')
    return f"{word[:start]}{opener}{value}{_CLOSERS[opener][0]}"
