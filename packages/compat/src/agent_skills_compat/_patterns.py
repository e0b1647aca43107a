"""Regular expressions as alternating automata, which can be intersected and negated, lookaheads included."""

import importlib
import re
import string
from collections import deque
from collections.abc import Callable, Iterable
from typing import Any

from agent_skills_compat._formula import EMPTY, UNKNOWN

_CLASSES = {"DIGIT": r"\d", "SPACE": r"\s", "WORD": r"\w"}
# Beyond ASCII, one digit, letter, space and sign stand for all the others.
_ALPHABET = string.ascii_lowercase + string.printable + "".join(map(chr, range(128))) + "\u0660\u00e9\u2003\u20ac"
_MOST_STATES = 20_000


class Unsupported(Exception):
    """The pattern needs more than an automaton, or too large a one."""


class Automaton:
    """Each state is the number of a term, which says what the rest of the string must be."""

    def __init__(self, spend: Callable[[int], None]) -> None:
        self._spend = spend
        self._terms: list[tuple[Any, ...]] = []
        self._numbers: dict[tuple[Any, ...], int] = {}
        self._moves: dict[tuple[int, str, bool], int] = {}
        self._sets: set[str] = set()
        self._edges: set[int] = set()
        self._yes, self._no = self._term("and", frozenset()), self._term("or", frozenset())
        self._end = self.negate(self._term("char", r"[\s\S]", self._yes))

    def searching(self, pattern: str) -> int:
        """The state that accepts what `re.search` does."""
        # The standard library's own parser reads a pattern exactly as the validator will.
        parsed = importlib.import_module("re._parser").parse(pattern)
        if parsed.state.flags != re.UNICODE:
            raise Unsupported
        return self._loop(lambda again: self._term("char", r"[\s\S]", again), self._sequence(parsed, self._yes))

    def negate(self, state: int) -> int:
        return {self._yes: self._no, self._no: self._yes}[state] if state < 2 else self._term("not", state)

    def shortest(self, states: Iterable[int], least: int, most: float) -> Any:
        """The shortest string of an allowed length that all the states accept, EMPTY or UNKNOWN."""
        extra = "".join(chr(code) for code in sorted(self._edges) if 127 < code < 0x110000)
        tests = [re.compile(members) for members in self._sets | {"\n"}]
        letters: dict[tuple[bool, ...], str] = {}
        for letter in _ALPHABET + extra:
            letters.setdefault(tuple(bool(test.match(letter)) for test in tests), letter)
        queue = deque([(self._join("and", states), "")])
        seen: set[tuple[int, int]] = set()
        while queue:
            state, text = queue.popleft()
            if len(text) >= least and self._move(state, "", not text) == self._yes:
                return text
            if len(seen) > _MOST_STATES:
                return UNKNOWN
            self._spend(1)
            for letter in letters.values() if len(text) < most else ():
                key = (self._move(state, letter, not text), min(len(text) + 1, least))
                if key[0] != self._no and key not in seen:
                    seen.add(key)
                    queue.append((key[0], text + letter))
        named = any(re.search(r"\\[dsw]", members.replace(r"[\s\S]", ""), re.IGNORECASE) for members in self._sets)
        return UNKNOWN if named and max(self._edges, default=0) > 128 else EMPTY

    def _term(self, *term: Any) -> int:
        if term not in self._numbers:
            self._spend(1)
            self._numbers[term] = len(self._terms)
            self._terms.append(term)
        return self._numbers[term]

    def _join(self, op: str, states: Iterable[int]) -> int:
        members: set[int] = set()
        for state in states:
            members |= self._terms[state][1] if self._terms[state][0] == op else {state}
        if (decisive := self._no if op == "and" else self._yes) in members:
            return decisive
        return members.pop() if len(members) == 1 else self._term(op, frozenset(members))

    def _loop(self, body: Callable[[int], int], after: int) -> int:
        state = self._term("loop", len(self._terms), None)
        self._terms[state] = ("loop", self._join("or", [body(state), after]))
        return state

    def _sequence(self, items: Any, after: int) -> int:
        for op, argument in reversed(list(items)):
            after = self._item(str(op), argument, after)
        return after

    def _item(self, op: str, argument: Any, after: int) -> int:
        if op == "BRANCH":
            return self._join("or", [self._sequence(branch, after) for branch in argument[1]])
        if op == "SUBPATTERN" and not any(argument[1:3]):
            return self._sequence(argument[3], after)
        if op in ("MAX_REPEAT", "MIN_REPEAT"):
            least, most, body = argument
            endless, state = str(most) == "MAXREPEAT", after
            if (endless and not body.getwidth()[0]) or (least if endless else most) > 2000:
                raise Unsupported
            if endless:
                state = self._loop(lambda again: self._sequence(body, again), after)
            for _ in range(0 if endless else most - least):
                state = self._join("or", [self._sequence(body, state), after])
            for _ in range(least):
                state = self._sequence(body, state)
            return state
        if op in ("ASSERT", "ASSERT_NOT") and argument[0] == 1:
            ahead = self._sequence(argument[1], self._yes)
            return self._join("and", [ahead if op == "ASSERT" else self.negate(ahead), after])
        if op == "AT" and str(argument).startswith("AT_BEGINNING"):
            return self._term("start", after)
        if op == "AT" and str(argument).startswith("AT_END"):
            last = self._term("char", "\n", self._end) if str(argument) == "AT_END" else self._no
            return self._join("and", [self._join("or", [self._end, last]), after])
        members = "." if op == "ANY" else f"[{self._members(op, argument)}]"
        self._sets.add(members)
        return self._term("char", members, after)

    def _members(self, op: str, argument: Any) -> str:
        if op == "IN":
            return "".join(self._members(str(inner), value) for inner, value in argument)
        if op == "NEGATE":
            return "^"
        if op == "CATEGORY":
            escape = _CLASSES[str(argument).rpartition("_")[2]]
            return escape.upper() if "NOT" in str(argument) else escape
        if op not in ("LITERAL", "NOT_LITERAL", "RANGE"):
            raise Unsupported
        low, high = argument if op == "RANGE" else (argument, argument)
        self._edges |= {low - 1, low, high, high + 1}
        return f"{'^' * (op == 'NOT_LITERAL')}\\U{low:08x}-\\U{high:08x}"

    def _move(self, state: int, letter: str, at_start: bool) -> int:
        """The state after one letter. No letter is the string's end, which leads to yes or no."""
        key = (state, letter, at_start)
        if key not in self._moves:
            op, first, *rest = self._terms[state]
            if op == "char":
                moved = rest[0] if re.match(first, letter) else self._no
            elif op in ("and", "or"):
                self._spend(len(first) // 8)
                moved = self._join(op, [self._move(member, letter, at_start) for member in first])
            elif op == "not":
                moved = self.negate(self._move(first, letter, at_start))
            else:
                moved = self._move(first, letter, at_start) if op == "loop" or at_start else self._no
            self._moves[key] = moved
        return self._moves[key]
