"""Tables and nested values, as plain text for people."""

import json
import unicodedata
from collections.abc import Sequence
from typing import Any

from skctl.console import harmless

_SHORT = 60


def one_line(text: str) -> str:
    """`text` as it will be shown, without line breaks."""
    return " ".join(harmless(text).split())


def cells(text: str) -> int:
    """How many columns of a terminal `text` takes."""
    if text.isascii():
        return len(text)
    return sum(0 if unicodedata.combining(c) else 2 if unicodedata.east_asian_width(c) in "WF" else 1 for c in text)


def clip(text: str, width: int) -> str:
    """`text`, cut to `width` columns."""
    if cells(text) <= width:
        return text
    text = text[:width]
    while text and cells(text) >= width:
        text = text[:-1]
    return f"{text}…"


def table(rows: Sequence[Sequence[str]], width: int | None = None) -> str:
    """Aligned columns. With a `width`, the last one is cut to fit."""
    shown = [[one_line(cell) for cell in row] for row in rows]
    widths = [max(map(cells, column)) for column in zip(*shown, strict=True)][:-1]
    room = width and max(width - sum(widths) - 2 * len(widths), 20)
    lines = []
    for *first, last in shown:
        padded = (cell + " " * (size - cells(cell)) for cell, size in zip(first, widths, strict=True))
        lines.append("  ".join([*padded, clip(last, room) if room else last]).rstrip())
    return "\n".join(lines)


def indent(text: str, first: str = "  ") -> str:
    """`text` moved right by two columns, with `first` in front of its first line."""
    head, *rest = text.split("\n")
    return "\n".join([first + head, *(line and f"  {line}" for line in rest)])


def outline(value: Any) -> str:
    """A JSON value in full: fields one a line, and lists of like rows as tables."""
    if isinstance(value, dict) and value:
        return "\n".join(_field(one_line(key), child) for key, child in value.items())
    if isinstance(value, list) and value:
        rows = _rows(value)
        return table(rows) if rows else "\n".join(indent(outline(child), "- ") for child in value)
    return value.rstrip("\r\n") if isinstance(value, str) and value else json.dumps(value)


def _field(key: str, value: Any) -> str:
    text = outline(value)
    nested = isinstance(value, (dict, list)) and value
    return f"{key}:\n{indent(text)}" if nested or "\n" in text else f"{key}: {text}"


def _rows(items: list[Any]) -> list[list[str]] | None:
    first = items[0]
    if not first:
        return None
    if all(isinstance(item, dict) and item.keys() == first.keys() for item in items):
        rows = [list(first), *([item[key] for key in first] for item in items)]
    elif all(isinstance(item, list) and len(item) == len(first) for item in items):
        rows = items
    else:
        return None
    if not all(_fits_cell(cell) for row in rows for cell in row):
        return None
    return [[cell if isinstance(cell, str) else json.dumps(cell) for cell in row] for row in rows]


def _fits_cell(value: Any) -> bool:
    if isinstance(value, str):
        return len(value) <= _SHORT and value == " ".join(value.split())
    return not (isinstance(value, (dict, list)) and value)
