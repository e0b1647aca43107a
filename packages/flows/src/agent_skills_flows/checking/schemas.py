"""Small operations on JSON Schemas. But for `inlined`, each takes schemas that hold no `$ref`."""

from collections.abc import Callable, Iterable
from functools import reduce
from typing import Any

from agent_skills_core.repair import branches
from agent_skills_core.spec import Schema

from agent_skills_flows.language.conditions import kind_of

NULL: Schema = {"type": "null"}
_MAX_NODES, _MAX_DEPTH = 5000, 40
_ONE = ("items", "additionalProperties")
_MANY = ("anyOf", "oneOf", "allOf", "prefixItems")
_NAMED = ("properties", "patternProperties")
# Each of these only narrows a schema, and may hold a reference.
_DROPPED = {"$defs", "definitions", "$id", "$schema", "$anchor", "$dynamicRef", "discriminator", "not", "if", "then"}
_DROPPED |= {"else", "contains", "propertyNames", "dependentSchemas", "unevaluatedItems", "unevaluatedProperties"}
_DROPPED |= {"contentSchema"}


def _mapped(node: Schema, change: Callable[[Any], Any]) -> Schema:
    """`node` with each schema right inside it changed. A oneOf becomes an anyOf, as its choices may now overlap."""
    changed = dict(node)
    changed |= {key: change(node[key]) for key in _ONE if key in node}
    changed |= {key: [change(each) for each in node[key]] for key in _MANY if key in node}
    changed |= {key: {name: change(each) for name, each in node[key].items()} for key in _NAMED if key in node}
    if "oneOf" in changed:
        changed["anyOf"] = changed.pop("oneOf")
    return changed


def _both(one: Any, other: Any) -> Any:
    """One schema with the fields of both. Where their other rules differ, `other`'s stands."""
    if one is False or other is False:
        return False
    merged = one | other
    for key in one.keys() & other.keys():
        first, second = one[key], other[key]
        if key in _NAMED:
            merged[key] = {name: _both(first.get(name, {}), second.get(name, {})) for name in first | second}
        elif key == "required":
            merged[key] = list(dict.fromkeys([*first, *second]))
        elif key == "items":
            merged[key] = _both(first, second)
        elif key == "enum":
            merged[key] = [value for value in first if value in second]
        elif key == "type":
            ours, theirs = ({kind} if isinstance(kind, str) else set(kind) for kind in (first, second))
            shared = sorted(ours & theirs or (ours | theirs) & {"integer"} or theirs)
            merged[key] = shared if shared[1:] else shared[0]
    return merged


def inlined(root: Schema) -> Schema:
    """A schema whose parts stand alone. It allows all that `root` does, and anything where `root` recurses."""
    left = _MAX_NODES

    def walk(node: Any, trail: tuple[str, ...]) -> Any:
        nonlocal left
        left -= 1
        if node is False:
            return node
        if not isinstance(node, dict) or left < 0 or len(trail) > _MAX_DEPTH:
            return {}
        own = {key: value for key, value in node.items() if key not in _DROPPED and key != "$ref"}
        own = _mapped(own, lambda inner: walk(inner, (*trail, "")))
        own = reduce(_both, [*own.pop("allOf", ()), own])
        if own is False or not (ref := node.get("$ref")) or ref in trail or not ref.startswith("#/"):
            return own
        target: Any = root
        for key in ref.split("/")[1:]:
            target = target.get(key.replace("~1", "/").replace("~0", "~")) if isinstance(target, dict) else None
        return _both(walk(target, (*trail, ref)) or {}, own)

    result: Schema = walk(root, ())
    return result


def without(node: Any, keywords: frozenset[str]) -> Any:
    """`node` with none of these keywords, at any depth."""
    if not isinstance(node, dict):
        return node
    return _mapped({key: value for key, value in node.items() if key not in keywords}, lambda n: without(n, keywords))


def choices(schema: Any) -> list[Schema]:
    """The schemas of at most one type each that `schema` is a choice of."""
    found = []
    for choice in branches(schema, {}):
        kinds = choice.get("type")
        found += [choice | {"type": kind} for kind in kinds] if isinstance(kinds, list) else [choice]
    return found


def kinds(schema: Schema) -> set[str]:
    """The JSON types that it allows, with every number a `number`."""
    found: set[str] = set()
    for choice in choices(schema):
        if "const" in choice or "enum" in choice:
            found |= {kind_of(value) for value in choice.get("enum", [choice.get("const")])}
        elif "type" in choice:
            found.add(choice["type"].replace("integer", "number"))
        else:
            found |= {"null", "boolean", "number", "string", "array", "object"}
    return found


def of_kind(schema: Any, kind: str) -> list[Schema]:
    """The choices that allow this type."""
    return [choice for choice in choices(schema) if kind in kinds(choice)]


def union(schemas: Iterable[Any]) -> Schema:
    """Any of them. Of none, nothing is known."""
    found = list({repr(choice): choice for schema in schemas for choice in choices(schema)}.values())
    return {} if not found or {} in found else found[0] if len(found) == 1 else {"anyOf": found}


def not_null(schema: Schema) -> Schema:
    """What is left when null is ruled out."""
    return union(choice for choice in choices(schema) if kinds(choice) != {"null"})


def element(schema: Schema) -> Schema:
    """What a list of this schema holds."""
    return union(
        item for array in of_kind(schema, "array") for item in (*array.get("prefixItems", ()), array.get("items", {}))
    )


def record(**fields: Schema) -> Schema:
    """An object that has all these fields."""
    return {"type": "object", "properties": fields, "required": list(fields)}


def array(items: Schema) -> Schema:
    """A list of these."""
    return {"type": "array", "items": items}


def is_vague(schema: Any) -> bool:
    """Whether some part of it is not described."""
    for choice in choices(schema):
        kind = choice.get("type")
        if not choice.keys() & {"type", "const", "enum"} or (kind == "array" and is_vague(choice.get("items", {}))):
            return True
        if kind == "object" and any(map(is_vague, choice.get("properties", {"": {}}).values())):
            return True
    return False


def described(schema: Schema) -> str:
    """Its type in a few words: `list of string or null`."""
    words = []
    for choice in choices(schema):
        if choice.get("x-file"):
            words.append("file")
        elif choice.get("type") == "array" and choice.get("items"):
            inner = described(choice["items"])
            words.append(f"list of ({inner})" if " or " in inner else f"list of {inner}")
        else:
            words.append(
                choice.get("type") or (" or ".join(sorted(found)) if len(found := kinds(choice)) < 6 else "any")
            )
    return " or ".join(dict.fromkeys(words)).replace("array", "list") or "nothing"
