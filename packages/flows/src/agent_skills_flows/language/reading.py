"""Reads a flow's file, and finds every fault that shows without knowing the skills."""

from graphlib import CycleError, TopologicalSorter
from heapq import heappop, heappush
from pathlib import Path
from typing import Any

from agent_skills_runtime.executors.schema_check import SchemaCheck
from agent_skills_runtime.safe_yaml import YamlError, parse_yaml, read_text
from pydantic import BaseModel, ValidationError

from agent_skills_flows.language.conditions import Condition
from agent_skills_flows.language.document import FORMAT, CallKeys, FallbackKeys, FlowKeys, StepKeys
from agent_skills_flows.language.findings import Finding, Findings, FlowError, nearest
from agent_skills_flows.language.model import Flow, Step, Undo
from agent_skills_flows.language.references import ExpressionError, Place
from agent_skills_flows.language.templates import Choice, Each, Template, compile_template

SUFFIXES = (".yaml", ".yml")
MAX_SIZE = 256 * 1024
_ELSEWHERE = {"if": "when", "needs": "after", "depends_on": "after", "with": "input", "args": "input", "name": "id"}


def load(path: str | Path) -> Flow:
    """Raises `FlowError`."""
    try:
        return parse(read_text(Path(path), MAX_SIZE), str(path))
    except YamlError as error:
        raise FlowError([Finding(str(path), error.line, error.problem, error.suggestion)]) from None
    except OSError as error:
        raise FlowError([Finding(str(path), 1, f"Cannot read it: {error.strerror}.", "Check the path.")]) from None


def parse(text: str, file: str = "<flow>") -> Flow:
    """Raises `FlowError`."""
    lines: dict[Place, int] = {}
    try:
        value = parse_yaml(text, MAX_SIZE, lines)
    except YamlError as error:
        raise FlowError([Finding(file, error.line, error.problem, error.suggestion)]) from None
    findings = Findings(file, lines)
    keys = _keys(value, findings)
    reader = _Reader(keys, findings)
    steps = _ordered([reader.step(step, ("steps", at)) for at, step in enumerate(keys.steps)], findings)
    output = compile_template(keys.output or {}, ("output",), findings.add, missing=None)
    reader.needs(output)
    schema = _input_schema(keys.input or {}, findings)
    if findings.found:
        raise FlowError(findings.found)
    about = keys.name, (keys.description or "").strip(), keys.version
    return Flow(*about, schema, steps, output, keys.durable, tuple(keys.tags), file, text, lines)


def _keys(value: Any, findings: Findings) -> FlowKeys:
    if not isinstance(value, dict):
        findings.add((), "This is not a flow.", "A flow is a mapping with `name` and `steps`.")
    elif isinstance(written := value.get("format"), int) and written > FORMAT:
        findings.add(("format",), f"Format {written} is newer than {FORMAT}.", "Upgrade agent-skills-flows.")
    else:
        try:
            return FlowKeys.model_validate(value)
        except ValidationError as error:
            for fault in error.errors():
                findings.add(*_worded(fault["loc"], fault["type"], fault["msg"]))
    raise FlowError(findings.found)


def _worded(place: Place, kind: str, message: str) -> tuple[Place, str, str]:
    model: type[BaseModel] = FlowKeys
    at = 0
    if place[0] == "steps" and len(place) > 2:
        model, at = (CallKeys, 3) if place[2] == "undo" and len(place) > 3 else (StepKeys, 2)
    key, known = str(place[at]), model.model_fields
    if key not in known:
        meant = _ELSEWHERE.get(key, "")
        return place, f'There is no key "{key[:80]}".', nearest(meant if meant in known else key, known)
    if kind == "missing" and len(place) == at + 1:
        return place, f'"{key}" is missing.', str(known[key].description)
    plain = len(place) == at + 1 and kind.startswith(("greater", "less", "too_"))
    why = f"{message}." if plain else str(known[key].description)
    return place[: at + 1 + (key == "steps")], f'"{key}" cannot have this value.', why


def _input_schema(written: dict[str, Any], findings: Findings) -> dict[str, Any]:
    schema: dict[str, Any] = {"type": "object", "properties": {}, "additionalProperties": False} | written
    example = "Write it as {type: object, properties: {url: {type: string}}, required: [url]}."
    try:
        SchemaCheck(schema)
    except ValueError as error:
        types = "The types are object, array, string, integer, number, boolean and null. " * ("type:" in str(error))
        findings.add(("input",), f"The input is not a valid JSON Schema: {error}.", types + example)
        return schema
    if schema["type"] != "object" or (written and not written.keys() & {"type", "properties"}):
        findings.add(("input",), "The input is not the JSON Schema of an object.", example)
    for key in ("allOf", "anyOf", "oneOf") if schema["additionalProperties"] is False else ():
        names = {name for part in schema.get(key, ()) if isinstance(part, dict) for name in part.get("properties", ())}
        for name in sorted(names - schema["properties"].keys()):
            findings.add(("input", key), f'"{name}" is only in {key}, so it would be refused.', "Add it to properties.")
    for name in schema.get("required", ()):
        if name not in schema["properties"] and schema["additionalProperties"] is False:
            message = f'"{name}" is required, but is not among the properties.'
            findings.add(("input", "required"), message, nearest(name, schema["properties"]))
    return schema


