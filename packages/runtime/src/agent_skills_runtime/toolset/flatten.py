"""An input schema as one plain object. It may accept more than the original, which the call still checks."""

import json
from collections.abc import Callable, Iterator
from functools import reduce
from typing import Any
from urllib.parse import unquote

from agent_skills_core.spec import Schema

_MAPS = ("properties", "patternProperties", "dependentSchemas", "$defs")
_LISTS = ("anyOf", "oneOf", "allOf", "prefixItems")
_SINGLES = ("items", "additionalProperties", "propertyNames", "contains", "not", "if", "then", "else")
_NOISE = frozenset({"$defs", "definitions", "$schema", "$id", "$comment", "discriminator"})
_NOT_AT_ROOT = ("enum", "const", "not", "if", "then", "else")
_INLINED_NODES = 2000  # Shared definitions can grow exponentially when inlined.
_INLINED_DEPTH = 16


def map_children(node: Schema, change: Callable[[Any], Any]) -> Schema:
    """A copy of `node` with `change` applied to each schema directly in it."""
    copy = dict(node)
    for key, value in node.items():
        if key in _MAPS:
            copy[key] = {name: change(child) for name, child in value.items()}
        elif key in _LISTS:
            copy[key] = [change(child) for child in value]
        elif key in _SINGLES:
            copy[key] = change(value)
    return copy


def walk(node: Any) -> Iterator[Schema]:
    """`node` and every schema in it."""
    if isinstance(node, dict):
        yield node
        children: list[Any] = []
        map_children(node, children.append)
        for child in children:
            yield from walk(child)


def types(node: Schema) -> list[str]:
    """The types that `node` declares."""
    declared = node.get("type", [])
    return [declared] if isinstance(declared, str) else list(declared)


def noted(node: Schema, note: str) -> Schema:
    """`node` with a sentence added to its description."""
    return {**node, "description": f"{node.get('description', '')} {note}".strip()}


def flatten(schema: Schema) -> Schema:
    """References inlined, unless they recur or are too many, and no union at the root."""
    kept: list[str] = []
    budget = _INLINED_NODES

    def inline(node: Any, trail: tuple[str, ...]) -> Any:
        nonlocal budget
        if not isinstance(node, dict):
            return node
        budget -= 1
        own = {key: value for key, value in node.items() if key not in _NOISE and not key.startswith("x-")}
        own = map_children(own, lambda child: inline(child, trail))
        if ref := own.pop("$ref", None):
            if trail and (ref in trail or budget < 0 or len(trail) > _INLINED_DEPTH):
                if ref not in kept:
                    kept.append(ref)
                return {**own, "$ref": f"#/$defs/shape{kept.index(ref)}"}
            own = _merge(inline(_target(schema, ref), (*trail, ref)), own)
        if len(own.get("allOf", ())) == 1:
            own = _merge(own.pop("allOf")[0], own)
        if "array" in types(own):
            own.setdefault("items", {})
        return own

    root = _one_object(inline(schema, ()))
    for at, ref in enumerate(kept):  # The list grows as it is read.
        root.setdefault("$defs", {})[f"shape{at}"] = inline(_target(schema, ref), (ref,))
    return root


def without_references(node: Any) -> Any:
    """A flattened schema for a provider that takes little recursion: what recurs may be anything."""
    if not isinstance(node, dict):
        return node
    own = map_children({k: v for k, v in node.items() if k not in ("$ref", "$defs")}, without_references)
    return noted(own, "Nested as above.") if "$ref" in node else own


def _target(root: Schema, ref: str) -> Any:
    if ref != "#" and not ref.startswith("#/"):
        return {}
    target: Any = root
    for part in unquote(ref).split("/")[1:]:
        key = part.replace("~1", "/").replace("~0", "~")
        target = target[int(key)] if isinstance(target, list) else target.get(key, {})
    return target


def _merge(base: Any, over: Any) -> Schema:
    first, second = (part if isinstance(part, dict) else {} for part in (base, over))
    merged = first | second
    if "properties" in first and "properties" in second:
        ours, theirs = first["properties"], second["properties"]
        merged["properties"] = ours | theirs | {k: _merge(ours[k], theirs[k]) for k in ours if k in theirs}
    if "required" in first and "required" in second:
        merged["required"] = list(dict.fromkeys([*first["required"], *second["required"]]))
    return merged


def _one_object(node: Any) -> Schema:
    root = {k: v for k, v in node.items() if k not in _NOT_AT_ROOT} if isinstance(node, dict) else {}
    root = reduce(_merge, map(_one_object, root.pop("allOf", ())), root)
    for choices in [root.pop(key) for key in ("anyOf", "oneOf") if key in root]:
        root = _either(root, [_one_object(choice) for choice in choices])
    return {**root, "type": "object", "properties": root.get("properties", {})}


def _either(root: Schema, choices: list[Schema]) -> Schema:
    shared = root.get("properties", {})
    fields: dict[str, list[Any]] = {}
    for choice in choices:
        for name, field in choice["properties"].items():
            if name not in shared and field not in fields.setdefault(name, []):
                fields[name].append(field)
    needs = [choice.get("required", []) for choice in choices]
    flat: Schema = {
        "properties": {name: forms[0] if len(forms) == 1 else {"anyOf": forms} for name, forms in fields.items()},
        "required": [name for name in needs[0] if all(name in need for need in needs)],
    }
    if any(choice.get("additionalProperties") or "patternProperties" in choice for choice in choices):
        flat["additionalProperties"] = True
    merged = _merge(root, flat)
    if all(need == needs[0] for need in needs):
        return merged
    return noted(merged, f"Give the fields of one of: {' or '.join(json.dumps(need) for need in needs)}.")
