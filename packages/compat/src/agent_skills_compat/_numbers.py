"""Finds a number inside some shapes and outside others."""

import math
import operator
from collections.abc import Iterator
from fractions import Fraction
from itertools import pairwise
from typing import TYPE_CHECKING, Any

from agent_skills_compat._formula import EMPTY, UNKNOWN, Rules

if TYPE_CHECKING:
    from agent_skills_compat._solver import Solver

_BOUNDS = {
    "minimum": operator.ge,
    "maximum": operator.le,
    "exclusiveMinimum": operator.gt,
    "exclusiveMaximum": operator.lt,
}


def find_number(solver: "Solver", kind: str, inside: list[Rules], outside: list[Rules]) -> Any:
    """Only divisibility changes between two neighbouring bounds, so a few candidates stand for all."""
    outcome = EMPTY
    for exact in _candidates(kind, inside, outside):
        solver.spend()
        if (exact.denominator == 1) != (kind == "integer"):
            continue
        value = int(exact) if kind == "integer" else float(exact)
        if all(_holds(r, kind, value) for r in inside) and not any(_holds(r, kind, value) for r in outside):
            if kind == "integer" or value % 1:
                return value
            outcome = UNKNOWN
        elif all(_holds(r, kind, value, exact) for r in inside) and not any(
            _holds(r, kind, value, exact) for r in outside
        ):
            outcome = UNKNOWN  # Decimal and binary arithmetic disagree about it.
    return outcome


def _holds(rules: Rules, kind: str, value: float, exact: Fraction | None = None) -> bool:
    if "values" in rules and (kind, value) not in rules["values"]:
        return False
    if not all(test(value, rules[keyword]) for keyword, test in _BOUNDS.items() if keyword in rules):
        return False
    if not (step := rules.get("multipleOf")):
        return True
    if exact is not None:
        return not exact % Fraction(str(step))
    return not (value / step % 1 if isinstance(step, float) else value % step)


def _candidates(kind: str, inside: list[Rules], outside: list[Rules]) -> Iterator[Fraction]:
    for rules in inside:
        if "values" in rules:
            yield from (Fraction(str(v)) for k, v in rules["values"] if k == kind and math.isfinite(v))
            return
    marks = [r[keyword] for r in inside + outside for keyword in _BOUNDS if keyword in r]
    marks += [value for r in outside for k, value in r.get("values", ()) if k == kind]
    points = sorted({Fraction(str(mark)) for mark in [0, *marks] if abs(mark) != math.inf})
    yield from sorted(points, key=abs)
    steps = [Fraction(str(r["multipleOf"])) for r in inside if "multipleOf" in r] + [Fraction(1)] * (kind == "integer")
    avoided = [Fraction(str(r["multipleOf"])) for r in outside if "multipleOf" in r]
    # Among this many neighbouring multiples, one escapes all the divisors that any can escape.
    tries = 2 ** (len(set(avoided)) + 1) + (16 if avoided else 0)
    step = Fraction(math.lcm(*(s.numerator for s in steps)), math.gcd(*(s.denominator for s in steps)) or 1)
    reach = (tries + 1) * step
    for low, high in [*pairwise([*points, points[-1] + reach]), (points[0] - reach, points[0])]:
        if steps:
            start, stop = low // step + 1, math.ceil(high / step)
            counts = range(start, stop) if high > 0 else range(stop - 1, start - 1, -1)
            yield from (count * step for count in counts[:tries])
        else:
            yield from (low + min(high - low, Fraction(1)) / share for share in (2, 4, 10, 1009, 1000003))
