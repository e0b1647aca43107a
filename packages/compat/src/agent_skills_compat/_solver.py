"""Finds a value that satisfies a formula, or proves that there is none."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import combinations
from typing import Any, TypeVar

from agent_skills_compat._arrays import find_array
from agent_skills_compat._formula import EMPTY, KINDS, UNKNOWN, Formulas, Node, NoValue, Rules
from agent_skills_compat._numbers import find_number
from agent_skills_compat._objects import find_object
from agent_skills_compat._strings import find_string

STEPS = 500_000
"""The work allowed for one comparison, in steps, so that the answer does not depend on the machine."""

T = TypeVar("T")


class Exhausted(Exception):
    """The comparison has used all its steps."""


class Solver:
    """One comparison's search. EMPTY is a proof; a value is only a candidate until it is validated."""

    def __init__(self, *, files_fit: bool = False) -> None:
        self.make = Formulas()
        self._files_fit = files_fit
        self._steps = STEPS
        self._known: dict[frozenset[Node], Any] = {}
        self._assumed: dict[frozenset[Node], bool] = {}
        self._exclusive: dict[Node, Node] = {}

    def spend(self, steps: int = 1) -> None:
        self._steps -= steps
        if self._steps < 0:
            raise Exhausted

    def attempt(self, *nodes: Node) -> Any:
        """Like `find`, but a search that is too long or too deep is UNKNOWN."""
        try:
            return self.find(*nodes)
        except (Exhausted, RecursionError):
            self._known.clear()
            self._assumed.clear()
            return UNKNOWN

    def find(self, *nodes: Node) -> Any:
        """A value in all the nodes, EMPTY or UNKNOWN."""
        goal = frozenset(nodes)
        if goal in self._known:
            return self._known[goal]
        if goal in self._assumed:  # Values are finite, so the smallest one never needs itself.
            self._assumed[goal] = True
            return EMPTY
        if any(node.op == "not" and node.parts[0] in goal for node in nodes):
            return EMPTY
        self._assumed[goal], before = False, len(self._known)
        # Null keeps an inner value small, but as a whole witness it reads like none.
        kinds = ("null", *KINDS[:-1]) if len(self._assumed) > 1 else KINDS
        found = self.first(self._expand(kind, [(node, True) for node in nodes], {}) for kind in kinds)
        if self._assumed.pop(goal) and found is not EMPTY:
            for later in list(self._known)[before:]:
                if isinstance(self._known[later], NoValue):
                    del self._known[later]
        self._known[goal] = found
        return found

    @staticmethod
    def first(results: Iterable[Any]) -> Any:
        """The first value among the results. EMPTY only if they all are."""
        outcome = EMPTY
        for result in results:
            if not isinstance(result, NoValue):
                return result
            if result is UNKNOWN:
                outcome = UNKNOWN
        return outcome

    def escape(
        self, start: T, shapes: Sequence[Rules], ways: Callable[[T, Rules], Iterable[T]], build: Callable[[T], Any]
    ) -> Any:
        """Try each way to break one rule of every shape, and build a value from the resulting plan."""

        def results() -> Iterator[Any]:
            stack = [(start, 0)]
            while stack:
                self.spend()
                plan, done = stack.pop()
                if done == len(shapes):
                    yield build(plan)
                    continue
                options = list(ways(plan, shapes[done]))
                # A plan that already breaks the shape covers every other way to break it.
                stack += [(option, done + 1) for option in ([plan] if plan in options else reversed(options))]

        return self.first(results())

    def _expand(self, kind: str, todo: list[tuple[Node, bool]], held: dict[Node, bool]) -> Any:
        while todo:
            self.spend()
            node, wanted = todo.pop()
            if node in held:
                if held[node] != wanted:
                    return EMPTY
                continue
            held[node] = wanted
            if node.op == "shape":
                if wanted and kind not in node.rules.get("kinds", KINDS):
                    return EMPTY
            elif node.op == "not":
                todo.append((node.parts[0], not wanted))
            elif node.op == "one":
                todo.append((self._exactly_one(node), wanted))
            elif node.op == ("all" if wanted else "any") or len(node.parts) == 1:
                todo += [(part, wanted) for part in node.parts]
        for node, wanted in held.items():
            if node.op == ("any" if wanted else "all") and not any(held.get(p) is wanted for p in node.parts):
                options = [part for part in node.parts if part not in held]
                return self.first(self._expand(kind, [(part, wanted)], dict(held)) for part in options)
        return self._build(kind, held)

    def _build(self, kind: str, held: dict[Node, bool]) -> Any:
        shapes = [
            (n.rules, wanted) for n, wanted in held.items() if n.op == "shape" and kind in n.rules.get("kinds", KINDS)
        ]
        inside = [rules for rules, wanted in shapes if wanted]
        outside = [rules for rules, wanted in shapes if not wanted]
        if kind == "object":
            if self._files_fit and all(any(r.get("x-file") for r in side) for side in (inside, outside)):
                return EMPTY
            return find_object(self, inside, outside)
        if kind == "array":
            return find_array(self, inside, outside)
        if kind == "string":
            return find_string(self, inside, outside)
        if kind in ("integer", "fraction"):
            return find_number(self, kind, inside, outside)
        for value in (None,) if kind == "null" else (False, True):
            if all(("values" not in r or (kind, value) in r["values"]) == wanted for r, wanted in shapes):
                return value
        return EMPTY

    def _exactly_one(self, node: Node) -> Node:
        if node not in self._exclusive:
            make, tags = self.make, [_tags(part) for part in node.parts]
            overlaps = [
                make.join("all", [a, b])
                for (a, ours), (b, theirs) in combinations(zip(node.parts, tags, strict=True), 2)
                if not any(key in theirs and values.isdisjoint(theirs[key]) for key, values in ours.items())
            ]
            self.spend(len(overlaps))
            self._exclusive[node] = make.join("all", [make.join("any", node.parts), *map(make.negate, overlaps)])
        return self._exclusive[node]


def _conjuncts(node: Node) -> list[Rules]:
    nodes = [node]
    for member in nodes:
        if member.op == "all":
            nodes += [part for part in member.parts if part not in nodes]
    return [member.rules for member in nodes]


def _tags(node: Node) -> dict[str, set[Any]]:
    """An object's required fields that have listed values."""
    return {
        key: set(rules["values"])
        for shape in _conjuncts(node)
        if shape.get("kinds") == ("object",)
        for key, field in shape.get("properties", {}).items()
        if key in shape.get("required", ())
        for rules in _conjuncts(field)
        if "values" in rules
    }
