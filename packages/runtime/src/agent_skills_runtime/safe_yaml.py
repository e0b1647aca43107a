"""Reads YAML into JSON values, within limits.

It follows YAML 1.2, where `on`, `no`, `12:30` and dates are text. So is any number with a `+` or a leading zero.
"""

import math
import re
from pathlib import Path
from typing import Any, NamedTuple

import yaml

Place = tuple[str | int, ...]
MAX_DEPTH = 64
_WORDS = {"": None, "~": None} | {
    spelling: value
    for word, value in {"null": None, "true": True, "false": False}.items()
    for spelling in (word, word.title(), word.upper())
}
_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]*|(?=\.[0-9]))(\.[0-9]*)?([eE][-+]?[0-9]+)?")
_TAGS = {None, *(f"tag:yaml.org,2002:{name}" for name in ("str", "int", "float", "bool", "null", "map", "seq"))}
_QUOTE_BRACES = 'Put quotes around a value that holds braces: "{{ ... }}".'


class YamlError(ValueError):
    """`line` counts from 1."""

    def __init__(self, line: int, problem: str, suggestion: str) -> None:
        super().__init__(f"line {line}: {problem} {suggestion}")
        self.line, self.problem, self.suggestion = line, problem, suggestion


def read_text(path: Path, max_size: int) -> str:
    """A UTF-8 file of at most `max_size` bytes. Raises `YamlError` or `OSError`."""
    with path.open("rb") as file:
        data = file.read(max_size + 1)
    if len(data) > max_size:
        raise _too_large(1, max_size)
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise YamlError(
            data.count(b"\n", 0, error.start) + 1, "This is not UTF-8.", "Save the file as UTF-8."
        ) from None


def parse_yaml(text: str, max_size: int, lines: dict[Place, int] | None = None) -> Any:
    """One document, or `YamlError`. `max_size` bounds its characters, with each alias counted as what it stands for.

    `lines` is filled with the line of each key and item. An alias gives the same object as its anchor.
    """
    if len(text) > max_size:
        raise _too_large(1, max_size)
    data = text.encode(errors="surrogatepass")
    try:
        return _Reader(data, max_size, lines).document()
    except yaml.reader.ReaderError as error:
        line = data.count(b"\n", 0, error.position) + 1
        raise YamlError(line, "YAML allows no control characters.", "Remove it, and save the file as UTF-8.") from None
    except yaml.MarkedYAMLError as error:
        raise _explained(error, text) from None


class _Anchored(NamedTuple):
    value: Any
    size: int
    height: int


