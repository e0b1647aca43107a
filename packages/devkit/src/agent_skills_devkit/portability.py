"""Will model providers take this input schema as a tool's parameters?"""

from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter
from typing import Any

from agent_skills_core.repair import branches
from agent_skills_core.spec import Schema
from agent_skills_runtime.toolset.names import FIELD_NAME
from agent_skills_runtime.toolset.strict import obstacle

from agent_skills_devkit.findings import Finding

_UNIONS = ("anyOf", "oneOf", "allOf")


def portability(skill: str, schema: Schema) -> Iterator[Finding]:
    """Errors for what a provider refuses, and notes for what only its strict mode does."""
    roots = list(branches(schema, schema)) if "$ref" in schema else [schema]
    if len(roots) != 1 or any(key in roots[0] for key in _UNIONS) or roots[0].get("type") != "object":
        advice = "Use one model with optional fields, and check the rule in a validator."
        yield Finding("provider", skill, f"the input must be one object, with no union at its root. {advice}")
    for name in (name for root in roots for name in root.get("properties", ())):
        if not FIELD_NAME.fullmatch(name):
            yield Finding("provider", f"{skill}.{name}", "use at most 64 ASCII letters, digits, _, . and - in a name.")
    for where, node in nodes(skill, schema):
        if node.get("type") == "array" and not node.get("items") and not node.get("prefixItems"):
            yield Finding("provider", where, "a bare list is refused. Give its items a type, as in list[str].")
        elif reason := obstacle(node):
            yield Finding("strict", where, reason, "note")
    named = schema.get("$defs", {})
    uses = {f"#/$defs/{name}": [n["$ref"] for _, n in _walk("", each) if "$ref" in n] for name, each in named.items()}
    try:
        TopologicalSorter(uses).prepare()
    except CycleError:
        yield Finding("strict", skill, "a recursive model rules out some providers' strict mode.", "note")


def nodes(skill: str, schema: Schema) -> Iterator[tuple[str, Schema]]:
    """Each part of a schema once, with its place. A file's fields are not the author's, so they are left out."""
    yield from _walk(skill, schema)
    for name, definition in schema.get("$defs", {}).items():
        yield from _walk(f"{skill}.{name}", definition)


def _walk(where: str, node: Any) -> Iterator[tuple[str, Schema]]:
    if not isinstance(node, dict) or node.get("x-file"):
        return
    yield where, node
    for name, child in node.get("properties", {}).items():
        yield from _walk(f"{where}.{name}", child)
    values = [node.get("items"), node.get("additionalProperties"), *node.get("patternProperties", {}).values()]
    for child in [*values, *node.get("prefixItems", ())]:
        yield from _walk(f"{where}[]", child)
    for child in (child for key in _UNIONS for child in node.get(key, ())):
        yield from _walk(where, child)
