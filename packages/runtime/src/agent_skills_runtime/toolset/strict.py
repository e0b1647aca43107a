"""The subsets of JSON Schema that providers' strict modes take."""

import json
from dataclasses import dataclass
from typing import Any

from agent_skills_core.repair import branches
from agent_skills_core.spec import Schema

from agent_skills_runtime.executors.schema_walk import Place, rewrite
from agent_skills_runtime.toolset.flatten import map_children, noted, types, walk

_STRUCTURE = frozenset(
    {"type", "properties", "required", "additionalProperties", "items", "anyOf", "enum", "const", "$ref", "$defs"}
)
_LABELS = frozenset({"description", "title"})
_FORMATS = frozenset({"date-time", "time", "date", "duration", "email", "hostname", "ipv4", "ipv6", "uuid"})
_BOUNDS = frozenset(
    {"minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf", "minItems", "maxItems"}
)
_OPENAI_LEVELS, _OPENAI_PROPERTIES, _OPENAI_CHARACTERS = 10, 5000, 120_000
_OPENAI_ENUM_VALUES, _OPENAI_LONG_ENUM, _OPENAI_LONG_ENUM_CHARACTERS = 1000, 250, 15_000


class _NotStrictError(Exception):
    pass


def obstacle(node: Schema) -> str | None:
    """Why this one schema, apart from those in it, rules out every strict mode."""
    if "prefixItems" in node:
        return "a tuple rules out strict mode. A model or a list does not."
    unlisted = not node.get("properties") and node.get("additionalProperties") is not False
    is_open = node.get("additionalProperties", False) is not False or "patternProperties" in node
    if "object" in types(node) and (unlisted or is_open):
        return "a free-form map rules out strict mode. A list of pairs does not."
    return None


def for_openai(flat: Schema) -> Schema | None:
    """Every object closed and every field required, with null for "left out". None if that cannot be said."""
    strict = _strict(flat, openai=True)
    if strict is None:
        return None
    nodes = list(walk(strict))
    enums = [node["enum"] for node in nodes if "enum" in node]
    names = [name for node in nodes for name in node.get("properties", ())]
    values = [value for enum in enums for value in enum] + [node["const"] for node in nodes if "const" in node]
    fits = (
        _levels(strict) <= _OPENAI_LEVELS
        and len(names) <= _OPENAI_PROPERTIES
        and len(values) <= _OPENAI_ENUM_VALUES
        and _length(names + values) <= _OPENAI_CHARACTERS
        and all(len(enum) <= _OPENAI_LONG_ENUM or _length(enum) <= _OPENAI_LONG_ENUM_CHARACTERS for enum in enums)
    )
    return strict if fits else None


@dataclass
class AnthropicBudget:
    """What is left of one request's allowance for strict tools."""

    tools: int = 20
    optional: int = 24
    unions: int = 16

    def spend(self, flat: Schema) -> Schema | None:
        """The strict form of `flat`, if it has one and the allowance covers it."""
        strict = None if "$defs" in flat or not self.tools else _strict(flat, openai=False)
        nodes = list(walk(strict))
        optional = sum(len(node.get("properties", {}).keys() - node.get("required", ())) for node in nodes)
        unions = sum("anyOf" in node or len(types(node)) > 1 for node in nodes)
        if strict is None or optional > self.optional or unions > self.unions:
            return None
        self.tools, self.optional, self.unions = self.tools - 1, self.optional - optional, self.unions - unions
        return strict


def without_filler(arguments: Any, flat: Schema) -> Any:
    """`arguments` without the nulls that OpenAI's strict mode sends for fields that are left out."""

    def visit(part: Any, shapes: list[Schema], place: Place) -> Any:
        if not isinstance(part, dict):
            return part
        fitting = [shape for shape in shapes if part.keys() <= shape.get("properties", {}).keys()]
        optional = [shape["properties"].keys() - shape.get("required", ()) for shape in fitting if part]
        filler = set.intersection(*optional) if optional else set()
        return {key: value for key, value in part.items() if value is not None or key not in filler}

    return rewrite(arguments, flat, visit)


def _strict(flat: Schema, *, openai: bool) -> Schema | None:
    kept = _STRUCTURE | _LABELS | (_BOUNDS if openai else {"default"})

    def convert(node: Any) -> Any:
        if node is False:
            return node
        if not isinstance(node, dict) or obstacle(node) or "allOf" in node:
            raise _NotStrictError
        if "$ref" in node:
            return {"$ref": node["$ref"]}
        source = {"anyOf" if key == "oneOf" else key: value for key, value in node.items()}
        values = source.get("enum", [source.get("const")])
        if ("type" in source) == ("anyOf" in source) or any(isinstance(value, (dict, list)) for value in values):
            raise _NotStrictError
        own = {k: v for k, v in source.items() if k in kept or (k == "format" and v in _FORMATS)}
        if rest := {k: v for k, v in source.items() if k not in own and v is not None}:
            own = noted(own, json.dumps(rest, ensure_ascii=False))
        own = map_children(own, convert)
        return close(own, source) if "object" in types(own) else own

    def close(own: Schema, source: Schema) -> Schema:
        fields, required = own.get("properties", {}), own.get("required", [])
        if not fields.keys() >= set(required) or False in fields.values():
            raise _NotStrictError
        if openai:
            fields = {k: v if k in required else nullable(v, source["properties"][k]) for k, v in fields.items()}
            required = list(fields)
        return {**own, "properties": fields, "required": required, "additionalProperties": False}

    def nullable(field: Schema, source: Schema) -> Schema:
        if any("null" in types(shape) for shape in branches(source, flat)):
            if source.get("default", ...) is not None:  # Null would mean both itself and the default.
                raise _NotStrictError
            return field
        labels = {key: value for key, value in field.items() if key in _LABELS}
        choices = field.get("anyOf", [{key: value for key, value in field.items() if key not in _LABELS}])
        return {**labels, "anyOf": [*choices, {"type": "null"}]}

    try:
        strict: Schema = convert({"additionalProperties": False, **flat})
    except _NotStrictError:
        return None
    return strict


def _levels(node: Any) -> int:
    if not isinstance(node, dict):
        return 0
    below = [0]
    map_children(node, lambda child: below.append(_levels(child)))
    return max(below) + ("properties" in node or "items" in node)


def _length(values: list[Any]) -> int:
    return sum(len(str(value)) for value in values)
