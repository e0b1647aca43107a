"""The hand-written `skill.json` of a command. Unlike a generated one, it may hold no key that is unknown."""

import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, Literal

from agent_skills_core.manifest import Manifest, ManifestError
from agent_skills_core.permissions import Permissions
from agent_skills_core.slips import unique_keys, with_cause
from agent_skills_core.spec import Example, Retry, Schema, SkillSpec
from agent_skills_core.suggest import did_you_mean
from agent_skills_core.validation import dotted, explain, list_faults
from pydantic import BaseModel, ConfigDict, Field, ValidationError
from pydantic_core import from_json

from agent_skills_runtime.executors.checked import item_schema
from agent_skills_runtime.executors.schema_check import SchemaCheck

SIZE_LIMIT = 1 << 20
Faults = Iterator[tuple[str, str]]

_SCHEMAS = ("input_schema", "output_schema", "settings_schema")
_COMBINING = {"$ref", "allOf", "anyOf", "oneOf", "if", "dependentSchemas", "unevaluatedProperties", "patternProperties"}
_NAMED = ("properties", "patternProperties", "dependentSchemas", "$defs", "definitions")
_NESTED = """items prefixItems additionalItems unevaluatedItems contains additionalProperties unevaluatedProperties
    propertyNames allOf anyOf oneOf not if then else contentSchema"""
_PLAIN = """type enum const default title description examples deprecated readOnly writeOnly format required pattern
    minimum maximum exclusiveMinimum exclusiveMaximum multipleOf minLength maxLength minItems maxItems uniqueItems
    minContains maxContains minProperties maxProperties dependentRequired dependencies contentEncoding contentMediaType
    discriminator $schema $id $ref $anchor $dynamicRef $dynamicAnchor $comment"""
_KEYWORDS = frozenset([*_NAMED, *_NESTED.split(), *_PLAIN.split()])


class Program(BaseModel):
    """What a command's manifest adds to the usual one."""

    model_config = ConfigDict(frozen=True, defer_build=True)

    version: str = Field(pattern=r"^\d+\.\d+\.\d+([-+.]?[0-9A-Za-z][0-9A-Za-z.+-]*)?$")
    command: tuple[str, ...] = Field(min_length=1)
    protocol: Literal["warm", "one-shot"]
    health_check: tuple[str, ...] | None = Field(default=None, min_length=1)


def read(path: Path) -> tuple[Manifest, Program]:
    """Load and check the file at `path`. Raises `ManifestError`."""
    try:
        if path.stat().st_size > SIZE_LIMIT:
            raise ManifestError("it is larger than 1 MB")
        return _parse(_decode(path.read_text("utf-8-sig")))
    except FileNotFoundError:
        raise ManifestError(f"{path} is missing. A command's folder needs one, to describe its skills.") from None
    except UnicodeDecodeError:
        raise ManifestError(f"{path}: it is not UTF-8 text. Save it as UTF-8.") from None
    except (ManifestError, ValueError) as error:
        raise ManifestError(f"{path}: {error}") from None


def _decode(text: str) -> Any:
    try:
        from_json(text, allow_inf_nan=False)  # It bounds the nesting, but lets a key repeat.
        return json.loads(text, object_pairs_hook=unique_keys)
    except ValueError as error:
        raise ManifestError(f"it is not valid JSON: {with_cause(error, text)}") from None


def _parse(document: Any) -> tuple[Manifest, Program]:
    if not isinstance(document, dict):
        raise ManifestError("it should hold one JSON object")
    if document.get("format", 1) == 1:  # A newer format is refused as such, whatever its keys.
        _refuse(_unknown_keys(document))
    manifest = Manifest.parse(document)
    if isinstance(document.get("command"), str):
        raise ManifestError('command: write a list, such as ["node", "main.js"], since no shell splits it')
    try:
        program = Program.model_validate(document)
    except ValidationError as error:
        raise ManifestError(explain(error)) from None
    if not manifest.skills:
        raise ManifestError("skills: it lists none")
    _refuse(fault for spec in manifest.skills for fault in _schema_faults(spec))
    skills = tuple(spec.model_copy(update={"input_schema": _closed(spec.input_schema)}) for spec in manifest.skills)
    _refuse(fault for spec in skills for fault in _promise_faults(spec, program))
    return manifest.model_copy(update={"skills": skills}), program


