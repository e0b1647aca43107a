"""Compiles an output schema into a pydantic-core validator, to check the very JSON that is sent.

Checking the JSON rather than the model covers computed fields and serializers, and runs no validator twice.
"""

import json
from typing import Any

from pydantic_core import SchemaError, SchemaValidator, from_json, to_json
from pydantic_core import core_schema as core

from agent_skills_core.repair import branches
from agent_skills_core.schemas import BOUNDS, core_nodes
from agent_skills_core.spec import Schema


def compile_schema(schema: Schema) -> SchemaValidator:
    """A validator for the keywords that pydantic writes. Of the formats, it checks `date-time`."""
    named = [_compile(node, schema) | {"ref": f"#/$defs/{name}"} for name, node in schema.get("$defs", {}).items()]
    whole = _compile(schema, schema)
    if any(node.get("type") == "any" for node in core_nodes([whole, named])):
        whole = core.no_info_before_validator_function(_sendable, whole)
    return SchemaValidator(core.definitions_schema(whole, named))


def _sendable(document: Any) -> Any:
    """Where the schema allows anything, it must still be JSON. One pass over the whole is the quickest way."""
    try:
        text = to_json(document)
        if b"NaN" in text or b"Infinity" in text:
            from_json(text, allow_inf_nan=False)
    except ValueError:
        raise ValueError("JSON cannot carry NaN, an infinity or a lone surrogate") from None
    return document


def _compile(node: Any, root: Schema) -> Any:
    if not isinstance(node, dict):
        return core.any_schema()
    parts: list[Any] = []
    if node.get("$ref", "").startswith("#/$defs/"):
        parts.append(core.definition_reference_schema(node["$ref"]))
    if choices := node.get("anyOf") or node.get("oneOf"):
        parts.append(_tagged(node, choices, root) or _union(choices, root))
    kind = node.get("type")
    if isinstance(kind, list):
        parts.append(_union([node | {"type": one} for one in kind], root))
    elif kind is not None:
        parts.append(_typed(kind, node, root))
    if "enum" in node or "const" in node:
        parts.append(core.literal_schema(node.get("enum", [node.get("const")])))
    if kind is None:
        parts += _loose_constraints(node, root)
    return core.chain_schema(parts) if len(parts) > 1 else parts[0] if parts else core.any_schema()


def _loose_constraints(node: Schema, root: Schema) -> list[Any]:
    """Constraints beside a choice or a reference, which bind only the values of their own type."""
    groups: list[tuple[str, tuple[type, ...], Any]] = [
        ("number", (int, float), BOUNDS.values()),
        ("string", (str,), ("minLength", "maxLength", "pattern")),
        ("array", (list,), ("minItems", "maxItems")),
    ]
    return [_only_for(types, _typed(kind, node, root)) for kind, types, keys in groups if node.keys() & set(keys)]


def _only_for(types: tuple[type, ...], schema: Any) -> Any:
    return core.no_info_wrap_validator_function(lambda v, check: check(v) if type(v) in types else v, schema)


def _union(choices: list[Any], root: Schema) -> Any:
    others = [choice for choice in choices if choice != {"type": "null"}]
    labelled = [(_compile(choice, root), _label(choice)) for choice in others]
    schema = labelled[0][0] if len(labelled) == 1 else core.union_schema([*labelled], mode="left_to_right")
    return core.nullable_schema(schema) if len(others) < len(choices) else schema


def _label(choice: Schema) -> str:
    return str(choice.get("$ref", "").rpartition("/")[2] or choice.get("type", "value"))


def _tagged(node: Schema, choices: list[Any], root: Schema) -> Any:
    """Trying each member of a recursive union in turn would take exponential time."""
    field = node.get("discriminator", {}).get("propertyName")
    by_tag: dict[Any, Any] = {}
    for choice in choices:
        shapes = [shape.get("properties", {}).get(field) for shape in branches(choice, root)]
        marks = [mark for shape in shapes for mark in branches(shape, root)]
        tags = [tag for mark in marks for tag in mark.get("enum", [mark["const"]] if "const" in mark else [])]
        if not tags or any(tag in by_tag for tag in tags):
            return None
        by_tag |= dict.fromkeys(tags, _compile(choice, root))
    return core.tagged_union_schema(by_tag, field)


def _typed(kind: str, node: Schema, root: Schema) -> Any:
    if kind == "object":
        return _object(node, root)
    if kind == "array":
        return _array(node, root)
    if kind == "string":
        return _string(node)
    if kind not in ("integer", "number"):
        return core.bool_schema(strict=True) if kind == "boolean" else core.none_schema()
    bounds = {name: node[keyword] for name, keyword in BOUNDS.items() if keyword in node}
    if kind == "number":
        return core.float_schema(strict=True, allow_inf_nan=False, **bounds)
    if all(isinstance(bound, int) for bound in bounds.values()):
        return core.int_schema(strict=True, **bounds)
    return core.chain_schema([core.int_schema(strict=True), core.float_schema(**bounds)])


def _string(node: Schema) -> Any:
    # Any length makes pydantic read the text as UTF-8, which finds the lone surrogates that no wire can carry.
    text = core.str_schema(
        strict=True, min_length=node.get("minLength", 0), max_length=node.get("maxLength"), pattern=node.get("pattern")
    )
    if "pattern" in node:
        try:
            SchemaValidator(text)
        except SchemaError:  # Look-around and back-references need Python's engine.
            text["regex_engine"] = "python-re"
    if node.get("format") == "date-time":
        return core.chain_schema([text, core.datetime_schema(tz_constraint="aware")])
    return text


def _array(node: Schema, root: Schema) -> Any:
    sizes = {"min_length": node.get("minItems"), "max_length": node.get("maxItems")}
    rest = _compile(node.get("items"), root)
    schema: Any = core.list_schema(rest, strict=True, **sizes)
    if first := [_compile(item, root) for item in node.get("prefixItems", ())]:
        positions = core.tuple_schema([*first, rest], variadic_item_index=len(first), **sizes)
        schema = core.chain_schema([core.list_schema(strict=True), positions])
    return core.no_info_before_validator_function(_unique, schema) if node.get("uniqueItems") else schema


def _unique(items: Any) -> Any:
    if isinstance(items, list) and len({json.dumps(item, sort_keys=True) for item in items}) < len(items):
        raise ValueError("items should be unique")
    return items


def _object(node: Schema, root: Schema) -> Any:
    rest = node.get("additionalProperties")
    if node.get("properties"):
        required = node.get("required", ())
        fields = {
            name: core.typed_dict_field(_compile(child, root), required=name in required)
            for name, child in node["properties"].items()
        }
        if rest not in (None, False):
            return core.typed_dict_schema(fields, extras_schema=_compile(rest, root), extra_behavior="allow")
        return core.typed_dict_schema(fields)
    names = {k: v for k, v in node.get("propertyNames", {}).items() if k != "type"}
    for pattern, child in node.get("patternProperties", {}).items():
        names, rest = names | {"pattern": pattern}, child
    sizes = {"min_length": node.get("minProperties"), "max_length": node.get("maxProperties")}
    return core.dict_schema(_compile(names | {"type": "string"}, root), _compile(rest, root), strict=True, **sizes)
