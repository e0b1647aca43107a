"""Templates: JSON values that hold references. They are compiled once, so data is never read as a template."""

import json
import re
from collections import ChainMap
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from agent_skills_core import ErrorKind, SkillError

from agent_skills_flows.language.references import ABSENT, ExpressionError, Place, Reference, Scope, compile_query

__all__ = ["Choice", "Each", "Fields", "Items", "Literal", "Place", "Template", "Text", "compile_template"]

Report = Callable[[Place, str, str], None]
MAX_EACH, MAX_TURNS, MAX_GIVEN = 5, 250_000, 100_000_000
_QUOTED = r""""(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+'"""
_HOLE = re.compile(rf"""\{{\{{((?:{_QUOTED}|(?!\}}\}})[^"'])*+)(\}}\}})?""", re.DOTALL)
_OPTION = re.compile(rf"""(?:{_QUOTED}|(?!\?\?).)++""", re.DOTALL)
_HOW = 'Write {{ $.step.field }}, {{ $.step.field ?? "default" }}, or {{ "{{" }} for the braces themselves.'


@dataclass(frozen=True, eq=False)
class Template:
    """`place` is where it stands in the file."""

    place: Place

    def render(self, scope: Scope) -> Any:
        """The value. Raises `SkillError` if it cannot do without something that has none."""
        value = self.find(scope)
        if value is ABSENT:
            names = " or ".join(map(str, self.references()))
            raise SkillError(ErrorKind.INVALID_INPUT, f"{names} has no value.", applied=False)
        return value

    def find(self, scope: Scope) -> Any:
        """The value, or `ABSENT`."""
        raise NotImplementedError

    def parts(self) -> "tuple[Template, ...]":
        """The templates right inside this one."""
        return ()

    def references(self) -> Iterator[Reference]:
        """What it reads from the scope."""
        for part in self.parts():
            yield from part.references()

    @property
    def names(self) -> frozenset[str]:
        """The keys of the scope that it reads."""
        return frozenset(reference.name for reference in self.references())


@dataclass(frozen=True, eq=False)
class Literal(Template):
    """A string, number, boolean or null, or the default after `??`."""

    value: Any

    def find(self, scope: Scope) -> Any:
        return self.value


@dataclass(frozen=True, eq=False)
class Choice(Template):
    """`{{ $.a ?? $.b ?? 0 }}`: the first that is there and not null, or else the last. `missing` stands for none."""

    options: tuple[Reference, ...]
    missing: Any

    def find(self, scope: Scope) -> Any:
        for option in self.options:
            value = option.find(scope)
            if value is not ABSENT and value is not None:
                return value
        return value if self.missing is ABSENT else self.missing

    def references(self) -> Iterator[Reference]:
        return iter(self.options)


@dataclass(frozen=True, eq=False)
class Text(Template):
    """Text with references in it. Null is written as nothing, and other values as JSON."""

    pieces: tuple[Template, ...]

    def find(self, scope: Scope) -> Any:
        return "".join([_written(piece.render(scope)) for piece in self.pieces])

    def parts(self) -> tuple[Template, ...]:
        return self.pieces


@dataclass(frozen=True, eq=False)
class Items(Template):
    """A list."""

    items: tuple[Template, ...]

    def find(self, scope: Scope) -> Any:
        return [item.render(scope) for item in self.items]

    def parts(self) -> tuple[Template, ...]:
        return self.items


@dataclass(frozen=True, eq=False)
class Fields(Template):
    """An object. A field with no value is left out, so that the skill's default applies."""

    fields: dict[str, Template]

    def find(self, scope: Scope) -> Any:
        return {key: value for key, field in self.fields.items() if (value := field.find(scope)) is not ABSENT}

    def parts(self) -> tuple[Template, ...]:
        return tuple(self.fields.values())


@dataclass(frozen=True, eq=False)
class Each(Template):
    """`$give` for each `$.item` of a list: as a list, joined into text by `$join`, or end to end with `$flatten`."""

    source: Template
    give: Template
    join: str | None
    flatten: bool

    def find(self, scope: Scope) -> Any:
        items = self.source.find(scope)
        if items is ABSENT or items is None:
            return items
        budget = scope.get("$budget") or _Budget()
        budget.spend(len(_listed(items)), len(items) * len(self.join or ""))
        inner, given = ChainMap({"$budget": budget}, scope), []  # type: ignore[arg-type]
        for item in items:
            inner["item"] = item
            given.append(self.give.render(inner))
            budget.spend(0, len(_written(given[-1])))
        if self.flatten:
            given = [part for item in given for part in _listed(item)]
        return given if self.join is None else self.join.join(map(_written, given))

    def parts(self) -> tuple[Template, ...]:
        return self.source, self.give

    def references(self) -> Iterator[Reference]:
        yield from self.source.references()
        yield from (reference for reference in self.give.references() if reference.name != "item")