class _Reader:
    """Builds values from events, since the library's composer recurses without a limit."""

    def __init__(self, data: bytes, max_size: int, lines: dict[Place, int] | None) -> None:
        self._next: Any = yaml.CSafeLoader(data).get_event
        self._max_size = max_size
        self._lines = lines
        self._anchors: dict[str, _Anchored] = {}
        self._size = self._deepest = 0

    def document(self) -> Any:
        self._next()
        if isinstance(self._next(), yaml.StreamEndEvent):
            return None
        value = self._value(self._next(), ())
        self._next()
        while not isinstance(event := self._next(), yaml.StreamEndEvent):
            if (
                not isinstance(event, (yaml.DocumentStartEvent, yaml.DocumentEndEvent))
                and getattr(event, "value", "?") != ""
            ):
                raise YamlError(_line(event), "A second document starts here.", "Give it a file of its own.")
        return value

    def _value(self, event: Any, place: Place) -> Any:
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self._anchors:
                problem = f"*{event.anchor} is not defined above, or stands inside itself."
                raise YamlError(_line(event), problem, "If it is text, put quotes around it.")
            value, size, height = self._anchors[event.anchor]
            self._count(event, size, len(place) + height)
            return value
        if event.tag not in _TAGS:
            raise YamlError(_line(event), "A value that starts with ! is read as a tag.", "Put quotes around it.")
        size, deepest, self._deepest = self._size, self._deepest, 0
        self._count(event, len(getattr(event, "value", "")) or 1, len(place))
        if isinstance(event, yaml.ScalarEvent):
            value = _scalar(event)
        else:
            value = self._mapping(place) if isinstance(event, yaml.MappingStartEvent) else self._sequence(place)
        if event.anchor:
            self._anchors[event.anchor] = _Anchored(value, self._size - size, self._deepest - len(place))
        self._deepest = max(deepest, self._deepest)
        return value

    def _sequence(self, place: Place) -> list[Any]:
        items: list[Any] = []
        while not isinstance(event := self._next(), yaml.SequenceEndEvent):
            items.append(self._child(event, event, (*place, len(items))))
        return items

    def _mapping(self, place: Place) -> dict[str, Any]:
        fields: dict[str, Any] = {}
        merged: dict[str, Any] = {}
        while not isinstance(event := self._next(), yaml.MappingEndEvent):
            if not isinstance(event, yaml.ScalarEvent):
                braces = isinstance(event, yaml.MappingStartEvent)
                raise YamlError(_line(event), "A key must be text.", _QUOTE_BRACES if braces else "Write it out.")
            key = event.value
            if key in fields:
                raise YamlError(_line(event), f'The key "{key[:80]}" appears twice.', "Remove or rename one.")
            self._count(event, len(key), len(place))
            value = self._child(event, self._next(), (*place, key))
            if key != "<<" or event.style:
                fields[key] = value
                continue
            for source in value if isinstance(value, list) else [value]:
                if not isinstance(source, dict):
                    raise YamlError(_line(event), "<< merges only mappings.", "Give it an alias of one.")
                merged.update({name: item for name, item in source.items() if name not in merged})
        return merged | fields if merged else fields

    def _child(self, start: Any, event: Any, place: Place) -> Any:
        if self._lines is not None:
            self._lines[place] = _line(start)
        return self._value(event, place)

    def _count(self, event: Any, size: int, depth: int) -> None:
        self._size += size
        self._deepest = max(self._deepest, depth)
        if depth > MAX_DEPTH:
            raise _too_deep(_line(event))
        if self._size > self._max_size:
            raise _too_large(_line(event), self._max_size, " once its aliases are written out")


def _scalar(event: Any) -> Any:
    text = event.value
    if event.tag.endswith(":str") if event.tag else event.style:
        return text
    if text in _WORDS:
        return _WORDS[text]
    if not (number := _NUMBER.fullmatch(text)):
        return text
    if len(text) > 300 or math.isinf(float(text)):
        raise YamlError(_line(event), "This number is too large.", "If it is text, put quotes around it.")
    return float(text) if number.lastindex else int(text)


def _line(event: Any) -> int:
    return int(event.start_mark.line) + 1


def _too_deep(line: int) -> YamlError:
    return YamlError(line, f"It is nested more than {MAX_DEPTH} deep.", "Flatten it.")


def _too_large(line: int, max_size: int, when: str = "") -> YamlError:
    return YamlError(line, f"It is larger than {max_size:,} bytes{when}.", "Split it up.")


def _explained(error: yaml.MarkedYAMLError, text: str) -> YamlError:
    if "nesting depth" in str(error.problem):  # The scanner looks ahead, and has a limit of its own.
        return _too_deep(error.problem_mark.line + 1 if error.problem_mark else 1)
    rows = text.splitlines() or [""]
    # What is never closed is noticed at the end of the file, and is best shown where it opened.
    mark = error.context_mark if "end of stream" in str(error.problem) else error.problem_mark
    at = min(mark.line if mark else 0, len(rows) - 1)
    if re.match(r"[ -]*\t", rows[at]):
        suggestion = "Indent with spaces, not tabs."
    elif rows[at].startswith("```"):
        suggestion = "Remove the lines of backticks around it."
    elif any("\N{NO-BREAK SPACE}" in row for row in rows[max(at - 1, 0) : at + 1]):
        suggestion = "Replace the no-break spaces here, or in the line above, with plain ones."
    elif "{{" in rows[at]:
        suggestion = _QUOTE_BRACES
    else:
        suggestion = (
            "Check the indentation and brackets, and put quotes around text that holds `: ` or starts with a sign."
        )
    return YamlError(at + 1, f"This is not YAML: {error.problem}.", suggestion)
