"""Runs as text for people."""

import json
import shlex
from datetime import datetime
from typing import Any

from agent_skills_flows.run import Run, StepState

from skctl.layout import indent, one_line, outline, table


def listing(runs: list[Run]) -> str:
    """One line for each."""
    rows = [(run.id, run.skill, run.status, _time(run.created), run.caller) for run in runs]
    return table([("RUN", "SKILL", "STATUS", "CREATED", "CALLER"), *rows])


def describe(run: Run, data: Any) -> str:
    """The steps, what they wait for, and the result, which is given as `data`."""
    caller = f", for {run.caller}" if run.caller else ""
    parts = [one_line(f"{run.id}: {run.status} ({run.skill} {run.version}, created {_time(run.created)}{caller})")]
    if run.steps:
        parts.append(indent(table([(step.key, step.skill, step.status, _remark(step)) for step in run.steps])))
    parts += [_question(run, step, step.question) for step in run.steps if step.question]
    if run.outcome is not None:
        error = run.outcome.error
        parts.append(outline({"output": data}) if error is None else f"error ({error.kind}): {error}")
    return "\n".join(parts)


def _remark(step: StepState) -> str:
    took = step.started and step.ended and f"{step.ended - step.started:.2f} s"
    remarks = (took, step.by and f"answered by {step.by}", step.error and f"{step.error.kind}: {step.error}")
    return ", ".join(remark for remark in remarks if remark)


def _question(run: Run, step: StepState, question: dict[str, Any]) -> str:
    arguments = indent(json.dumps(question["arguments"], indent=2, ensure_ascii=False))
    caller = shlex.quote(f"--caller={run.caller}") + " " if run.caller else ""
    which = shlex.join([*(["--"] if run.id.startswith("-") else []), run.id, step.key])
    options = f"{caller}--digest {question['digest']} " if question["digest"] else caller
    if question["kind"] == "approval":
        command = f"skctl flow approve {options}{which}"
        return f"{step.key} needs approval to run {step.skill} with:\n{arguments}\nApprove it: {command}"
    return (
        f"{step.key} was cut off, and {step.skill} may have run with:\n{arguments}\n"
        f"If it did not: skctl flow resume {options}--retry {which}\n"
        f"If it did:     skctl flow resume {options}--skip {which}"
    )


def _time(seconds: float) -> str:
    return f"{datetime.fromtimestamp(seconds).astimezone():%Y-%m-%d %H:%M:%S}"
