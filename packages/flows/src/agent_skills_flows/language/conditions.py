"""`when`: a JSONPath filter expression over the scope."""

import operator
from collections.abc import Iterator
from typing import Any

from agent_skills_core import ErrorKind, SkillError
from jsonpath_rfc9535 import filter_expressions as syntax
from jsonpath_rfc9535.selectors import FilterSelector

from agent_skills_flows.language.references import ABSENT, ExpressionError, Reference, Scope, compile_query

_EXAMPLE = 'Write a comparison, such as `$.page.title != "" && length($.page.links) > 0`.'
_ORDER = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


class Condition:
    """Raises `ExpressionError` for a text that is no condition, or that would be true by accident."""

    def __init__(self, text: str) -> None:
        self.text = text = text.strip()
        if text.startswith("{{"):
            raise ExpressionError("A condition takes no braces.", _EXAMPLE)
        query = compile_query(f"$[?{text}]", text, _EXAMPLE)
        selector, *others = [selector for segment in query.segments for selector in segment.selectors]
        if others or not isinstance(selector, FilterSelector):
            raise ExpressionError(f"`{text}` is not one condition.", _EXAMPLE)
        self._root = selector.expression.expression
        self.comparisons = list(_comparisons(self._root))
        self.references = [
            reference for each in self.comparisons for side in (each.left, each.right) if (reference := subject(side))
        ]
        self.names = frozenset(reference.name for reference in self.references)

    def holds(self, scope: Scope) -> bool:
        """A reference with no value counts as null."""
        return _holds(self._root, scope)

    @property
    def terms(self) -> set[str]:
        """The parts that `&&` joins, in one spelling: each of them is true whenever the whole is."""
        return {str(term) for term in _terms(self._root)}

    @property
    def proven(self) -> Iterator[Reference]:
        """The references that have a value whenever it holds."""
        for term in _terms(self._root):
            if isinstance(term, syntax.ComparisonExpression):
                for side, other in ((term.left, term.right), (term.right, term.left)):
                    literal = isinstance(other, syntax.FilterExpressionLiteral)
                    proves = literal and (term.operator == "!=") == isinstance(other, syntax.NullLiteral)
                    if (proves or term.operator in _ORDER) and (reference := subject(side)):
                        yield reference


def subject(side: syntax.Expression) -> Reference | None:
    """What one side of a comparison refers to, unless it is a literal."""
    if isinstance(side, syntax.FunctionExtension):
        return subject(side.args[0])
    if isinstance(side, syntax.RelativeFilterQuery):
        raise ExpressionError("A condition has no `@`.", "Start each reference with `$.`.")
    return Reference.of(side.query) if isinstance(side, syntax.RootFilterQuery) else None


def kind_of(value: Any) -> str:
    """A JSON value's type, with every number a `number`."""
    kinds = {bool: "boolean", int: "number", float: "number", str: "string", list: "array", dict: "object"}
    return kinds.get(type(value), "null")


def _terms(node: syntax.Expression) -> Iterator[syntax.Expression]:
    if isinstance(node, syntax.LogicalExpression) and node.operator == "&&":
        yield from _terms(node.left)
        yield from _terms(node.right)
    else:
        yield node


def _comparisons(node: syntax.Expression) -> Iterator[syntax.ComparisonExpression]:
    if isinstance(node, syntax.LogicalExpression):
        yield from _comparisons(node.left)
        yield from _comparisons(node.right)
    elif isinstance(node, syntax.PrefixExpression):
        yield from _comparisons(node.right)
    elif isinstance(node, syntax.ComparisonExpression):
        for side in (node.left, node.right):
            if not isinstance(side, (syntax.FilterQuery, syntax.FunctionExtension, syntax.FilterExpressionLiteral)):
                raise ExpressionError(f"`{node}` compares a condition.", "Put brackets after `!`, as in !($.a.b == 1).")
        yield node
    else:
        bare = subject(node) or node
        raise ExpressionError(
            f"A bare `{bare}` would be true even when its value is false.",
            f"Write `{bare} == true`, or `{bare} != null` to ask whether it has a value.",
        )


def _holds(node: Any, scope: Scope) -> bool:
    # Not the library's evaluation, in which an absent value is unequal to null and "5" > 1 is quietly false.
    if isinstance(node, syntax.PrefixExpression):
        return not _holds(node.right, scope)
    if isinstance(node, syntax.LogicalExpression):
        return (all if node.operator == "&&" else any)(_holds(side, scope) for side in (node.left, node.right))
    left, right = _value(node.left, scope), _value(node.right, scope)
    kinds = {kind_of(left), kind_of(right)}
    if node.operator not in _ORDER:
        return bool((len(kinds) == 1 and left == right) == (node.operator == "=="))
    if kinds in ({"number"}, {"string"}):
        return bool(_ORDER[node.operator](left, right))
    if "null" in kinds:
        return False
    message = f"`when` cannot tell whether {kind_of(left)} {node.operator} {kind_of(right)}."
    raise SkillError(ErrorKind.INVALID_INPUT, message, applied=False)


def _value(side: Any, scope: Scope) -> Any:
    if isinstance(side, syntax.FunctionExtension):
        measured = _value(side.args[0], scope)
        return len(measured) if isinstance(measured, (str, list, dict)) else None
    if isinstance(side, syntax.FilterExpressionLiteral):
        return side.value
    value = Reference.of(side.query).find(scope)
    return None if value is ABSENT else value
