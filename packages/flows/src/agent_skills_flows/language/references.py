"""References: JSONPath queries (RFC 9535) that name one value."""

from collections.abc import Mapping
from typing import Any, NamedTuple, cast

from jsonpath_rfc9535 import JSONPathEnvironment, JSONPathError, JSONPathQuery
from jsonpath_rfc9535.function_extensions import Length
from jsonpath_rfc9535.selectors import IndexSelector, NameSelector

Scope = Mapping[str, Any]
Place = tuple[str | int, ...]
MAX_EXPRESSION = 1000
ABSENT: Any = object()


class ExpressionError(ValueError):
    """A template or condition cannot be read."""

    def __init__(self, message: str, suggestion: str) -> None:
        super().__init__(message)
        self.suggestion = suggestion


class _Environment(JSONPathEnvironment):
    def setup_function_extensions(self) -> None:
        self.function_extensions["length"] = Length()  # No `match` or `search`: a pattern can hang.


_ENVIRONMENT = _Environment()


def compile_query(query: str, written: str, suggestion: str) -> JSONPathQuery:
    """Compile `query`, which the author knows as `written`."""
    if len(written) > MAX_EXPRESSION:
        raise ExpressionError(f"An expression is longer than {MAX_EXPRESSION} characters.", "Shorten it.")
    try:
        return _ENVIRONMENT.compile(query)
    except (JSONPathError, RecursionError, OverflowError, ValueError) as error:
        raise ExpressionError(f"Cannot read `{written}`: {error.args[0]}.", suggestion) from None


class Reference(NamedTuple):
    """`$.page.links[0]` has the name `page` and the path `("links", 0)`."""

    name: str
    path: Place

    @classmethod
    def of(cls, query: JSONPathQuery) -> "Reference":
        """The reference that a query stands for."""
        if not query.singular_query():
            raise ExpressionError(f"`{query}` may name several values.", "Name one, or go over a list with $each.")
        selectors = [segment.selectors[0] for segment in query.segments]
        keys = [s.name if isinstance(s, NameSelector) else cast(IndexSelector, s).index for s in selectors]
        if not keys or not isinstance(keys[0], str):
            raise ExpressionError(f"`{query}` names no step.", "Start with $.input, $.item or $. and a step's id.")
        return cls(keys[0], tuple(keys[1:]))

    def find(self, scope: Scope) -> Any:
        """The value, or `ABSENT`."""
        value = scope.get(self.name, ABSENT)
        for key in self.path:
            if isinstance(key, str):
                value = value.get(key, ABSENT) if isinstance(value, dict) else ABSENT
            else:
                value = value[key] if isinstance(value, list) and -len(value) <= key < len(value) else ABSENT
        return value

    def __str__(self) -> str:
        keys = (self.name, *self.path)
        return "$" + "".join(f".{key}" if str(key).isidentifier() else f"[{key!r}]" for key in keys)
