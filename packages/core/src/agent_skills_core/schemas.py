"""The JSON Schemas of a skill's models, under the rules that the kernel enforces."""

from collections.abc import Iterator
from enum import Flag
from typing import Any

from pydantic import BaseModel
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core import MISSING, core_schema

from agent_skills_core.spec import Schema

BOUNDS = {
    "ge": "minimum",
    "le": "maximum",
    "gt": "exclusiveMinimum",
    "lt": "exclusiveMaximum",
    "multiple_of": "multipleOf",
}
"""Pydantic's names for the limits of a number, and JSON Schema's."""


def core_model_schema(model: type[BaseModel]) -> Any:
    """The model's pydantic-core schema, built now if it was deferred."""
    model.model_rebuild()
    return model.__pydantic_core_schema__


def core_nodes(node: Any) -> Iterator[dict[str, Any]]:
    """Every dictionary in a pydantic-core schema."""
    if isinstance(node, dict):
        yield node
    for child in node.values() if isinstance(node, dict) else node if isinstance(node, (list, tuple)) else ():
        yield from core_nodes(child)


def is_authors(function: Any) -> bool:
    """Whether a validator or serializer is the author's own, rather than part of a built-in type."""
    module = getattr(getattr(function, "func", function), "__module__", None) or ""
    return module.partition(".")[0] not in ("pydantic", "pydantic_core", "agent_skills_core")


def changes_case(node: Any) -> bool:
    """Whether a string's letter case changes after its pattern is matched."""
    return bool(node.get("to_upper") or node.get("to_lower"))


def wants_extras(model: type[BaseModel]) -> bool:
    """Whether the model, or one inside it, asks for unknown fields with `extra="allow"`."""
    nodes = core_nodes(core_model_schema(model))
    return any("allow" in (node.get("extra_fields_behavior"), node.get("extra_behavior")) for node in nodes)


def input_schema(model: type[BaseModel]) -> Schema:
    """Closed at every depth, unless the author asked for unknown fields."""
    return model.model_json_schema(schema_generator=_Plain if wants_extras(model) else _Closed)


def output_schema(model: type[BaseModel]) -> Schema:
    """What is sent: open, with every field that is always there required."""
    return model.model_json_schema(mode="serialization", schema_generator=_Open)


def settings_schema(models: list[type[BaseModel]]) -> Schema | None:
    """One object with the fields of all of a skill's settings classes."""
    if not models:
        return None
    parts = [model.model_json_schema(schema_generator=_Plain) for model in models]
    merged: Schema = {"type": "object", "required": sorted({name for p in parts for name in p.get("required", ())})}
    for keyword in ("properties", "$defs"):
        merged[keyword] = {name: node for part in parts for name, node in part.get(keyword, {}).items()}
    return {keyword: node for keyword, node in merged.items() if node}


class _Plain(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: Any) -> bool:
        return False  # A title that repeats the field's name only costs a model tokens.

    def generate_inner(self, schema: Any) -> JsonSchemaValue:
        # Pydantic leaves a bound on a union or a validated type under its own name, which JSON Schema ignores.
        generated = super().generate_inner(schema)
        if any(isinstance(generated.get(name), (int, float)) for name in BOUNDS):
            return {BOUNDS.get(keyword, keyword): value for keyword, value in generated.items()}
        return generated

    def dict_schema(self, schema: core_schema.DictSchema) -> JsonSchemaValue:
        generated = super().dict_schema(schema)
        values = self.resolve_ref_schema(generated.get("propertyNames", {})).get("enum", ())
        if not all(isinstance(value, str) for value in values):  # JSON keys are always text.
            generated["propertyNames"] = {"enum": [str(value) for value in values]}
        return generated

    def datetime_schema(self, schema: core_schema.DatetimeSchema) -> JsonSchemaValue:
        # The format "date-time" promises an offset.
        return {"type": "string"} if schema.get("tz_constraint") == "naive" else super().datetime_schema(schema)


class _Closed(_Plain):
    def _named_required_fields_schema(self, named_required_fields: Any) -> JsonSchemaValue:
        return super()._named_required_fields_schema(named_required_fields) | {"additionalProperties": False}


class _Open(_Plain):
    def generate_inner(self, schema: Any) -> JsonSchemaValue:
        generated = super().generate_inner(schema)
        if getattr(schema.get("serialization", {}).get("function"), "__name__", "") == "_serialize_secret":
            return {"type": "string"}
        # These limits bind what was taken in, rather than the mask, encoding or letter case that is sent.
        if generated.get("format") in ("password", "binary", "base64", "base64url") or changes_case(schema):
            return {k: v for k, v in generated.items() if k not in ("minLength", "maxLength", "pattern")}
        return generated

    def enum_schema(self, schema: core_schema.EnumSchema) -> JsonSchemaValue:
        return {"type": "integer"} if issubclass(schema["cls"], Flag) else super().enum_schema(schema)

    def field_is_required(self, field: Any, total: bool) -> bool:
        if field.get("serialization_exclude_if") is not None or field.get("schema", {}).get("default") is MISSING:
            return False
        return field["type"] != "typed-dict-field" or super().field_is_required(field, total)

    def ser_schema(self, schema: Any) -> JsonSchemaValue | None:
        if "function" in schema and "return_schema" not in schema and is_authors(schema["function"]):
            return {}  # With no return annotation it may send anything, whatever the field's type.
        return super().ser_schema(schema)

    def model_schema(self, schema: core_schema.ModelSchema) -> JsonSchemaValue:
        return _opened(super().model_schema(schema))

    def dataclass_schema(self, schema: core_schema.DataclassSchema) -> JsonSchemaValue:
        return _opened(super().dataclass_schema(schema))

    def typed_dict_schema(self, schema: core_schema.TypedDictSchema) -> JsonSchemaValue:
        return _opened(super().typed_dict_schema(schema))

    def dataclass_args_schema(self, schema: core_schema.DataclassArgsSchema) -> JsonSchemaValue:
        sent = [field for field in schema["fields"] if not field.get("init_only")]
        return super().dataclass_args_schema({**schema, "fields": sent})

    def time_schema(self, schema: core_schema.TimeSchema) -> JsonSchemaValue:
        # The format "time" promises an offset.
        return super().time_schema(schema) if schema.get("tz_constraint") == "aware" else {"type": "string"}

    def tagged_union_schema(self, schema: core_schema.TaggedUnionSchema) -> JsonSchemaValue:
        generated = super().tagged_union_schema(schema)
        # Open members with no tag to tell them apart may overlap, which oneOf forbids.
        return generated if "discriminator" in generated else {"anyOf": generated["oneOf"]}


def _opened(shape: JsonSchemaValue) -> JsonSchemaValue:
    return {key: value for key, value in shape.items() if key != "additionalProperties" or value is not False}
