"""A validator for model *instances*, which pydantic trusts even after `model_construct` or a mutation."""

from typing import Any

from pydantic import BaseModel
from pydantic_core import SchemaValidator, core_schema

from agent_skills_core.schemas import core_model_schema

_OPAQUE_KEYS = frozenset({"metadata", "default", "expected", "members", "cls", "serialization", "computed_fields"})
_WRAPPERS = ("function-before", "function-after", "function-wrap")


def instance_checker(model: type[BaseModel], *, sending: bool) -> SchemaValidator:
    """Checks types and constraints at every depth. When `sending`, also what JSON cannot carry."""
    return SchemaValidator(_rewrite(core_model_schema(model), sending))


def _rewrite(node: Any, sending: bool) -> Any:
    if isinstance(node, (list, tuple)):
        return type(node)(_rewrite(child, sending) for child in node)
    if not isinstance(node, dict):
        return node
    kind = node.get("type")
    if not isinstance(kind, str):  # A table of fields or of union members, not a schema.
        return {key: _rewrite(child, sending) for key, child in node.items()}
    if kind in _WRAPPERS and (kind == "function-before" or _wraps_model(node)):
        # These take raw input or a whole model, and have already run once.
        return _named_like(node, _rewrite(node["schema"], sending))
    if kind == "json":
        return _named_like(node, _rewrite(node.get("schema", {"type": "any"}), sending))
    if kind == "dataclass":
        return _named_like(node, dict(core_schema.is_instance_schema(node["cls"])))
    new = {key: child if key in _OPAQUE_KEYS else _rewrite(child, sending) for key, child in node.items()}
    if kind == "model":
        return _named_like(node, _check_model(new))
    if kind == "model-field":
        new.pop("validation_alias", None)
    elif kind == "tagged-union" and not callable(node["discriminator"]):
        new["from_attributes"] = True
    elif sending and kind == "datetime":
        new.setdefault("tz_constraint", "aware")
    elif sending and kind == "float":
        new["allow_inf_nan"] = False
    return new


def _wraps_model(node: dict[str, Any]) -> bool:
    while node["type"] in _WRAPPERS:
        node = node["schema"]
    return node["type"] in ("model", "model-fields", "definition-ref")


def _named_like(old: dict[str, Any], new: dict[str, Any]) -> dict[str, Any]:
    return new | {"ref": old["ref"]} if "ref" in old else new


def _check_model(node: dict[str, Any]) -> dict[str, Any]:
    fields = node["schema"]
    if node.get("root_model"):
        fields = core_schema.model_fields_schema({"root": core_schema.model_field(fields)})
    fields = {k: v for k, v in fields.items() if not k.startswith("extras_")} | {"from_attributes": True}
    return dict(core_schema.chain_schema([core_schema.is_instance_schema(node["cls"]), fields]))
