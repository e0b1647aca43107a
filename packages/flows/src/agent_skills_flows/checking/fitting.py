"""Does what a template gives fit the place that it is given to?"""

import json
from typing import Any

from agent_skills_compat import fits
from agent_skills_core.spec import Schema
from agent_skills_runtime.executors.schema_check import SchemaCheck

from agent_skills_flows.checking import schemas
from agent_skills_flows.checking.inference import View, may_fail
from agent_skills_flows.checking.schemas import described, without
from agent_skills_flows.language.findings import nearest
from agent_skills_flows.language.references import ABSENT, Place
from agent_skills_flows.language.templates import Choice, Each, Fields, Items, Literal, Template, Text

# Hardly any output promises a length, so a limit on one is left to the call.
_LENGTHS = frozenset({"minLength", "maxLength", "minItems", "maxItems", "minProperties", "maxProperties"})
_RANGES = frozenset({"minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"})
VALUES = _LENGTHS | _RANGES | {"pattern", "format", "enum", "const", "uniqueItems"}
LIST: Schema = {"type": "array"}


def fit(view: View, template: Template, target: Any, label: str, needed: bool = True) -> None:
    """Report each part of `template` that `target` would refuse. One that is not `needed` may be left out."""
    kind = "object" if isinstance(template, Fields) else "array"
    holders = schemas.of_kind(target, kind)
    if isinstance(template, Fields) and len(holders) == 1:
        _fit_fields(view, template, holders[0], label)
    elif isinstance(template, Items) and len(holders) == 1:
        _fit_items(view, template, holders[0], label)
    elif isinstance(template, Literal):
        _fit_value(view, template.value, target, label, template.place)
    elif isinstance(template, Choice):
        _fit_choice(view, template, target, label, needed)
    else:
        inner = view
        if isinstance(template, Each):
            fit(view, template.source, {"type": ["array", "null"]}, "$each", needed)
            inner = view.having("item", schemas.element(view.shape(template.source).schema))
            fit(inner, template.give, LIST if template.flatten else {}, "$flatten")
        else:
            for part in template.parts():
                fit(view, part, {}, label, needed=not isinstance(template, Fields))
        name = "The text" if isinstance(template, Text) else "This"
        _fit_schema(view, view.shape(template).schema, target, name, label, template.place)


def _fit_fields(view: View, template: Fields, target: Schema, label: str) -> None:
    known, required = target.get("properties", {}), target.get("required", ())
    others = {} if "patternProperties" in target else target.get("additionalProperties", {})
    for key, part in template.fields.items():
        if key not in known and others is False:
            view.findings.add(part.place, f'{label} has no field "{key}".', nearest(key, known))
        fit(view, part, known.get(key, others or {}), f"{label}.{key}", key in required)
    for key in required:
        if key not in template.fields:
            view.findings.add(template.place, f'{label} needs "{key}".', f"Add it: {described(known.get(key, {}))}.")


def _fit_items(view: View, template: Items, target: Schema, label: str) -> None:
    counts = {key: target[key] for key in ("minItems", "maxItems") if key in target}
    _fit_value(view, [None] * len(template.items), counts, label, template.place)
    first = target.get("prefixItems", ())
    for at, item in enumerate(template.items):
        fit(view, item, first[at] if at < len(first) else target.get("items", {}), f"{label}[{at}]")


def _fit_value(view: View, value: Any, target: Any, label: str, place: Place) -> None:
    try:
        fault = target != {} and SchemaCheck(target).fault(value)
    except ValueError:  # A pattern that only the skill's own validator can read.
        return
    if not fault:
        return
    kinds = schemas.kinds(target)
    suggestion = f"It takes {described(target)}."
    if "string" in kinds and isinstance(value, (int, float)):
        suggestion = "Put quotes around it."
    elif "boolean" in kinds:
        suggestion = "Write true or false."
    elif "array" in kinds and not isinstance(value, list):
        suggestion += " Put [ ] around a single item."
    view.findings.add(place, f"This does not fit {label}: {fault}.", suggestion)


def _fit_choice(view: View, choice: Choice, target: Any, label: str, needed: bool) -> None:
    shapes = [view.follow(option, choice.place) for option in choice.options]
    whole, last = view.shape(choice), choice.options[-1]
    default = f"Give a default, as in {{{{ {last} ?? ... }}}}"
    if step := whole.skipped:
        why = "may fail without stopping the flow" if may_fail(step) else "may be skipped"
        message = f'{last} refers to step "{step.id}", which {why}.'
        view.findings.add(choice.place, message, f"{default}, or add `when: $.{step.id} != null`.")
    elif whole.optional and needed:
        suggestion = f"{default}, make it required, or add `when: {last} != null`."
        view.findings.add(choice.place, f"{last} may be absent, and {label} needs it.", suggestion)
    for option, shape in zip(choice.options, shapes, strict=True):
        stands = option is last and choice.missing is ABSENT
        _fit_schema(
            view, shape.schema if stands else schemas.not_null(shape.schema), target, str(option), label, choice.place
        )
    if choice.missing is not ABSENT and choice.place[0] != "output":
        _fit_value(view, choice.missing, target, label, choice.place)


def _fit_schema(view: View, source: Schema, target: Any, name: str, label: str, place: Place) -> None:
    if target == {} or described(source) == "any":
        return
    verdict = fits(source, without(target, _LENGTHS | {"format"}), closed=True)
    if not verdict.breaking:
        return
    given, wanted = described(source), described(target)
    example = json.dumps(verdict.witness, ensure_ascii=False)[:80]
    listed = all(choice.keys() & {"enum", "const"} for choice in schemas.choices(source))
    if schemas.is_vague(source):
        wrong = not schemas.kinds(source) & schemas.kinds(target)
    else:
        wrong = listed or bool(fits(source, without(target, VALUES), closed=True).breaking)
    if not wrong:
        message = f"{name} may have a value that {label} refuses, such as {example}."
        view.findings.add(place, message, "Narrow its schema, or the step fails on such a value.", "warning")
        return
    sources, targets = schemas.kinds(source), schemas.kinds(target)
    if verdict.witness is None and sources & targets:
        suggestion = f"Give a default, as in {{{{ {name} ?? ... }}}}, or add `when: {name} != null`."
    elif "array" in targets - sources:
        suggestion = "Put [ ] around a single item."
    elif "array" in sources - targets:
        suggestion = "Take one item with [0], call for each with for_each, or make text with $each and $join."
    elif "string" in targets - sources:
        suggestion = f"Take one of its fields, or make text of it: \"{{{{ {name} }}}}{{{{ '' }}}}\"."
    else:
        suggestion = f"Refer to a value that fits: {example} would not."
    message = f"{name} ({given}) does not fit {label} ({wanted})."
    view.findings.add(place, message, suggestion)