class _Reader:
    def __init__(self, keys: FlowKeys, findings: Findings) -> None:
        self._report = findings.add
        self._ids: dict[str, None] = {}
        for at, step in enumerate(keys.steps):
            if step.id in self._ids or step.id in ("input", "item"):
                self._report(("steps", at, "id"), f'The id "{step.id}" is taken.', "Give this step another.")
            self._ids[step.id] = None

    def step(self, keys: StepKeys, place: Place) -> Step:
        def template(value: Any, *where: str) -> Template:
            return compile_template(value, (*place, *where), self._report)

        looped = keys.for_each is not None
        self._check_loop(keys, place)
        arguments = template(keys.input or {}, "input")
        items = template(keys.for_each, "for_each") if looped else None
        fallback = (
            template(keys.on_error.value, "on_error", "value") if isinstance(keys.on_error, FallbackKeys) else None
        )
        needs = [name for at, name in enumerate(keys.after) if self._is_step(name, (*place, "after", at))]
        needs += self.needs(arguments, looped) + self.needs(items) + self.needs(fallback, looped)
        when = undo = None
        if keys.when is not None:
            try:
                when = Condition(keys.when)
                needs += self._steps_among(sorted(when.names), (*place, "when"), item=False)
            except ExpressionError as error:
                self._report((*place, "when"), str(error), error.suggestion)
        if back := keys.undo:
            undo = Undo(back.skill, template(back.input or {}, "undo", "input"), back.timeout, back.retry)
            needs += [name for name in self.needs(undo.input, looped) if name != keys.id]
        return Step(
            **keys.model_dump(include={"id", "skill", "max_items", "concurrency", "timeout", "retry", "approval"}),
            input=arguments,
            needs=tuple(dict.fromkeys(needs)),
            place=place,
            when=when,
            for_each=items,
            on_error=keys.on_error if isinstance(keys.on_error, str) else "value",
            fallback=fallback,
            undo=undo,
        )

    def needs(self, template: Template | None, item: bool = False) -> list[str]:
        if isinstance(template, Choice):
            return self._steps_among([option.name for option in template.options], template.place, item)
        if isinstance(template, Each):
            return self.needs(template.source, item) + self.needs(template.give, True)
        return [name for part in template.parts() for name in self.needs(part, item)] if template else []

    def _steps_among(self, names: list[str], place: Place, item: bool) -> list[str]:
        if "item" in names and not item:
            self._report(place, "There is no $.item here.", "Use it in the input of a for_each step, or in $give.")
        return [name for name in names if name not in ("input", "item") and self._is_step(name, place)]

    def _is_step(self, name: str, place: Place) -> bool:
        if name not in self._ids:
            self._report(place, f'There is no step "{name[:80]}".', nearest(name, [*self._ids, "input"]))
        return name in self._ids

    def _check_loop(self, keys: StepKeys, place: Place) -> None:
        if keys.for_each is None:
            for key in keys.model_fields_set & {"max_items", "concurrency"}:
                self._report((*place, key), f"{key} does nothing without for_each.", "Remove it, or add for_each.")
            if keys.on_error == "collect":
                self._report((*place, "on_error"), "Only for_each has failures to collect.", "Use continue.")
        for key in keys.model_fields_set & {"when", "for_each"}:
            if getattr(keys, key) is None:
                self._report((*place, key), f"{key} is empty.", "Fill it in, or remove it.")


def _ordered(steps: list[Step], findings: Findings) -> tuple[Step, ...]:
    position = {step.id: at for at, step in enumerate(steps)}
    sorter = TopologicalSorter({step.id: step.needs for step in steps})
    try:
        sorter.prepare()
    except CycleError as error:
        cycle = error.args[1][::-1]
        message = f"Steps wait for each other in a cycle: {' -> '.join(cycle)}."
        findings.add(steps[position[cycle[0]]].place, message, "Remove one of these references, or an `after`.")
        return ()
    ready: list[int] = []
    ordered = []
    while sorter.is_active():
        for name in sorter.get_ready():
            heappush(ready, position[name])
        ordered.append(steps[heappop(ready)])
        sorter.done(ordered[-1].id)
    return tuple(ordered)
