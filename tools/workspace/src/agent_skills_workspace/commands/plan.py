"""`skill-repo plan`."""

import argparse
import json

from agent_skills_workspace.releasing.changelog import notes
from agent_skills_workspace.releasing.gate import failures, judge
from agent_skills_workspace.releasing.plan import Plan, make_plan
from agent_skills_workspace.workspace import Workspace


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the options."""
    form = parser.add_mutually_exclusive_group()
    form.add_argument("--json", action="store_true", help="print the name, version and next version of each")
    form.add_argument("--markdown", action="store_true", help="print a job summary, with notes and the gate's failures")


def run(workspace: Workspace, options: argparse.Namespace) -> int:
    """Print the members that a release would give a new tag."""
    plan = make_plan(workspace)
    if options.json:
        rows = [{"name": step.member.name, "version": str(step.version), "next": str(step.next)} for step in plan.due]
        print(json.dumps(rows, indent=2))
    elif options.markdown:
        print("\n\n".join(_summary(plan)))
    else:
        lines = [f"{s.member.name} {s.version if s.history else '(unreleased)'} -> {s.next}" for s in plan.due]
        print("\n".join(lines) or "Nothing to release.")
    return 0


def _summary(plan: Plan) -> list[str]:
    verdicts = judge(plan)
    rows = [f"| {step.member.name} | {step.version if step.history else 'none'} | {step.next} |" for step in plan.due]
    table = "\n".join(["| Package | Released | Next |", "|---|---|---|", *rows])
    parts = ["# Release plan", table if rows else "Nothing to release."]
    if blocked := failures(verdicts):
        parts += ["## Blocked by the contract gate", *("    " + each.replace("\n", "\n    ") for each in blocked)]
    for step in plan.due:
        if step.history:
            parts += [f"## {step.member.name} {step.next}", notes(step, verdicts[step.member.name].guide).rstrip()]
    return parts