def _refuse(faults: Faults) -> None:
    if found := list(faults):
        raise ManifestError(list_faults(found))


def _strangers(table: Any, known: Iterable[str], *place: str | int) -> Faults:
    for key in table if isinstance(table, dict) else ():
        if key not in known:
            yield dotted([*place, key]), f"unknown key{did_you_mean(key, known)}"


def _entries(table: dict[str, Any], key: str) -> Iterator[tuple[int, dict[str, Any]]]:
    entries = table[key] if isinstance(table.get(key), list) else ()
    return ((at, entry) for at, entry in enumerate(entries) if isinstance(entry, dict))


def _unknown_keys(document: dict[str, Any]) -> Faults:
    yield from _strangers(document, ["$schema", *Manifest.model_fields, *Program.model_fields])
    yield from _strangers(document.get("permissions"), Permissions.model_fields, "permissions")
    for at, skill in _entries(document, "skills"):
        yield from _strangers(skill, SkillSpec.model_fields, "skills", at)
        yield from _strangers(skill.get("retry"), Retry.model_fields, "skills", at, "retry")
        for number, example in _entries(skill, "examples"):
            yield from _strangers(example, Example.model_fields, "skills", at, "examples", number)


def _schema_faults(spec: SkillSpec) -> Faults:
    for key in _SCHEMAS:
        if (schema := getattr(spec, key)) is None:
            continue
        try:
            SchemaCheck(schema)
        except ValueError as error:
            yield f"{spec.name}.{key}", str(error)
            continue
        if schema.get("type") != "object":
            yield f"{spec.name}.{key}", 'it needs "type": "object"'
        yield from _node_faults(schema, schema, spec.name, key)


def _node_faults(node: Any, root: Schema, *place: str | int) -> Faults:
    """JSON Schema ignores a keyword that it does not know, so a typo would silently switch a rule off."""
    for at, child in enumerate(node if isinstance(node, list) else ()):
        yield from _node_faults(child, root, *place, at)
    if not isinstance(node, dict):
        return
    yield from _strangers({key: None for key in node if not key.startswith("x-")}, _KEYWORDS, *place)
    if node.get("default") is not None and "$ref" not in str(node):
        dialect = {key: root[key] for key in ("$schema",) if key in root}
        if fault := SchemaCheck(dialect | node).fault(node["default"]):
            yield dotted([*place, "default"]), fault
    for key in _NESTED.split():
        yield from _node_faults(node.get(key), root, *place, key)
    for key in _NAMED:
        for name, child in node.get(key, {}).items():
            yield from _node_faults(child, root, *place, key, name)


def _promise_faults(spec: SkillSpec, program: Program) -> Faults:
    for key in ("stream", "preview"):
        if getattr(spec, key) and program.protocol == "one-shot":
            yield f"{spec.name}.{key}", 'a one-shot command cannot do this. Use "protocol": "warm".'
    if spec.stream and item_schema(spec.output_schema) is None:
        yield f"{spec.name}.output_schema", 'a stream needs a property "items" of type array'
    if spec.cache_ttl and spec.effect != "read":
        yield f"{spec.name}.cache_ttl", 'only a skill with "effect": "read" can be cached'
    if "properties" in spec.input_schema and spec.input_schema.get("additionalProperties") is False:
        known = spec.input_schema["properties"]
        yield from _strangers(dict.fromkeys(spec.input_schema.get("required", ())), known, spec.name, "required")
    for at, example in enumerate(spec.examples):
        if fault := SchemaCheck(spec.input_schema).fault(example.input):
            yield f"{spec.name}.examples[{at}].input", fault


def _closed(node: Any) -> Any:
    """As for a Python skill, an object that lists its fields refuses others, unless its author says otherwise."""
    if not isinstance(node, dict) or node.keys() & _COMBINING:
        return node
    if "properties" in node:
        fields = {name: _closed(child) for name, child in node["properties"].items()}
        return {**node, "properties": fields, "additionalProperties": node.get("additionalProperties", False)}
    return {**node, "items": _closed(node["items"])} if "items" in node else node
