"""Turns a spec's schemas into JSON Schema 2020-12. Only well-formed keywords are kept, so each result is valid."""

import json
import re
from collections.abc import Callable
from functools import lru_cache
from typing import Any

from agent_skills_core.spec import Schema
from agent_skills_runtime.executors.schema_check import SchemaCheck

from agent_skills_bridges.openapi.document import Document, Node

_TYPES = ("string", "number", "integer", "boolean", "array", "object", "null")
_ONE = {"items", "additionalProperties", "not", "if", "then", "else", "contains", "propertyNames"}
_ONE |= {"unevaluatedProperties", "unevaluatedItems"}
_MANY = {"allOf", "anyOf", "oneOf", "prefixItems"}
_NAMED = {"properties", "patternProperties", "dependentSchemas"}
_COUNTS = [f"{end}{what}" for end in ("min", "max") for what in ("Length", "Items", "Properties", "Contains")]
_BOUNDS = {"minimum": "exclusiveMinimum", "maximum": "exclusiveMaximum"}


@lru_cache(4096)
def _is_pattern(pattern: str) -> bool:
    try:
        SchemaCheck({"pattern": pattern})
    except ValueError:
        return False
    return True


def _is_names(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(name, str) for name in value) and len({*value}) == len(value)


_PLAIN: dict[str, Callable[[Any], bool]] = {
    **dict.fromkeys(("title", "description", "format"), lambda v: isinstance(v, str)),
    **dict.fromkeys(("uniqueItems", "deprecated", "writeOnly"), lambda v: v is True),
    **dict.fromkeys(_COUNTS, lambda v: type(v) is int and v >= 0),
    **dict.fromkeys((*_BOUNDS, *_BOUNDS.values()), lambda v: type(v) in (int, float)),
    "type": lambda v: v in _TYPES or (_is_names(v) and bool(v) and all(name in _TYPES for name in v)),
    "multipleOf": lambda v: type(v) in (int, float) and v > 0,
    "pattern": lambda v: isinstance(v, str) and _is_pattern(v),
    "enum": lambda v: isinstance(v, list) and bool(v),
    "const": lambda v: True,
    "dependentRequired": lambda v: isinstance(v, dict) and all(map(_is_names, v.values())),
}


class Schemas:
    """For one direction: `hidden` is `readOnly` in requests and `writeOnly` in replies.

    A referenced schema is converted once, and shared by the operations that reach it.
    """

    def __init__(self, document: Document, hidden: str) -> None:
        self._document = document
        self._hidden = hidden
        self._names: dict[str, str] = {}
        self._taken: set[str] = set()
        self._converted: dict[str, tuple[Schema, set[str]]] = {}

    def convert(self, node: Any, refs: set[str]) -> Schema:
        """`node` as JSON Schema. The references that it makes are added to `refs`."""
        if not isinstance(node, dict):
            return {"not": {}} if node is False else {}
        ref, result = node.get("$ref"), Schema()
        if isinstance(ref, str):
            refs.add(ref)
            result["$ref"] = f"#/$defs/{self._name(ref)}"
            if self._document.is_3_0:
                node = {key: node[key] for key in ("description", "nullable") if key in node}
        for key, value in node.items():
            if (fits := _PLAIN.get(key)) is not None:
                if fits(value):
                    result[key] = value
            elif key in _ONE:
                result[key] = value if isinstance(value, bool) else self.convert(value, refs)
            elif key in _MANY and isinstance(value, list) and value:
                # Choices often overlap, told apart by a discriminator that only the service reads.
                result["anyOf" if key == "oneOf" and "anyOf" not in node else key] = [
                    self.convert(child, refs) for child in value
                ]
            elif key in _NAMED and isinstance(value, dict):
                result[key] = {
                    name: self.convert(child, refs)
                    for name, child in value.items()
                    if not self.hides(child) and (key != "patternProperties" or _is_pattern(name))
                }
        if required := _required(node):
            fields = self.members(node)[0]
            result["required"] = [name for name in dict.fromkeys(required) if not self.hides(fields.get(name))]
        for bound, exclusive in _BOUNDS.items():
            if node.get(exclusive) is True and bound in result:
                result[exclusive] = result.pop(bound)
        if node.get("default") is not None:  # The runtime would send a `default`, and a PATCH would then reset fields.
            default = json.dumps(node["default"], ensure_ascii=False)
            result["description"] = f"{result.get('description', '')} Default: {default}.".lstrip()
        return _nullable(result) if node.get("nullable") is True else result

    def rooted(self, schema: Schema, refs: set[str]) -> Schema:
        """`schema` with the definitions of all that `refs` reach."""
        reached, waiting = set(refs), sorted(refs)
        definitions = {}
        for ref in waiting:
            if ref not in self._converted:
                self._document.resolve({"$ref": ref})
                inner: set[str] = set()
                self._converted[ref] = self.convert(self._document.target(ref), inner), inner
            definitions[self._names[ref]], inner = self._converted[ref]
            if fresh := inner - reached:
                reached |= fresh
                waiting += sorted(fresh)
        return {**schema, "$defs": definitions} if definitions else schema

    def members(self, node: Any) -> tuple[Node, list[str], bool]:
        """An object's fields and required names, through `allOf`, and whether they are all there is to say of it."""
        fields: Node = {}
        required, plain, seen, parts = list[str](), True, set[int](), [node]
        for given in parts:
            if id(given) in seen:
                continue
            seen.add(id(given))
            part = self._document.resolve(given)
            for name, field in own.items() if isinstance(own := part.get("properties"), dict) else ():
                hidden = self.hides(field) or self.hides(fields.get(name))
                fields[name] = {"allOf": [fields[name], field], self._hidden: hidden} if name in fields else field
            required += _required(part)
            plain &= not any(map(part.get, ("oneOf", "anyOf", "if", "patternProperties")))
            plain &= part.get("additionalProperties", False) is False
            parts += more if isinstance(more := part.get("allOf"), list) else ()
        return fields, required, plain and fields.keys() >= set(required)

    def hides(self, field: Any) -> bool:
        """Whether the field never travels in this direction."""
        return self._document.resolve(field).get(self._hidden) is True

    def _name(self, ref: str) -> str:
        if ref not in self._names:
            name = re.sub(r"[^\w.-]", "_", ref.removeprefix("#/components/schemas/"), flags=re.ASCII)
            self._names[ref] = name = f"{name}-{len(self._taken)}" if name in self._taken else name
            self._taken.add(name)
        return self._names[ref]


def _required(node: Node) -> list[str]:
    names = node.get("required")
    return [name for name in names if isinstance(name, str)] if isinstance(names, list) else []


def _nullable(schema: Schema) -> Schema:
    if schema.keys() & {"$ref", "allOf", "anyOf", "oneOf", "enum", "const"}:
        said = {"description": schema.pop("description")} if "description" in schema else {}
        return {"anyOf": [schema, {"type": "null"}], **said}
    if isinstance(schema.get("type"), str) and schema["type"] != "null":
        schema["type"] = [schema["type"], "null"]
    return schema
