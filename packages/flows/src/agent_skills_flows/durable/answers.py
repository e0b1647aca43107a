"""Checks a person's answer against the questions that are open."""

import json
from collections.abc import Callable
from typing import Any

from agent_skills_core import ErrorKind, SkillError
from agent_skills_runtime import Runtime
from agent_skills_runtime.executors.schema_check import SchemaCheck

from agent_skills_flows.durable.store import refusal

_WAITS = {"approval": "waits for approval", "cut_off": "was cut off"}
_STALE = {
    "approval": "would run with other arguments than those you approved",
    "cut_off": "was cut off in another attempt than the one you answered. Find out whether this one took effect.",
}


def chooser(run_id: str, kind: str, step: str | None, digest: str | None) -> Callable[[dict[str, Any]], str]:
    """A function from the open questions, by key, to the one that is meant. It raises `SkillError`."""

    def choose(questions: dict[str, Any]) -> str:
        keys = sorted(key for key, question in questions.items() if question["kind"] == kind and step in (None, key))
        if not keys:
            named = "no step" if step is None else f'no step "{step[:80]}"'
            others = "".join(f" {key} {_WAITS[question['kind']]}." for key, question in [*questions.items()][:5])
            raise refusal(ErrorKind.CONFLICT, f'run "{run_id}" has {named} that {_WAITS[kind]}.{others}')
        if len(keys) > 1:
            raise refusal(ErrorKind.INVALID_INPUT, f"{len(keys)} steps wait. Name one, such as {', '.join(keys[:5])}.")
        if digest not in (None, questions[keys[0]]["digest"]):
            raise refusal(ErrorKind.CONFLICT, f"{keys[0]} {_STALE[kind]}")
        return keys[0]

    return choose


def stand_in(action: str, output: Any) -> Any:
    """What later steps get in place of a skipped write's result."""
    if action not in ("retry", "skip"):
        raise refusal(ErrorKind.INVALID_INPUT, 'the action is "retry" or "skip"')
    if action == "retry" and output is not None:
        raise refusal(ErrorKind.INVALID_INPUT, 'an output goes only with "skip"')
    try:
        return json.loads(json.dumps({} if output is None else output, allow_nan=False))
    except (TypeError, ValueError) as error:
        raise refusal(ErrorKind.INVALID_INPUT, f"the output is not JSON: {error}") from None


def check_stand_in(runtime: Runtime, skill: str, allowed: list[str], output: Any) -> None:
    """Refuse fields that the run's version of the skill could not have returned. Any may be left out."""
    try:
        schema = runtime.describe(skill, lambda info: info.pin in allowed).spec.output_schema
    except SkillError:  # The skill is gone, and a person may still say skip.
        return
    if fault := SchemaCheck({**schema, "required": []}).fault(output):
        raise refusal(ErrorKind.INVALID_INPUT, f"the output does not fit {skill}: {fault}")
