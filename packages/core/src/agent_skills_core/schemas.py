"""The JSON Schemas of a skill's models, under the rules that the kernel enforces."""

from collections.abc import Iterator
from typing import Any

from pydantic import BaseModel
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core import core_schema

from agent_skills_core.spec import Schema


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


def wants_extras(model: type[BaseModel]) -> bool:
    """Whether the model, or one inside it, asks for unknown fields with `extra="allow"`."""
    return any(node.get("extra_fields_behavior") == "allow" for node in core_nodes(core_model_schema(model)))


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

    def datetime_schema(self, schema: core_schema.DatetimeSchema) -> JsonSchemaValue:
        # The format "date-time" promises an offset.
        return {"type": "string"} if schema.get("tz_constraint") == "naive" else super().datetime_schema(schema)


class _Closed(_Plain):
    def _named_required_fields_schema(self, named_required_fields: Any) -> JsonSchemaValue:
        return super()._named_required_fields_schema(named_required_fields) | {"additionalProperties": False}


class _Open(_Plain):
    def field_is_required(self, field: Any, total: bool) -> bool:
        if field.get("serialization_exclude_if") is not None:
            return False
        return field["type"] != "typed-dict-field" or super().field_is_required(field, total)

    def generate_inner(self, schema: Any) -> JsonSchemaValue:
        generated = super().generate_inner(schema)
        if schema["type"] in ("model", "dataclass", "typed-dict"):
            shape = self.definitions.get(self.json_to_defs_refs.get(generated.get("$ref")), generated)  # type: ignore[arg-type]
            if shape.get("additionalProperties") is False:
                del shape["additionalProperties"]
        return generated
