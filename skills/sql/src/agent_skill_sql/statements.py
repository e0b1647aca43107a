"""Reads just enough of a statement to know its kind, and to number its placeholders."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from agent_skills_core import ErrorKind, SkillError

from agent_skill_sql.values import Parameter, from_parameter

QUERIES = frozenset({"select", "with", "values", "table", "("})
READS = QUERIES | {"explain", "show", "pragma"}
WRITES = QUERIES | {"insert", "update", "delete", "merge", "replace", "call"}
SCHEMA_CHANGES = frozenset({"create", "alter", "drop", "truncate", "comment", "refresh"})

_COMMENT = r"--[^\n\r]*|/\*.*?(?:\*/|\Z)"
_LEAD = re.compile(rf"(?:[\s\ufeff]|{_COMMENT})*+", re.DOTALL)
_VERB = re.compile(r"\w+|\(")
_COMMON = rf"""{_COMMENT}|'[^']*'?|"[^"]*"?|::|\w[\w$]*|(?P<mark>\?\d{{0,5}}|\$\d{{1,5}}|:[^\W\d]\w*)"""
_TOKENS = {
    "$": re.compile(rf"[eE]'(?:[^'\\]|\\.|'')*+'?|(?P<tag>\$(?:[^\W\d]\w*)?\$).*?(?:(?P=tag)|\Z)|{_COMMON}", re.DOTALL),
    "?": re.compile(rf"`[^`]*`?|\[[^\]]*\]?|{_COMMON}", re.DOTALL),
}


def refusal(kind: ErrorKind, message: str) -> SkillError:
    """An error after which the database is as it was."""
    return SkillError(kind, message, applied=False)


def split_verb(sql: str) -> tuple[str, str]:
    """The first word, and the statement from there on: with leading comments gone, the database reads the same word."""
    sql = _LEAD.sub("", sql, count=1)
    if "\0" in sql:
        raise refusal(ErrorKind.INVALID_INPUT, "sql holds a NUL character.")
    if not (verb := _VERB.match(sql)):
        raise refusal(ErrorKind.INVALID_INPUT, "sql must start with a statement, such as SELECT.")
    return verb[0].lower(), sql


def bind(sql: str, parameters: Sequence[Parameter] | Mapping[str, Parameter], sign: str) -> tuple[str, list[Any]]:
    """The statement with the database's own placeholders (`sign` and a number), and the values in that order."""
    if not parameters:
        return sql, []
    marks = [token for token in _TOKENS[sign].finditer(sql) if token["mark"]]
    if isinstance(parameters, Mapping):
        marks = [mark for mark in marks if mark[0][0] == ":"]
        positions = {name: number for number, name in enumerate(parameters, 1)}
        if odd := {mark[0][1:] for mark in marks} ^ positions.keys():
            raise refusal(ErrorKind.INVALID_INPUT, f":{min(odd)} must be both in sql and in parameters.")
        numbers, values = [positions[mark[0][1:]] for mark in marks], list(parameters.values())
    else:
        # Beside $1, a question mark is one of PostgreSQL's JSON operators.
        numbered = [mark for mark in marks if mark[0][1:].isdecimal()]
        marks = numbered or [mark for mark in marks if mark[0] == "?"]
        numbers, values = [int(mark[0][1:] or at) for at, mark in enumerate(marks, 1)], list(parameters)
        if set(numbers) != set(range(1, len(values) + 1)):
            counts = f"parameters has {len(values)} values, which do not match the {len(set(numbers))} placeholders"
            raise refusal(ErrorKind.INVALID_INPUT, f"{counts} in sql. Write them as $1, $2 or as ?, without quotes.")
    parts, end = [], 0
    for mark, number in zip(marks, numbers, strict=True):
        parts.append(f"{sql[end : mark.start()]} {sign}{number} ")
        end = mark.end()
    return "".join(parts) + sql[end:], [from_parameter(value) for value in values]
