"""What a JSON Schema allows at one place in a value."""

import json
from collections.abc import Callable, Iterable
from functools import cached_property
from typing import Any

from agent_skills_core.file import FILE_MARK
from agent_skills_core.repair import MAX_DEPTH, branches
from agent_skills_core.spec import Schema

_JSON_TYPES = {str: "string", bool: "boolean", int: "integer", float: "number", list: "array", dict: "object"}
_NAMED_DEPTH = 3


class Shape:
    """The alternatives at one place, with references followed."""

    def __init__(self, root: Schema, nodes: Iterable[Any] | None = None) -> None:
        self._root = root
        self._nodes = [root] if nodes is None else list(nodes)
        self._choices = [choice for node in self._nodes for choice in branches(node, root)]
        # A result may have a million places, but only a few shapes.
        self._children: dict[str | int, Shape] = {}

    @cached_property
    def types(self) -> set[str]:
        """JSON's type names, `file`, and `any` where the schema does not say."""
        return {name for choice in self._choices for name in _types(choice)}

    @property
    def fields(self) -> list[str]:
        """The names of an object's declared fields."""
        return list(dict.fromkeys(name for choice in self._having("object") for name in choice.get("properties", ())))

    def requires(self, name: str) -> bool:
        """Whether an object must have this field."""
        return all(name in choice.get("required", ()) for choice in self._having("object"))

    def field(self, name: str) -> "Shape":
        """The shape of an object's field."""
        if name in self._children:
            return self._children[name]
        objects = self._having("object", "any")
        declared = [choice["properties"][name] for choice in objects if name in choice.get("properties", ())]
        others = (n for c in objects for n in (*c.get("patternProperties", {}).values(), c.get("additionalProperties")))
        return self._children.setdefault(name, Shape(self._root, declared or others))

    def item(self, at: int = 0) -> "Shape":
        """The shape of a list's item."""
        at = min(at, self._positions)
        if at in self._children:
            return self._children[at]
        lists = self._having("array")
        items = (c["prefixItems"][at] if at < len(c.get("prefixItems", ())) else c.get("items", True) for c in lists)
        return self._children.setdefault(at, Shape(self._root, items))

    def admits(self, value: Any) -> bool:
        """Whether `value` is of a type that fits here."""
        name = _json_type(value)
        also = {"integer": "number", "string": "file", "object": "file"}.get(name, name)
        return bool(self.types & {name, also, "any"})

    def keyword(self, name: str, absent: Any = None) -> Any:
        """A keyword such as `description`, from the place itself or else from what it refers to."""
        return next((n[name] for n in (*self._nodes, *self._choices) if isinstance(n, dict) and name in n), absent)

    def label(self, depth: int = 0) -> str:
        """The type in a few words, such as `list of string`."""
        names: list[str] = []
        for choice in self._choices:
            if (values := _values(choice)) is not None:
                names += [v if isinstance(v, str) else json.dumps(v) for v in values]
            elif "array" in _types(choice) and "prefixItems" not in choice and depth < _NAMED_DEPTH:
                names.append(f"list of {Shape(self._root, [choice]).item().label(depth + 1)}")
            else:
                names += ["list" if name == "array" else name for name in _types(choice)]
        names = list(dict.fromkeys(names))
        return f"({' | '.join(names)})" if depth and len(names) > 1 else " | ".join(names) or "any"

    def note(self) -> str:
        """The description and the default, for help."""
        own = self.keyword("description", "")
        # A file's stock description is of its JSON form, and here it is a path.
        stock = any(choice.get(FILE_MARK) and own.startswith("A file: ") for choice in self._choices)
        default = self.keyword("default")
        tail = "" if default in (None, "", [], {}) else f" Default: {json.dumps(default, ensure_ascii=False)}."
        return f"{'' if stock else own}{tail}".strip()

    def rewrite(self, value: Any, change: Callable[[Any, "Shape"], Any], depth: int = 0) -> Any:
        """A copy of `value` in which `change` has seen every place, from the top down."""
        changed = change(value, self)
        if changed is not value or depth > 2 * MAX_DEPTH:
            return changed
        if isinstance(value, dict):
            fitting = [choice for choice in self._choices if _tag_fits(value, choice)]
            shape = self if len(fitting) == len(self._choices) else Shape(self._root, fitting)
            return {key: shape.field(key).rewrite(child, change, depth + 1) for key, child in value.items()}
        if isinstance(value, list):
            return [self.item(at).rewrite(child, change, depth + 1) for at, child in enumerate(value)]
        return value

    @cached_property
    def _positions(self) -> int:
        return max((len(choice.get("prefixItems", ())) for choice in self._choices), default=0)

    def _having(self, *types: str) -> list[Schema]:
        return [choice for choice in self._choices if any(name in types for name in _types(choice))]


def _json_type(value: Any) -> str:
    return _JSON_TYPES.get(type(value), "null")


def _values(choice: Schema) -> list[Any] | None:
    return [choice["const"]] if "const" in choice else choice.get("enum")


def _types(choice: Schema) -> list[str]:
    if choice.get(FILE_MARK):
        return ["file"]
    if (values := _values(choice)) is not None:
        return [_json_type(value) for value in values]
    declared = choice.get("type", "object" if "properties" in choice else "any")
    return declared if isinstance(declared, list) else [declared]


def _tag_fits(value: dict[str, Any], choice: Schema) -> bool:
    tags = ((k, p["const"]) for k, p in choice.get("properties", {}).items() if isinstance(p, dict) and "const" in p)
    return all(value.get(key, tag) == tag for key, tag in tags)
