"""Command-line flags made from a skill's input schema."""

import argparse
import re
from contextlib import suppress
from typing import Any

from skctl.arguments import parse_json
from skctl.exits import CommandError
from skctl.options import Parser
from skctl.shapes import Shape

_METAVARS = {"string": "TEXT", "file": "PATH", "integer": "N", "number": "NUMBER", "any": "VALUE"}


class Flags:
    """Adds a flag for each field to a parser, and turns what was typed into arguments."""

    def __init__(self, parser: Parser, shape: Shape) -> None:
        self._shape = shape
        self._flags: dict[str, str] = {}
        group = parser.add_argument_group("the skill's input")
        # Switches come last, so that a field called no_cache keeps its name beside a switch called cache.
        taken = parser.flags
        for name in sorted(shape.fields, key=lambda name: _is_switch(shape.field(name))):
            spellings = _free_spellings(name, _is_switch(shape.field(name)), taken)
            taken.update(spellings)
            self._flags[name] = spellings[0]
        for name in shape.fields:
            field, flag, dest = shape.field(name), self._flags[name], f"field:{name}"
            how: dict[str, Any] = {"action": "append", "metavar": _metavar(field)}
            if _is_switch(field):
                group.add_argument(flag, dest=dest, action="store_const", const=True, help=self._help(name))
                how, flag = {"action": "store_const", "const": False}, f"--no-{flag[2:]}"
            group.add_argument(flag, dest=dest, help="" if "const" in how else self._help(name), **how)
            if re.fullmatch(r"\w+", name) and f"--{name}" not in taken and "const" not in how:
                group.add_argument(f"--{name}", dest=dest, help=argparse.SUPPRESS, **how)

    def arguments(self, options: argparse.Namespace) -> dict[str, Any]:
        """The fields that were given as flags."""
        given = {name: getattr(options, f"field:{name}") for name in self._shape.fields}
        return {
            name: typed if isinstance(typed, bool) else _field_value(typed, self._shape.field(name), self._flags[name])
            for name, typed in given.items()
            if typed is not None
        }

    def _help(self, name: str) -> str:
        field = self._shape.field(name)
        repeat = "Repeat for several." if "array" in field.types else ""
        parts = ("Required." if self._shape.requires(name) else "", field.note(), repeat)
        return " ".join(filter(None, parts)).replace("%", "%%")


def attach_dashed_values(argv: list[str]) -> list[str]:
    """Join a value such as `-1e3` or `-very good` to its flag, since argparse would take it for an option."""
    joined: list[str] = []
    for word in argv:
        if joined and re.fullmatch(r"--[\w-]+", joined[-1]) and re.match(r"-(?![vh]?$|-\w[\w-]*($|=))", word):
            joined[-1] += f"={word}"
        else:
            joined.append(word)
    return joined


def _is_switch(field: Shape) -> bool:
    return field.types - {"null"} == {"boolean"}


def _free_spellings(name: str, switch: bool, taken: set[str]) -> list[str]:
    word = re.sub(r"[\W_]+", "-", name).strip("-") or "arg"
    while taken.intersection(spellings := [f"--{word}", f"--no-{word}"][: 1 + switch]):
        word = f"arg-{word}"
    return spellings


def _metavar(field: Shape) -> str:
    shape = field.item() if field.types - {"null"} == {"array"} else field
    values = shape.keyword("enum")
    if values and all(re.fullmatch(r"[\w./+-]+", str(value)) for value in values):
        return f"{{{','.join(map(str, values))}}}"
    return next((metavar for name, metavar in _METAVARS.items() if name in shape.types), "JSON")


def _field_value(texts: list[str], field: Shape, flag: str) -> Any:
    if "array" not in field.types:
        if len(texts) > 1:
            raise CommandError(f"{flag} takes one value, but was given {len(texts)} times")
        return _value(texts[0], field, flag)
    if len(texts) == 1:
        with suppress(CommandError):
            whole = parse_json(texts[0], flag)
            if isinstance(whole, list) and all(field.item(at).admits(item) for at, item in enumerate(whole)):
                return whole
        if field.types - {"array", "null"}:
            return _value(texts[0], field, flag)
    return [_value(text, field.item(at), flag) for at, text in enumerate(texts)]


def _value(text: str, shape: Shape, flag: str) -> Any:
    if "string" in shape.types and "file" not in shape.types:
        return text
    try:
        value = parse_json(text, flag)
    except CommandError:
        if shape.types <= {"object", "array", "null"}:
            raise
        return text  # A path, or something for the skill's own validator to take or refuse.
    return text if "file" in shape.types and not isinstance(value, dict) else value
