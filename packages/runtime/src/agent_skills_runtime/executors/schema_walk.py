"""Walks a valid JSON value beside its schema, to reach its defaults, files and secrets."""

from collections.abc import Callable, Container
from copy import deepcopy
from typing import Any

from agent_skills_core.file import FILE_MARK
from agent_skills_core.repair import branches
from agent_skills_core.spec import Schema

Place = tuple[str | int, ...]
Visit = Callable[[Any, list[Schema], Place], Any]


def rewrite(value: Any, schema: Schema, visit: Visit, skip: Container[int] = ()) -> Any:
    """A copy of `value`, outermost part first, with each part replaced by `visit(part, its schemas, its place)`.

    A part is left as it is if `skip` has the id of each of its schemas.
    """

    known: dict[int, list[Schema]] = {}  # The rows of a table share their schemas.

    def choices(node: Any) -> list[Schema]:
        if (found := known.get(id(node))) is None:
            found = known[id(node)] = list(branches(node, schema))
        return found

    def walk(part: Any, nodes: list[Any], place: Place) -> Any:
        for node in nodes:
            if id(node) not in skip:
                break
        else:
            return part
        shapes = [shape for node in nodes for shape in choices(node) if _may_hold(shape, part)]
        if not any(shapes):
            return part
        part = visit(part, shapes, place)
        if isinstance(part, dict):
            return {key: walk(child, [_member(s, key) for s in shapes], (*place, key)) for key, child in part.items()}
        if isinstance(part, list):
            return [walk(child, [_item(s, at) for s in shapes], (*place, at)) for at, child in enumerate(part)]
        return part

    return walk(value, [schema], ())


def nodes_without(schema: Schema, words: set[str]) -> set[int]:
    """The ids of the parts of `schema` that surely lead to none of `words`, as a key or a value."""
    found = set[int]()

    def lacks(node: Any) -> bool:
        if not isinstance(node, (dict, list)):
            return node not in words
        children = [*node, *node.values()] if isinstance(node, dict) else node
        clear = False not in [lacks(child) for child in children]
        if clear and isinstance(node, dict) and "$ref" in node:
            clear = all(id(target) in found for target in branches(node, schema))
        if clear:
            found.add(id(node))
        return clear

    lacks(schema)
    lacks(schema)  # Now the references to parts that come later are known.
    return found


def with_defaults(part: Any, shapes: list[Schema], root: Schema) -> Any:
    """`part` with the defaults of its absent fields. Where several shapes fit, nobody knows whose would apply."""
    if not isinstance(part, dict) or len(shapes) != 1:
        return part
    absent = {key: node for key, node in shapes[0].get("properties", {}).items() if key not in part}
    return part | {
        key: deepcopy(node["default"])
        for key, node in absent.items()
        if isinstance(node, dict) and "default" in node and (node["default"] is not None or _takes_null(node, root))
    }


def is_file(part: Any, shapes: list[Schema]) -> bool:
    """Whether `part` is a file in its JSON form."""
    return isinstance(part, dict) and any(
        shape.get(FILE_MARK) and (len(shapes) == 1 or part.keys() & {"base64", "text", "ref", "path"})
        for shape in shapes
    )


def is_secret(shapes: list[Schema]) -> bool:
    """Whether a value is marked as `SecretStr` marks one."""
    return any(shape.get("writeOnly") or shape.get("format") == "password" for shape in shapes)


def _takes_null(node: Schema, root: Schema) -> bool:
    return any("null" in shape.get("type", "null") for shape in branches(node, root))


def _may_hold(shape: Schema, part: Any) -> bool:
    if not isinstance(part, dict):
        return True
    tags = ((k, p["const"]) for k, p in shape.get("properties", {}).items() if isinstance(p, dict) and "const" in p)
    return "object" in shape.get("type", "object") and all(part.get(key, tag) == tag for key, tag in tags)


def _member(shape: Schema, key: str) -> Any:
    return shape.get("properties", {}).get(key, shape.get("additionalProperties"))


def _item(shape: Schema, at: int) -> Any:
    return shape["prefixItems"][at] if at < len(shape.get("prefixItems", ())) else shape.get("items")
