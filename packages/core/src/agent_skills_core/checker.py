"""A validator for input *instances*, which pydantic trusts even after `model_construct` or a mutation."""

from typing import Any

from pydantic import BaseModel
from pydantic_core import SchemaValidator, core_schema

from agent_skills_core.schemas import changes_case, core_model_schema, is_authors

_OPAQUE_KEYS = frozenset({"metadata", "default", "expected", "members", "cls", "serialization", "computed_fields"})
_WRAPPERS = ("function-before", "function-after", "function-wrap")
_DECODERS = ("decode", "decode_str")


def instance_checker(model: type[BaseModel]) -> SchemaValidator:
    """Checks types, constraints and the fields' after-validators, at every depth."""
    return SchemaValidator(_rewrite(core_model_schema(model), {}))


def _rewrite(node: Any, config: dict[str, Any]) -> Any:
    if isinstance(node, (list, tuple)):
        return type(node)(_rewrite(child, config) for child in node)
    if not isinstance(node, dict):
        return node
    kind = node.get("type")
    if not isinstance(kind, str):  # A table of fields or of union members, not a schema.
        return {key: _rewrite(child, config) for key, child in node.items()}
    if kind == "json" or (kind.startswith("function-") and _runs_once(node)):
        return _named_like(node, _rewrite(node.get("schema", {"type": "any"}), config))
    config = node.get("config", config)
    new = {key: child if key in _OPAQUE_KEYS else _rewrite(child, config) for key, child in node.items()}
    new.pop("validation_alias", None)
    if kind in ("model", "dataclass"):
        return _named_like(node, _by_attribute(new))
    if kind == "tagged-union" and not callable(node["discriminator"]):
        new["from_attributes"] = True
    elif kind == "default" and node.get("default", ...) is None:  # Pydantic does not validate a default.
        new["schema"] = core_schema.nullable_schema(new["schema"])
    elif kind in ("int", "float", "bool", "str"):  # The skill gets the instance, so nothing may need converting.
        new["strict"] = True
    if kind == "str":
        if changes_case(node):
            new.pop("pattern", None)
        return {k: config[f"str_{k}"] for k in ("min_length", "max_length") if f"str_{k}" in config} | new
    return new


def _runs_once(node: dict[str, Any]) -> bool:
    """Whether the function takes raw input or a whole model, so that its own result would not suit it."""
    function = node["function"]["function"]
    if node["type"] != "function-after":
        return node["type"] == "function-before" or is_authors(function)
    while node["type"] in _WRAPPERS:
        node = node["schema"]
    decodes = not is_authors(function) and getattr(function, "__name__", "") in _DECODERS
    return decodes or node["type"] in ("model", "model-fields", "dataclass", "definition-ref")


def _named_like(old: dict[str, Any], new: dict[str, Any]) -> dict[str, Any]:
    return new | {"ref": old["ref"]} if "ref" in old else new


def _by_attribute(node: dict[str, Any]) -> dict[str, Any]:
    inner = node["schema"]
    if node.get("root_model"):
        fields = {"root": core_schema.model_field(inner)}
    elif node["type"] == "dataclass":
        fields = {f["name"]: core_schema.model_field(f["schema"]) for f in inner["fields"] if not f.get("init_only")}
    else:
        fields = inner["fields"]
    checks = core_schema.model_fields_schema(fields, from_attributes=True)
    kind = core_schema.is_instance_schema(node.get("generic_origin") or node["cls"])
    return dict(core_schema.chain_schema([kind, checks]))
