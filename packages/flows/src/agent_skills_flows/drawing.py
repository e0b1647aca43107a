"""Draws a flow, for a terminal or as a Mermaid chart."""

import re

from agent_skills_flows.language import Flow, Step


def text(flow: Flow) -> str:
    """One line a step, numbered by stage. The steps of one stage can run at the same time."""
    stages: dict[str, int] = {}
    for step in flow.steps:
        stages[step.id] = 1 + max((stages[name] for name in step.needs), default=0)
    ids, skills = max(len(step.id) for step in flow.steps), max(len(step.skill) for step in flow.steps)
    lines = [f"{flow.name} {flow.version}"]
    for step in sorted(flow.steps, key=lambda step: stages[step.id]):
        notes = [f"after {', '.join(step.needs)}"] * bool(step.needs) + _notes(step)
        lines.append(f"{stages[step.id]:>3}  {step.id:<{ids}}  {step.skill:<{skills}}  {'; '.join(notes)}".rstrip())
    return "\n".join(lines)


def mermaid(flow: Flow) -> str:
    """A flowchart. The arrows into a step that may be skipped are dotted."""
    lines = ["flowchart TD"]
    for step in flow.steps:  # The prefix keeps an id such as `end` from being read as a keyword.
        label = "<br>".join(map(_escaped, [f"{step.id}: {step.skill}", *_notes(step)]))
        lines.append(f'    step_{step.id}["{label}"]')
        lines += [f"    step_{name} {'-.->' if step.when else '-->'} step_{step.id}" for name in step.needs]
    return "\n".join(lines)


def _notes(step: Step) -> list[str]:
    notes = [
        step.when and f"when {' '.join(step.when.text.split())}",
        step.for_each and f"for each of up to {step.max_items}, {step.concurrency} at once",
        step.approval and "needs approval",
        step.on_error != "fail" and f"on error: {step.on_error}",
        step.undo and f"undo: {step.undo.skill}",
    ]
    return [note for note in notes if isinstance(note, str)]


def _escaped(label: str) -> str:
    return re.sub(r"[^\w .,:=!()-]", lambda sign: f"#{ord(sign[0])};", label)
