"""JSON Schemas as boolean formulas over shapes, in which equal parts are one object."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import Enum
from typing import Any
from urllib.parse import unquote

KINDS = ("string", "integer", "fraction", "boolean", "array", "object", "null")
LIMITS = (
    *("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf", "minLength", "maxLength"),
    *("pattern", "format", "minItems", "maxItems", "uniqueItems", "minProperties", "maxProperties", "x-file"),
)
UNMODELLED = ("contains", "unevaluatedItems", "unevaluatedProperties", "$dynamicRef", "dependencies")


class NoValue(Enum):
    """Why a search gave no value: there is none, or it could not tell."""

    EMPTY = 0
    UNKNOWN = 1


EMPTY, UNKNOWN = NoValue.EMPTY, NoValue.UNKNOWN


@dataclass(eq=False, repr=False)
class Node:
    """A `shape` with its rules, `all`, `any`, `one` or `not` of its parts, or something `opaque`."""

    op: str
    parts: tuple["Node", ...] = ()
    rules: dict[str, Any] = field(default_factory=dict)


Rules = dict[str, Any]


def kind_of(value: Any) -> str:
    """The member of KINDS that a JSON value belongs to."""
    if isinstance(value, float):
        return "integer" if value.is_integer() else "fraction"
    classes = ((bool, "boolean"), (int, "integer"), (str, "string"), (list, "array"), (dict, "object"))
    return next((kind for cls, kind in classes if isinstance(value, cls)), "null")


def resolve(root: Any, reference: str) -> Any:
    """What a pointer into the same document names, or None."""
    if reference != "#" and not reference.startswith("#/"):
        return None
    for step in unquote(reference).split("/")[1:]:
        try:
            root = root[int(step) if isinstance(root, list) else step.replace("~1", "/").replace("~0", "~")]
        except (LookupError, ValueError, TypeError):
            return None
    return root


class Formulas:
    """Makes nodes, each only once."""

    def __init__(self) -> None:
        self._made: dict[Any, Node] = {}
        self.anything = self.join("all", ())
        self.nothing = self.join("any", ())

    def join(self, op: str, parts: Iterable[Node]) -> Node:
        members = tuple(parts if op == "one" else dict.fromkeys(parts))
        if len(members) == 1 and op != "not":
            return members[0]
        return self._made.setdefault((op, members), Node(op, members))

    def negate(self, node: Node) -> Node:
        return node.parts[0] if node.op == "not" else self.join("not", [node])

    def shape(self, **rules: Any) -> Node:
        key = frozenset((k, frozenset(v.items()) if isinstance(v, dict) else v) for k, v in rules.items())
        return self._made.setdefault(key, Node("shape", rules=rules)) if rules else self.anything

    def among(self, values: Iterable[Any]) -> Node:
        """The node that holds exactly these values."""
        scalars, options = [], []
        for value in values:
            if isinstance(value, list):
                items, size = tuple(self.among([item]) for item in value), len(value)
                options.append(self.shape(kinds=("array",), prefixItems=items, minItems=size, maxItems=size))
            elif isinstance(value, dict):
                fields = {key: self.among([item]) for key, item in value.items()}
                rules = {"properties": fields, "required": tuple(value), "additionalProperties": self.nothing}
                options.append(self.shape(kinds=("object",), **rules))
            else:
                scalars.append((kind_of(value), value))
        if scalars:
            kinds = tuple(sorted({kind for kind, _ in scalars}))
            options.append(self.shape(kinds=kinds, values=dict.fromkeys(scalars)))
        return self.join("any", options)


class Document:
    """Reads one schema. With `closed`, an object that lists its fields holds no others."""

    def __init__(self, root: Any, formulas: Formulas, *, closed: bool = False) -> None:
        self.root, self._formulas = root, formulas
        self._read: dict[tuple[int, bool], tuple[Any, Node]] = {}
        self._open: dict[tuple[int, bool], Node | None] = {}
        self.node = self.read(root, closed)

    def read(self, schema: Any, closed: bool = False) -> Node:
        if isinstance(schema, bool):
            return self._formulas.anything if schema else self._formulas.nothing
        if not isinstance(schema, dict) or ("$id" in schema and schema is not self.root):
            return Node("opaque")
        key = (id(schema), closed)
        if key in self._open:
            knot = self._open[key] = self._open[key] or Node("all")
            return knot
        if key not in self._read:
            self._open[key] = None
            node = self._formulas.join("all", self._parts(schema, closed))
            if pending := self._open.pop(key):
                pending.parts = (node,)
            self._read[key] = (schema, node)  # Holding the schema keeps its id from being reused.
        return self._read[key][1]

    def _parts(self, schema: dict[str, Any], closed: bool) -> list[Node]:
        make = self._formulas
        # Fields that several parts declare between them cannot be closed part by part.
        sources = sum(k in schema for k in ("properties", "$ref", "anyOf", "oneOf", "if", "dependentSchemas"))
        closed = closed and sources + len(schema.get("allOf", ())) <= 1
        parts = [self._shape(schema, closed), *(self.read(part, closed) for part in schema.get("allOf", ()))]
        if "$ref" in schema:
            parts.append(self.read(resolve(self.root, schema["$ref"]), closed))
        if "const" in schema:
            parts.append(make.among([schema["const"]]))
        if "enum" in schema:
            parts.append(make.among(schema["enum"]))
        for op in ("any", "one"):
            if f"{op}Of" in schema:
                parts.append(make.join(op, [self.read(part, closed) for part in schema[f"{op}Of"]]))
        if "not" in schema:
            parts.append(make.negate(self.read(schema["not"])))
        if "if" in schema:
            test = self.read(schema["if"])
            parts.append(make.join("any", [make.negate(test), self.read(schema.get("then", True))]))
            parts.append(make.join("any", [test, self.read(schema.get("else", True))]))
        needs = [(key, {"required": names}) for key, names in schema.get("dependentRequired", {}).items()]
        for key, need in [*needs, *schema.get("dependentSchemas", {}).items()]:
            parts.append(
                make.join("any", [make.negate(make.shape(kinds=("object",), required=(key,))), self.read(need)])
            )
        if any(keyword in schema for keyword in UNMODELLED):
            parts.append(Node("opaque"))
        return [part for part in parts if part is not make.anything]

    def _shape(self, schema: dict[str, Any], closed: bool) -> Node:
        rules = {keyword: schema[keyword] for keyword in LIMITS if keyword in schema}
        if any(rules.get(keyword) is flag for keyword in LIMITS[2:4] for flag in (True, False)):
            return Node("opaque")  # An older draft's meaning.
        if "type" in schema:
            names = [schema["type"]] if isinstance(schema["type"], str) else schema["type"]
            rules["kinds"] = tuple(k for k in KINDS if k in names or (k in KINDS[1:3] and "number" in names))
        for keyword in ("items", "additionalProperties", "propertyNames"):
            if keyword in schema:
                rules[keyword] = self.read(schema[keyword], closed)
        for keyword in ("properties", "patternProperties"):
            if keyword in schema:
                rules[keyword] = {key: self.read(part, closed) for key, part in schema[keyword].items()}
        if "prefixItems" in schema:
            rules["prefixItems"] = tuple(self.read(part, closed) for part in schema["prefixItems"])
        if schema.get("required"):
            rules["required"] = tuple(schema["required"])
        if closed and "properties" in schema:
            rules.setdefault("additionalProperties", self._formulas.nothing)
            rules["properties"] = (
                dict.fromkeys(rules.get("required", ()), rules["additionalProperties"]) | rules["properties"]
            )
        return self._formulas.shape(**rules)
