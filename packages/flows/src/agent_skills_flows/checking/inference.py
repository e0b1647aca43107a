"""Works out what each template and step of a flow gives."""

from collections import ChainMap
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from agent_skills_core.spec import Schema, SkillSpec

from agent_skills_flows.checking import schemas
from agent_skills_flows.checking.schemas import NULL, array, element, not_null, record, union
from agent_skills_flows.language import Flow, Step
from agent_skills_flows.language.conditions import kind_of
from agent_skills_flows.language.findings import Findings, nearest
from agent_skills_flows.language.references import ABSENT, Place, Reference
from agent_skills_flows.language.templates import Choice, Each, Fields, Items, Literal, Template

Skills = Mapping[str, SkillSpec]
"""By the names that steps use: `send_email`, and `send_email@1` for a pinned major version."""
_TEXT: Schema = {"type": "string"}


class Shape(NamedTuple):
    """What a value is when it is there, and why it may not be."""

    schema: Schema
    skipped: Step | None = None
    """It comes from this step, which may have no result."""
    optional: bool = False
    """It is a field that its object need not have."""
    unsure: bool = False
    """It is at an index or key that only the data can show."""

    @property
    def may_lack(self) -> bool:
        """Whether it may be absent, for any reason."""
        return bool(self.skipped or self.optional or self.unsure)


@dataclass(frozen=True)
class View:
    """The scope as one template sees it. `sure` holds the references that a condition has shown to have a value."""

    shapes: Mapping[str, Shape]
    findings: Findings
    sure: frozenset[Reference] = field(default_factory=frozenset)

    def having(self, name: str, schema: Schema) -> "View":
        """With one more name."""
        return replace(self, shapes=ChainMap({name: Shape(schema)}, self.shapes))  # type: ignore[arg-type]

    def follow(self, reference: Reference, place: Place) -> Shape:
        """What a reference gives. One that leads nowhere is reported."""
        shape = self.shapes[reference.name]
        for depth in range(len(reference.path) + 1):
            here = Reference(reference.name, reference.path[:depth])
            if any(sure.name == here.name and sure.path[:depth] == here.path for sure in self.sure):
                shape = Shape(not_null(shape.schema))
            if depth < len(reference.path):
                shape = self._inside(shape, here, reference.path[depth], place)
        return shape

    def _inside(self, shape: Shape, here: Reference, key: str | int, place: Place) -> Shape:
        holders = schemas.of_kind(shape.schema, "object" if isinstance(key, str) else "array")
        optional = shape.optional or len(holders) < len(schemas.choices(shape.schema))
        if not holders:
            listed = "array" in schemas.kinds(shape.schema)
            message = f"{here} is {schemas.described(shape.schema)}, so it has no {key!r}."
            self.findings.add(
                place, message, f"Take one item, as in {here}[0], or use $each." if listed else f"Use {here}."
            )
            return Shape({})
        if isinstance(key, int):
            return Shape(element(shape.schema), shape.skipped, optional, unsure=True)
        owners = [holder for holder in holders if key in holder.get("properties", ())]
        if owners:
            nodes = [owner["properties"][key] for owner in owners]
            given = [key in owner.get("required", ()) for owner in owners]
            optional = optional or len(owners) < len(holders) or not all(given)
            return Shape(union(nodes), shape.skipped, optional, shape.unsure)
        if rest := [
            h
            for h in holders
            if h.get("patternProperties") or h.get("additionalProperties", "properties" not in h) is not False
        ]:
            others = union({} if "patternProperties" in h else h.get("additionalProperties", {}) for h in rest)
            return Shape(others, shape.skipped, optional, unsure=True)
        known = [name for holder in holders for name in holder.get("properties", ())]
        self.findings.add(place, f'{here} has no field "{key}".', nearest(key, known))
        return Shape({})

    def shape(self, template: Template) -> Shape:
        """What a template gives."""
        match template:
            case Literal():
                return Shape(_typed(template.value))
            case Choice():
                return self._choice(template)
            case Fields():
                shapes = {key: self.shape(part) for key, part in template.fields.items()}
                required = [key for key, shape in shapes.items() if not shape.may_lack]
                return Shape(record(**{key: shape.schema for key, shape in shapes.items()}) | {"required": required})
            case Items():
                items = union(self.shape(item).schema for item in template.items)
                return Shape(array(items) if template.items else _typed([]))
            case Each():
                source = self.shape(template.source)
                # Inlining bounds a schema that each level of nesting could double.
                given = schemas.inlined(self.having("item", element(source.schema)).shape(template.give).schema)
                whole = _TEXT if template.join is not None else array(element(given) if template.flatten else given)
                nullable = "null" in schemas.kinds(source.schema)
                return source._replace(schema=union([whole, NULL]) if nullable else whole)
        return Shape(_TEXT)

    def _choice(self, choice: Choice) -> Shape:
        found: list[Schema] = []
        for option in choice.options:
            shape = self.follow(option, choice.place)
            if not shape.may_lack and "null" not in schemas.kinds(shape.schema):
                return Shape(union([*found, shape.schema]))
            found.append(not_null(shape.schema))
        if choice.missing is ABSENT:
            return shape._replace(schema=union([*found[:-1], shape.schema]))
        default = _typed(choice.missing)
        return Shape(union([*found, default]))


