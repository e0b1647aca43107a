"""Undoes what validation did to an argument: where it stood, and how it was encoded."""

from collections.abc import Callable, Mapping
from itertools import chain, repeat
from types import NoneType, UnionType
from typing import Annotated, Any, Union, get_args, get_origin

from pydantic import AliasChoices, AliasPath, EncodedBytes, EncodedStr, Json
from pydantic.fields import FieldInfo

Place = tuple[str | int, ...]


def place_of(name: str, field: FieldInfo) -> Place:
    """Where the field stands in the arguments. Of several choices, a plain name wins."""
    alias = field.validation_alias or name
    choices = alias.choices if isinstance(alias, AliasChoices) else [alias]
    return min((tuple(choice.path) if isinstance(choice, AliasPath) else (choice,) for choice in choices), key=len)


def nest(values: Mapping[Place, Any]) -> Any:
    """The objects and arrays that hold each value at its place."""
    if () in values:
        return values[()]
    groups: dict[Any, dict[Place, Any]] = {}
    for place, value in values.items():
        groups.setdefault(place[0], {})[place[1:]] = value
    if not groups or any(isinstance(key, str) for key in groups):
        return {key: nest(group) for key, group in groups.items()}
    items: list[Any] = [None] * (max(-1, *groups) + 1 - min(0, *groups))
    for index, group in groups.items():
        items[index] = nest(group)
    return items


def encoded(hint: Any, value: Any, dump: Callable[[Any], str]) -> Any:
    """`value` with each part that `hint` declares as `Base64*` or `Json` turned back into text."""
    hint = getattr(hint, "__value__", hint)
    origin, arguments = get_origin(hint), get_args(hint)
    if hint is Json:
        return dump(value)
    if origin is Annotated:
        value = encoded(arguments[0], value, dump)
        for mark in arguments[1:]:
            value = _encode(mark, value, dump)
    elif origin in (Union, UnionType):
        if value is not None or NoneType not in arguments:
            return encoded(next((member for member in arguments if _fits(member, value)), Any), value, dump)
    elif isinstance(value, Mapping) and len(arguments) == 2:
        return {encoded(arguments[0], k, dump): encoded(arguments[1], v, dump) for k, v in value.items()}
    elif type(value) in (list, tuple, set, frozenset) and arguments:
        hints = chain(arguments, repeat(Any)) if origin is tuple and ... not in arguments else repeat(arguments[0])
        return type(value)(encoded(inner, item, dump) for inner, item in zip(hints, value, strict=False))
    return value


def _encode(mark: Any, value: Any, dump: Callable[[Any], str]) -> Any:
    if isinstance(mark, EncodedBytes) and isinstance(value, bytes):
        return mark.encode(value).decode()
    if isinstance(mark, EncodedStr) and isinstance(value, str):
        return mark.encode_str(value)
    return dump(value) if mark is Json or type(mark) is Json else value


def _fits(hint: Any, value: Any) -> bool:
    if get_origin(hint) is Annotated:
        return _fits(get_args(hint)[0], value)
    kind = get_origin(hint) or hint
    return kind in (Any, Json) or kind in type(value).__mro__ or getattr(kind, "__module__", "") == "collections.abc"
