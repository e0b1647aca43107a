"""Finds a string inside some shapes and outside others."""

import math
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from agent_skills_compat._formula import EMPTY, UNKNOWN, NoValue, Rules
from agent_skills_compat._patterns import Automaton, Unsupported
from agent_skills_compat._validation import has_format

if TYPE_CHECKING:
    from agent_skills_compat._solver import Solver

_LONGEST = 20_000_000
_HINTS = (None, "password", "binary", "path")  # Formats that refuse no string.
_WIDER = {"uri": "uri-reference", "email": "idn-email", **{f"uuid{version}": "uuid" for version in range(1, 9)}}
_LENGTHS = {"date": (10, 10), "ipv4": (7, 15), "uuid": (36, math.inf), "date-time": (20, math.inf)}
_SAMPLES = (
    *(
        "a",
        "zz",
        "0",
        "A",
        " ",
        "(",
        "2000-01-01",
        "2000-01-01T00:00:00Z",
        "00:00:00Z",
        "P1D",
        "PT0.5S",
        "192.0.2.1",
        "::1",
    ),
    *("a@example.com", "https://example.com/", "a:", "@", "/a", "00000000-0000-4000-8000-000000000000"),
)


@dataclass(frozen=True)
class _Plan:
    least: int
    most: float
    patterns: tuple[tuple[str, bool], ...]
    formats: tuple[tuple[str, bool], ...]
    banned: frozenset[str] = frozenset()


def find_string(solver: "Solver", inside: list[Rules], outside: list[Rules]) -> Any:
    """Lengths, patterns and listed values are decided exactly; formats by name and by samples."""
    try:
        for rules in inside:
            if "values" in rules:
                solver.spend(len(rules["values"]) // 16)
                return solver.first(_judge(v, inside, outside) for kind, v in rules["values"] if kind == "string")
        formats = [r["format"] for r in inside if r.get("format") not in _HINTS]
        lengths = [(r.get("minLength", 0), r.get("maxLength", math.inf)) for r in inside]
        lengths += [
            _LENGTHS.get(name, (int(name in ("uri", "email", "time", "duration")), math.inf)) for name in formats
        ]
        start = _Plan(
            int(max((least for least, _ in lengths), default=0)),
            min((most for _, most in lengths), default=math.inf),
            tuple((r["pattern"], True) for r in inside if "pattern" in r),
            tuple((name, True) for name in formats + [_WIDER[name] for name in formats if name in _WIDER]),
        )
        return solver.escape(start, outside, _ways, lambda plan: _build(solver, plan, inside, outside))
    except re.error:  # Another dialect's pattern.
        return UNKNOWN


def _holds(rules: Rules, text: str) -> bool | None:
    if "values" in rules and ("string", text) not in rules["values"]:
        return False
    if not rules.get("minLength", 0) <= len(text) <= rules.get("maxLength", math.inf):
        return False
    if "pattern" in rules and not re.search(rules["pattern"], text):
        return False
    return rules.get("format") in _HINTS or has_format(text, rules["format"])


def _judge(text: str, inside: list[Rules], outside: list[Rules]) -> Any:
    if any(_holds(rules, text) is False for rules in inside):
        return EMPTY
    verdicts = [_holds(rules, text) for rules in outside]
    return EMPTY if True in verdicts else UNKNOWN if None in verdicts else text


def _ways(plan: _Plan, rules: Rules) -> Iterator[_Plan]:
    if "values" in rules:
        yield replace(plan, banned=plan.banned | {value for kind, value in rules["values"] if kind == "string"})
    if rules.get("minLength", 0) > plan.least:
        yield replace(plan, most=min(plan.most, rules["minLength"] - 1))
    if "pattern" in rules and (rules["pattern"], True) not in plan.patterns:
        yield replace(plan, patterns=(*plan.patterns, (rules["pattern"], False)))
    if rules.get("format") not in _HINTS and (rules["format"], True) not in plan.formats:
        yield replace(plan, formats=(*plan.formats, (rules["format"], False)))
    if rules.get("maxLength", math.inf) < plan.most:
        yield replace(plan, least=max(plan.least, int(rules["maxLength"]) + 1))


def _build(solver: "Solver", plan: _Plan, inside: list[Rules], outside: list[Rules]) -> Any:
    if plan.least > plan.most:
        return EMPTY
    if plan.least > _LONGEST:
        return UNKNOWN
    for text in _guesses(solver, plan):
        if text is EMPTY:
            return EMPTY
        if text is not UNKNOWN and not isinstance(_judge(text, inside, outside), NoValue):
            return text
    return UNKNOWN


def _guesses(solver: "Solver", plan: _Plan) -> Iterator[Any]:
    size = plan.least
    if not plan.patterns:
        yield "a" * size
        yield from (f"k{number}".ljust(size, "a") for number in range(len(plan.banned), -1, -1) if plan.banned)
    if plan.patterns or plan.banned:
        automaton, states = Automaton(solver.spend), []
        words = [(rf"^(?:{'|'.join(map(re.escape, sorted(plan.banned)))})\Z", False)] if plan.banned else []
        for pattern, wanted in [*plan.patterns, *words]:
            with suppress(Unsupported):  # Leaving a pattern out only adds strings, so EMPTY is still a proof.
                state = automaton.searching(pattern)
                states.append(state if wanted else automaton.negate(state))
        yield (short := automaton.shortest(states, 0, plan.most))
        if isinstance(short, str) and len(short) < size:
            yield short.ljust(size, short[-1:] or "a")
            yield automaton.shortest(states, size, plan.most)
    for sample in _SAMPLES:
        yield sample.ljust(size, "a")
    for head, tail in (("2000-01-01T00:00:00.0", "Z"), ("00:00:00.0", "Z"), ("P1", "D")):
        yield head.ljust(size - 1, "0") + tail
    yield from (f"2000-01-{day:02}" for day in range(2, 29))
    yield from (sample.replace("0", digit, 1) for sample in _SAMPLES for digit in "12" if "0" in sample)
