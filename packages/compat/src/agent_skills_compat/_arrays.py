"""Finds an array inside some shapes and outside others."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from agent_skills_compat._formula import EMPTY, UNKNOWN, Node, NoValue, Rules

if TYPE_CHECKING:
    from agent_skills_compat._solver import Solver

_LONGEST = 200_000


@dataclass(frozen=True)
class _Plan:
    least: int
    most: float
    demands: tuple[tuple[int, Node], ...] = ()
    repeats: bool = False


def find_array(solver: "Solver", inside: list[Rules], outside: list[Rules]) -> Any:
    """Positions past the longest prefix are alike, so each shape needs at most one more of them."""
    make = solver.make
    prefix = max((len(rules.get("prefixItems", ())) for rules in inside + outside), default=0)
    unique = any(rules.get("uniqueItems") for rules in inside)

    def at(rules: Rules, index: int) -> Node:
        items = rules.get("prefixItems", ())
        node: Node = items[index] if index < len(items) else rules.get("items", make.anything)
        return node

    def needs(plan: _Plan, index: int) -> list[Node]:
        return [at(rules, index) for rules in inside] + [node for where, node in plan.demands if where == index]

    def ways(plan: _Plan, rules: Rules) -> Iterator[_Plan]:
        if rules.get("minItems", 0) > plan.least:
            yield replace(plan, most=min(plan.most, rules["minItems"] - 1))
        spare = max([prefix, *(index + 1 for index, _ in plan.demands)])
        for index in range(int(min(spare + 1, plan.most))):
            wrong = make.negate(at(rules, index))
            if solver.find(*needs(plan, index), wrong) is not EMPTY:
                yield replace(plan, least=max(plan.least, index + 1), demands=(*plan.demands, (index, wrong)))
        if rules.get("maxItems", math.inf) < plan.most:
            yield replace(plan, least=max(plan.least, int(rules["maxItems"]) + 1))
        if rules.get("uniqueItems") and not unique:
            yield replace(plan, least=max(plan.least, 2), repeats=True)

    def build(plan: _Plan) -> Any:
        if plan.least > plan.most:
            return EMPTY
        special = max([prefix, *(index + 1 for index, _ in plan.demands)])
        items = [solver.find(*needs(plan, index)) for index in range(min(plan.least, special + 1))]
        if EMPTY in items or UNKNOWN in items or plan.least > _LONGEST:
            return EMPTY if EMPTY in items else UNKNOWN
        items += items[-1:] * (plan.least - len(items))
        if plan.repeats:
            return solver.first(repeated(plan, items, int(min(special + 2, plan.most))))
        for index in range(1, len(items)) if unique else ():
            solver.spend(index // 8)
            items[index] = solver.find(*needs(plan, index), make.negate(make.among(items[:index])))
            if isinstance(items[index], NoValue):
                return UNKNOWN if special else items[index]
        return items

    def repeated(plan: _Plan, items: list[Any], size: int) -> Iterator[Any]:
        for second in range(size):
            for first in range(second):
                twin = solver.find(*needs(plan, first), *needs(plan, second))
                longer = items + [solver.find(*needs(plan, index)) for index in range(len(items), second + 1)]
                longer[first] = longer[second] = twin
                yield EMPTY if EMPTY in longer else UNKNOWN if UNKNOWN in longer else longer

    least = int(max((rules.get("minItems", 0) for rules in inside), default=0))
    most = min((rules.get("maxItems", math.inf) for rules in inside), default=math.inf)
    return solver.escape(_Plan(least, most), outside, ways, build)
