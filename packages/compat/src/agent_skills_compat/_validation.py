"""The independent check of every witness. jsonschema is imported only when a value needs checking."""

from typing import Any

_MOST_PARTS = 250_000


def has_format(text: str, name: str) -> bool | None:
    """Whether the text has the format, or None if no check for it exists."""
    from jsonschema import Draft202012Validator

    checker = Draft202012Validator.FORMAT_CHECKER
    return checker.conforms(text, name) if name in checker.checkers else None


def separates(value: Any, source: Any, target: Any) -> bool:
    """Whether `source` accepts the value and `target` refuses it."""
    import re

    from jsonschema import Draft202012Validator
    from jsonschema.exceptions import UnknownType
    from referencing import Registry
    from referencing.exceptions import Unresolvable

    def accepts(schema: Any) -> bool:
        # With an empty registry, a remote reference is never fetched.
        checker = Draft202012Validator.FORMAT_CHECKER
        return Draft202012Validator(schema, format_checker=checker, registry=Registry()).is_valid(value)

    parts = [value]
    for part in parts:  # Parts are shared, so a value that was quick to build can be vast.
        parts += part.values() if isinstance(part, dict) else part if isinstance(part, list) else ()
        if len(parts) > _MOST_PARTS:
            return False
    try:
        return accepts(source) and not accepts(target)
    except (Unresolvable, UnknownType, RecursionError, re.error, AttributeError, TypeError):
        return False  # jsonschema cannot apply the schema, so the value proves nothing.
