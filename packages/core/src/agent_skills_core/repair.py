"""One schema-driven repair of arguments as models really send them, tried only after validation has failed."""

from collections.abc import Iterator
from typing import Any

from pydantic_core import from_json

from agent_skills_core.spec import Schema

MAX_DEPTH = 64


def repair(arguments: Any, schema: Schema) -> Any:
    """Decode JSON held in a string where no string fits, and drop a null that stands for "use the default"."""
    if arguments is None or (isinstance(arguments, str) and not arguments.strip()):
        return {}
    return _repair(arguments, list(branches(schema, schema)), schema, 0)


def branches(node: Any, root: Schema, depth: int = 0) -> Iterator[Schema]:
    """The plain schemas that `node` is a choice of, with local references followed."""
    if not isinstance(node, dict) or depth > MAX_DEPTH:
        if node is True:
            yield {}
    elif isinstance(ref := node.get("$ref"), str):
        target: Any = root
        for part in ref.split("/")[1:]:
            target = target.get(part.replace("~1", "/").replace("~0", "~")) if isinstance(target, dict) else None
        yield from branches(target, root, depth + 1)
    elif "type" not in node and (choices := node.get("anyOf") or node.get("oneOf") or node.get("allOf")):
        for choice in choices:
            yield from branches(choice, root, depth + 1)
    else:
        yield node


def _admits(schema: Schema, json_type: str, python_type: type) -> bool:
    if "enum" in schema or "const" in schema:
        return any(isinstance(value, python_type) for value in schema.get("enum", [schema.get("const")]))
    declared = schema.get("type", json_type)
    return json_type in declared if isinstance(declared, list) else bool(declared == json_type)


def _repair(value: Any, choices: list[Schema], root: Schema, depth: int) -> Any:
    if depth > MAX_DEPTH or not choices:
        return value
    if isinstance(value, str) and not any(_admits(choice, "string", str) for choice in choices):
        try:
            value = from_json(value, allow_inf_nan=False)
        except (ValueError, TypeError):
            return value
    if isinstance(value, dict):
        shapes = [choice for choice in choices if _admits(choice, "object", dict) and _tag_fits(value, choice)]
        return _repair_object(value, shapes, root, depth) if shapes else value
    if isinstance(value, list):
        arrays = [choice for choice in choices if _admits(choice, "array", list)]
        return [_repair(item, item_choices(arrays, at, root), root, depth + 1) for at, item in enumerate(value)]
    return value


def _tag_fits(value: dict[str, Any], shape: Schema) -> bool:
    tags = ((k, p["const"]) for k, p in shape.get("properties", {}).items() if isinstance(p, dict) and "const" in p)
    return all(value.get(key) in (None, tag) for key, tag in tags)


def item_choices(arrays: list[Schema], at: int, root: Schema) -> list[Schema]:
    """What the item at a position of one of these arrays may be."""
    items = (a["prefixItems"][at] if at < len(a.get("prefixItems", ())) else a.get("items", True) for a in arrays)
    return [choice for item in items for choice in branches(item, root)]


def _repair_object(value: dict[str, Any], shapes: list[Schema], root: Schema, depth: int) -> dict[str, Any]:
    repaired = {}
    for key, item in value.items():
        owners = [shape for shape in shapes if key in shape.get("properties", {})]
        nodes = [s["properties"][key] for s in owners] or [s.get("additionalProperties", True) for s in shapes]
        choices = [choice for node in nodes for choice in branches(node, root)]
        optional = any(key not in shape.get("required", ()) for shape in owners)
        if item is None and optional and not any(_admits(choice, "null", type(None)) for choice in choices):
            continue
        repaired[key] = _repair(item, choices, root, depth + 1)
    return repaired