class _Budget:
    """Shared by an `$each` and those in its `$give`, whose sizes multiply."""

    turns = size = 0

    def spend(self, turns: int, size: int) -> None:
        self.turns, self.size = self.turns + turns, self.size + size
        if self.turns > MAX_TURNS or self.size > MAX_GIVEN:
            limit = f"{MAX_TURNS:,} items" if self.turns > MAX_TURNS else f"{MAX_GIVEN:,} characters"
            raise SkillError(ErrorKind.INVALID_INPUT, f"$each would give more than {limit}.", applied=False)


def compile_template(value: Any, place: Place, report: Report, missing: Any = ABSENT) -> Template:
    """Faults go to `report(place, message, suggestion)`. `missing` is what a reference with no value gives."""

    def inner(key: str | int) -> Template:
        return compile_template(value[key], (*place, key), report, missing)

    try:
        if isinstance(value, list):
            return Items(place, tuple(map(inner, range(len(value)))))
        if isinstance(value, dict) and value.keys() & {"$each", "$give"}:
            _check_each(value, place)
            return Each(place, inner("$each"), inner("$give"), value.get("$join"), value.get("$flatten", False))
        if isinstance(value, dict):
            if any("{{" in key for key in value):
                raise ExpressionError("A key cannot hold a reference.", "Put the reference in a value.")
            return Fields(place, {key: inner(key) for key in value})
        if isinstance(value, str) and "{{" in value:
            return _text(value, place, missing)
        if isinstance(value, str) and re.fullmatch(r"\$(\.[a-z_]\w*(\[\d+\])*)+", value):
            suggestion = f'Write "{{{{ {value} }}}}", or \'{{{{ "{value}" }}}}\' for the text itself.'
            raise ExpressionError(f"{value} has no braces, so it would be sent as text.", suggestion)
    except ExpressionError as error:
        report(place, str(error), error.suggestion)
    return Literal(place, value)


def _check_each(value: dict[str, Any], place: Place) -> None:
    if place.count("$each") + place.count("$give") >= MAX_EACH:
        raise ExpressionError(f"$each is nested more than {MAX_EACH} deep.", "Do this work in a skill.")
    types = {"$each": (str, list, dict), "$give": object, "$join": str, "$flatten": bool}
    if not value.keys() >= {"$each", "$give"} or not all(isinstance(v, types.get(k, ())) for k, v in value.items()):  # type: ignore[arg-type]
        suggestion = "Give $each (a list), $give (a template) and, if needed, $join (text) or $flatten (true)."
        raise ExpressionError("This is not a whole $each.", suggestion)


def _text(text: str, place: Place, missing: Any) -> Template:
    pieces: list[Template] = []
    at = 0
    for hole in _HOLE.finditer(text):
        if not hole[2]:
            raise ExpressionError("A {{ or a quote inside it is never closed.", _HOW)
        pieces += [Literal(place, text[at : hole.start()])] if hole.start() > at else []
        pieces.append(_hole(hole[1], place, missing))
        at = hole.end()
    pieces += [Literal(place, text[at:])] if text[at:] else []
    return pieces[0] if len(pieces) == 1 else Text(place, tuple(pieces))


def _hole(source: str, place: Place, missing: Any) -> Template:
    options = [option.strip() for option in _OPTION.findall(source.replace("\n", " "))]
    options[1:] = [option.removeprefix("?").strip() for option in options[1:]]
    if not options or not options[-1].startswith("$"):
        last = options.pop() if options else ""
        try:
            missing = last[1:-1] if re.fullmatch(r"'[^'\\]*'", last) else json.loads(last)
            json.dumps(missing, allow_nan=False)
        except (ValueError, RecursionError):
            how = f"Write {{{{ $.{last} }}}}." if re.fullmatch(r"[\w.\[\]]+", last) and not options else _HOW
            raise ExpressionError(f"`{last[:80]}` is neither a reference nor a JSON value.", how) from None
    references = tuple(Reference.of(compile_query(option, option, _HOW)) for option in options)
    return Choice(place, references, missing) if references else Literal(place, missing)


def _written(value: Any) -> str:
    return value if isinstance(value, str) else "" if value is None else json.dumps(value, ensure_ascii=False)


def _listed(value: Any) -> list[Any]:
    if not isinstance(value, list):
        raise SkillError(ErrorKind.INVALID_INPUT, "$each was given something that is not a list.", applied=False)
    return value