class Inference:
    """The shapes of a flow's input and steps."""

    def __init__(self, flow: Flow, skills: Skills, findings: Findings) -> None:
        self._flow = flow
        self._skills = skills
        self._shapes = {"input": Shape(_with_defaults_given(schemas.inlined(flow.input)))}
        self.view = View(self._shapes, findings)

    def result(self, skill: str) -> Schema:
        """What one call gives."""
        return schemas.inlined(self._skills[skill].output_schema) if skill in self._skills else {}

    def walk(self) -> Iterator[tuple[Step, View, View]]:
        """Each step, with the view of its `for_each` and that of its calls. After the last, `view` is the output's."""
        for step in self._flow.steps:
            outer = inner = self._view_of(step)
            result = self.result(step.skill)
            if step.for_each:
                inner = outer.having("item", element(outer.shape(step.for_each).schema))
            yield step, outer, inner
            if step.fallback:
                result = union([result, inner.shape(step.fallback).schema])
            if step.on_error == "collect":
                failure = record(index={"type": "integer"}, item=inner.shapes["item"].schema, kind=_TEXT, message=_TEXT)
                result = record(items=array(result), errors=array(failure))
            elif step.for_each:
                result = array(result)
            # Inlining again bounds a schema that fallbacks would double at each step.
            self._shapes[step.id] = Shape(schemas.inlined(result), step if step.when or may_fail(step) else None)

    def _view_of(self, step: Step) -> View:
        if not step.when:
            return self.view
        sure = set(step.when.proven)
        for name in step.needs:
            other = self._shapes[name].skipped
            if other and other.when and not may_fail(other) and other.when.terms <= step.when.terms:
                sure.add(Reference(name, ()))
        return replace(self.view, sure=frozenset(sure))


def may_fail(step: Step) -> bool:
    """Whether the flow goes on without the step's result when it fails."""
    return step.on_error == "continue" and not step.for_each


def _typed(value: Any) -> Schema:
    """The type of a literal, and not its value, so that editing one does not change the flow's contract."""
    if isinstance(value, dict):
        return record(**{key: _typed(item) for key, item in value.items()})
    if isinstance(value, list):
        return array(union(map(_typed, value))) if value else {"type": "array", "items": False}
    return {"type": "integer" if type(value) is int else kind_of(value)}


def _with_defaults_given(schema: Schema) -> Schema:
    fields = {
        name: _with_defaults_given(node) if isinstance(node, dict) else node
        for name, node in schema.get("properties", {}).items()
    }
    filled = [
        name
        for name, node in fields.items()
        if node and "default" in node and kind_of(node["default"]) in schemas.kinds(node)
    ]
    required = list(dict.fromkeys([*schema.get("required", ()), *filled]))
    return schema | {"properties": fields, "required": required} if fields else schema
