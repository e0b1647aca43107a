"""Finds an object inside some shapes and outside others."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import product
from typing import TYPE_CHECKING, Any

from agent_skills_compat._formula import EMPTY, UNKNOWN, Node, NoValue, Rules

if TYPE_CHECKING:
    from agent_skills_compat._solver import Solver

Key = str | frozenset[str]
"""A name that some shape mentions, or any other name that matches exactly these patterns."""


@dataclass(frozen=True)
class _Plan:
    least: int
    most: float
    named: dict[str, tuple[Node, ...]]
    absent: frozenset[str] = frozenset()
    unnamed: tuple[tuple[frozenset[str], Node, Node], ...] = ()


def find_object(solver: "Solver", inside: list[Rules], outside: list[Rules]) -> Any:
    """An object, EMPTY or UNKNOWN."""
    try:
        return _Search(solver, inside, outside).run()
    except re.error:  # Another dialect's pattern.
        return UNKNOWN


class _Search:
    def __init__(self, solver: "Solver", inside: list[Rules], outside: list[Rules]) -> None:
        self.solver, self.make, self.inside, self.outside = solver, solver.make, inside, outside
        shapes = inside + outside
        self.names = list(dict.fromkeys(k for r in shapes for k in (*r.get("properties", ()), *r.get("required", ()))))
        self.patterns = sorted({pattern for rules in shapes for pattern in rules.get("patternProperties", ())})
        self.naming = [rules["propertyNames"] for rules in inside if "propertyNames" in rules]
        solver.spend(2 ** len(self.patterns) + len(self.names) // 16)
        self.classes = [
            frozenset(pattern for pattern, matches in zip(self.patterns, flags, strict=True) if matches)
            for flags in product((False, True), repeat=len(self.patterns))
        ]

    def run(self) -> Any:
        least = int(max((rules.get("minProperties", 0) for rules in self.inside), default=0))
        most = min((rules.get("maxProperties", math.inf) for rules in self.inside), default=math.inf)
        plan = _Plan(least, most, {key: () for rules in self.inside for key in rules.get("required", ())})
        if any(self.value(key) is EMPTY for key in plan.named):
            return EMPTY
        return self.solver.escape(plan, self.outside, self.ways, self.build)

    def field(self, rules: Rules, key: Key) -> Node:
        nodes = [
            node
            for pattern, node in rules.get("patternProperties", {}).items()
            if (re.search(pattern, key) if isinstance(key, str) else pattern in key)
        ]
        if key in rules.get("properties", ()):
            nodes.append(rules["properties"][key])
        return self.make.join("all", nodes or [rules.get("additionalProperties", self.make.anything)])

    def value(self, key: Key, *demands: Node) -> Any:
        if self.naming and self.name(key) is EMPTY:
            return EMPTY
        return self.solver.find(*(self.field(rules, key) for rules in self.inside), *demands)

    def name(self, key: Key, *demands: Node) -> Any:
        make = self.make
        if isinstance(key, str):
            return self.solver.find(make.among([key]), *self.naming, *demands)
        matches = [make.shape(pattern=p) if p in key else make.negate(make.shape(pattern=p)) for p in self.patterns]
        fresh = make.negate(make.among(self.names))
        return self.solver.find(make.shape(kinds=("string",)), fresh, *matches, *self.naming, *demands)

    def ways(self, plan: _Plan, rules: Rules) -> Iterator[_Plan]:
        make = self.make
        if any(
            key in rules.get("properties", ()) and self.value(key, self.field(rules, key)) is EMPTY
            for key in plan.named
        ):
            yield plan  # Another member of a tagged union.
            return
        for name in rules.get("required", ()):
            if name not in plan.named:
                yield replace(plan, absent=plan.absent | {name})
        misnamed = make.negate(rules["propertyNames"]) if "propertyNames" in rules else None
        for name in self.names:
            if name in plan.absent:
                continue
            demands = plan.named.get(name, ())
            if misnamed and self.name(name, misnamed) is not EMPTY and self.value(name, *demands) is not EMPTY:
                yield replace(plan, named=plan.named | {name: demands})
            elif self.value(name, *demands, wrong := make.negate(self.field(rules, name))) is not EMPTY:
                yield replace(plan, named=plan.named | {name: (*demands, wrong)})
        for key in self.classes:
            faults = [(make.anything, make.negate(self.field(rules, key)))]
            for on_name, on_value in faults + ([(misnamed, make.anything)] if misnamed else []):
                if self.value(key, on_value) is not EMPTY and self.name(key, on_name) is not EMPTY:
                    yield replace(plan, unnamed=(*plan.unnamed, (key, on_name, on_value)))
        if rules.get("minProperties", 0) > plan.least:
            yield replace(plan, most=min(plan.most, rules["minProperties"] - 1))
        if rules.get("maxProperties", math.inf) < plan.most:
            yield replace(plan, least=max(plan.least, int(rules["maxProperties"]) + 1))

    def build(self, plan: _Plan) -> Any:
        if max(plan.least, len(plan.named) + bool(plan.unnamed)) > plan.most:
            return EMPTY
        found = {name: self.value(name, *demands) for name, demands in plan.named.items()}
        for key, on_name, on_value in plan.unnamed:
            name = self.name(key, on_name, self.make.negate(self.make.among(found)))
            if isinstance(name, NoValue) or len(found) >= plan.most:
                return UNKNOWN  # One field might serve two purposes.
            found[name] = self.value(key, on_value)
        for name in self.names:
            spare = len(found) < plan.least and name not in found and name not in plan.absent
            if spare and (value := self.value(name)) is not EMPTY:
                found[name] = value
        for key in self.classes:
            while len(found) < plan.least and (value := self.value(key)) is not EMPTY:
                self.solver.spend(len(found) // 8)
                if (name := self.name(key, self.make.negate(self.make.among(found)))) is EMPTY:
                    break
                if name is UNKNOWN:
                    return UNKNOWN
                found[name] = value
        if len(found) < plan.least or EMPTY in found.values():
            return EMPTY
        return UNKNOWN if UNKNOWN in found.values() else found
