"""Test cases, one JSON object to a line, and the rules that they hold a result to."""

import json
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Self

from agent_skills_core import ErrorKind
from agent_skills_core.slips import likely_cause, unique_keys
from agent_skills_core.testing import mismatch
from agent_skills_core.validation import dotted, explain
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator

from agent_skills_devkit.project import DevkitError

_STEP = re.compile(r"\[(-?\d+)\]|([^.\[\]]+)")
_PATH = r"^\$?(\.?[^.\[\]]+|\[-?\d+\])*$"
_MISSING = object()


@dataclass(frozen=True)
class Failure:
    """The rule that a result broke, and where."""

    rule: str
    path: str
    message: str


class Rules(BaseModel):
    """What must hold for the value at one path."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    equals: Any = None
    contains: Any = None
    matches: re.Pattern[str] = re.compile("")
    min: float = 0
    max: float = 0
    length: int = 0
    exists: bool = True


class Case(BaseModel):
    """One call, and what must come of it."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    skill: str
    name: str = ""
    input: dict[str, Any] = {}
    output: dict[str, Any] | None = None
    expect: dict[Annotated[str, Field(pattern=_PATH)], Rules] = {}
    error: Annotated[ErrorKind, BeforeValidator(lambda kind: str(kind).lower())] | None = None
    dry_run: bool = False

    @model_validator(mode="after")
    def _one_ending(self) -> Self:
        if self.error and (self.output or self.expect):
            raise ValueError("a call that fails has no result. Keep either error, or output and expect")
        return self

    def failures(self, result: Any) -> Iterator[Failure]:
        """The rules that a successful call's result breaks."""
        if self.error:
            yield Failure("error", "$", f"expected {self.error}, but the call succeeded")
        yield from _differences(self.output or {}, result, ())
        for path, rules in self.expect.items():
            value = _follow(result, path)
            if (value is not _MISSING) != rules.exists:
                yield Failure("exists", path, "it is missing" if rules.exists else f"it is {_show(value)}")
                continue
            for rule in sorted(rules.model_fields_set - {"exists"}):
                if not _HOLDS[rule](value, wanted := getattr(rules, rule)):
                    yield Failure(rule, path, f"expected {_show(wanted)}, got {_show(value)}")


_HOLDS: dict[str, Callable[[Any, Any], bool]] = {
    "equals": lambda value, wanted: value == wanted and not mismatch(wanted, value),
    "contains": lambda value, wanted: (
        any(not mismatch(wanted, item) for item in value)
        if isinstance(value, (list, dict))
        else isinstance(value, str) and isinstance(wanted, str) and wanted in value
    ),
    "matches": lambda value, wanted: isinstance(value, str) and bool(wanted.search(value)),
    "min": lambda value, wanted: type(value) in (int, float) and value >= wanted,
    "max": lambda value, wanted: type(value) in (int, float) and value <= wanted,
    "length": lambda value, wanted: isinstance(value, (str, list, dict)) and len(value) == wanted,
}


def read_cases(file: Path) -> list[tuple[int, Case]]:
    """The cases of a file, each with its line."""
    try:
        lines = [line.removeprefix("\ufeff") for line in file.read_text("utf-8").split("\n")]
    except UnicodeDecodeError:
        raise DevkitError(f"{file}: it is not UTF-8 text. Save it as UTF-8.") from None
    cases = []
    for number, line in enumerate(lines, 1):
        try:
            if line.strip():
                cases.append((number, Case.model_validate(json.loads(line, object_pairs_hook=unique_keys))))
        except ValidationError as error:
            raise DevkitError(f"{file}:{number}: {explain(error)}") from None
        except json.JSONDecodeError as error:
            advice = likely_cause(line) or ". Write one whole JSON object on each line."
            raise DevkitError(f"{file}:{number}: {error.msg}{advice}") from None
        except (ValueError, RecursionError) as error:
            raise DevkitError(f"{file}:{number}: {error}") from None
    return cases


def _differences(expected: Any, actual: Any, path: tuple[str, ...]) -> Iterator[Failure]:
    for key, child in expected.items():
        if key not in actual:
            yield Failure("output", dotted((*path, key)), "it is missing")
        elif isinstance(child, dict) and isinstance(actual[key], dict):
            yield from _differences(child, actual[key], (*path, key))
        elif fault := mismatch(child, actual[key], (*path, key)):
            yield Failure("output", dotted((*path, key)), fault)


def _follow(value: Any, path: str) -> Any:
    for index, key in _STEP.findall(path.removeprefix("$")):
        if isinstance(value, dict):
            value = value.get(key or index, _MISSING)
        elif isinstance(value, list) and (index or key.isdecimal()) and -len(value) <= int(index or key) < len(value):
            value = value[int(index or key)]
        else:
            return _MISSING
    return value


def _show(value: Any) -> str:
    text = "nothing" if value is _MISSING else json.dumps(getattr(value, "pattern", value), ensure_ascii=False)
    return text if len(text) <= 200 else f"{text[:200]}..."
