"""Goes over a flow's calls, conditions and output."""

from contextlib import suppress

from agent_skills_core.spec import Schema
from jsonpath_rfc9535 import filter_expressions as syntax

from agent_skills_flows.checking import schemas
from agent_skills_flows.checking.fitting import LIST, fit
from agent_skills_flows.checking.inference import Inference, Skills, View
from agent_skills_flows.language import Condition, Finding, Flow, FlowError, Step, Undo
from agent_skills_flows.language.conditions import kind_of, subject
from agent_skills_flows.language.findings import Findings, nearest
from agent_skills_flows.language.references import Place
from agent_skills_flows.language.templates import Items


def check(flow: Flow, skills: Skills) -> list[Finding]:
    """Errors and warnings, in the order of their lines."""
    findings = Findings(flow.file, flow.lines)
    inference = Inference(flow, skills, findings)
    with suppress(FlowError):  # Enough has been found.
        for step, outer, inner in inference.walk():
            if step.when:
                _check_condition(step.when, inference.view, (*step.place, "when"))
            if step.for_each:
                fit(outer, step.for_each, LIST, "for_each")
            if isinstance(step.for_each, Items) and len(step.for_each.items) > step.max_items:
                findings.add(step.for_each.place, f"The list has over {step.max_items} items.", "Raise max_items.")
            if step.fallback:
                fit(inner, step.fallback, {}, "on_error")
            _check_call(step, step.place, inner, flow, skills)
            if step.undo:
                view = inner.having(step.id, inference.result(step.skill))
                _check_call(step.undo, (*step.place, "undo"), view, flow, skills)
        fit(inference.view, flow.output, {"type": "object"}, "output")
        output = inference.view.shape(flow.output).schema
        if output and "null" in schemas.kinds(output):
            findings.add(("output",), "The whole output may have no value.", "Put it in a field: {result: ...}.")
    return sorted(set(findings.found))


def _check_call(call: Step | Undo, place: Place, view: View, flow: Flow, skills: Skills) -> None:
    target: Schema = {}
    if call.skill in (flow.name, f"{flow.name}@{flow.version.partition('.')[0]}"):
        view.findings.add((*place, "skill"), f'"{flow.name}" calls itself.', "Rename the flow, or call another skill.")
    elif call.skill in skills:
        target = schemas.inlined(skills[call.skill].input_schema)
    else:
        known = [name for name in skills if ("@" in name) == ("@" in call.skill)]
        suggestion = nearest(call.skill, known) if known else "Install or enable the package that has it."
        view.findings.add((*place, "skill"), f'There is no skill "{call.skill[:80]}".', suggestion)
    fit(view, call.input, target, call.skill)


def _check_condition(condition: Condition, view: View, place: Place) -> None:
    for comparison in condition.comparisons:
        sides = comparison.left, comparison.right
        left, right = (_side(side, view, place) for side in sides)
        shared = schemas.kinds(left) & schemas.kinds(right)
        ordered = comparison.operator not in ("==", "!=")
        if not (shared & {"number", "string"} if ordered else shared - {"null"} or schemas.NULL in (left, right)):
            message = f"`{condition.text}` compares {schemas.described(left)} with {schemas.described(right)}."
            view.findings.add(
                place, message, "Compare values of one type: text has quotes, numbers and true have none."
            )
            continue
        for side, other in zip(sides, (right, left), strict=True):
            options = schemas.choices(schemas.not_null(other))
            if isinstance(side, syntax.StringLiteral) and not ordered and all("enum" in each for each in options):
                values = [str(value) for each in options for value in each["enum"]]
                if side.value not in values:
                    view.findings.add(place, f'The value is never "{side.value}".', nearest(side.value, values))


def _side(side: syntax.Expression, view: View, place: Place) -> Schema:
    reference = subject(side)
    schema = view.follow(reference, place).schema if reference else {}
    if isinstance(side, syntax.FunctionExtension):
        if not schemas.kinds(schema) & {"string", "array", "object"}:
            view.findings.add(
                place, f"{reference} is {schemas.described(schema)}, and has no length.", "Remove length()."
            )
        return {"type": "number"}
    return {"type": kind_of(side.value)} if isinstance(side, syntax.FilterExpressionLiteral) else schema
