"""A skill's JSON Schemas, moved into an OpenAPI document."""

import re
from typing import Any

from agent_skills_core.spec import Schema

PREFIX = "#/components/schemas/"
_VALUES = frozenset({"const", "default", "enum", "example", "examples"})
_NAMED = frozenset({"properties", "patternProperties", "dependentSchemas", "$defs", "definitions"})
_COMPONENT_NAME = re.compile(r"[A-Za-z0-9._-]+")


def components(name: str, schema: Schema) -> dict[str, Schema]:
    """`schema` under `name`, and each of its `$defs` as a component too, which is where code generators look."""
    hoisted = {key for key in schema.get("$defs", ()) if _COMPONENT_NAME.fullmatch(key)}

    def point(ref: str) -> str:
        parts = ref.split("/")
        if parts[0] != "#":
            return ref
        if len(parts) > 2 and parts[1] == "$defs" and parts[2] in hoisted:
            return f"{PREFIX}{name}.{'/'.join(parts[2:])}"
        return f"{PREFIX}{name}{ref[1:]}"

    def member(key: str, value: Any) -> Any:
        if key == "$ref" and isinstance(value, str):
            return point(value)
        if key == "discriminator" and isinstance(value, dict) and "mapping" in value:
            return value | {"mapping": {tag: point(ref) for tag, ref in value["mapping"].items()}}
        if key in _NAMED and isinstance(value, dict):
            return {field: move(node) for field, node in value.items()}
        return value if key in _VALUES else move(value)

    def move(node: Any) -> Any:
        if isinstance(node, dict):
            return {key: member(key, value) for key, value in node.items()}
        return [move(child) for child in node] if isinstance(node, list) else node

    root = move({key: value for key, value in schema.items() if key != "$id"})
    found = {f"{name}.{key}": root["$defs"].pop(key) for key in sorted(hoisted)}
    if not root.get("$defs"):
        root.pop("$defs", None)
    return {name: root, **found}
