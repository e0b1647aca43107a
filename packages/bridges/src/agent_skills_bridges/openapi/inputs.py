"""An operation's parameters and body, as the fields of one input."""

import re
from collections.abc import Collection, Iterator
from functools import cache
from typing import Any, NamedTuple

from agent_skills_core import File
from agent_skills_core.spec import Schema
from pydantic import TypeAdapter

from agent_skills_bridges.openapi.document import Document, Node, SpecError
from agent_skills_bridges.openapi.schemas import Schemas

FORM, MULTIPART = "application/x-www-form-urlencoded", "multipart/form-data"
VARIABLE = re.compile(r"\{([^{}]+)\}")
_STYLES = {"path": "simple", "query": "form", "header": "simple", "cookie": "form"}
_OWN_HEADERS = {"accept", "content-type", "authorization", "host", "content-length", "transfer-encoding"}


class Slot(NamedTuple):
    """Where one argument goes: a parameter's place, a `field` of the body, or the whole `body`."""

    place: str
    name: str
    style: str = ""
    explode: bool = False


def is_json(media: str) -> bool:
    """Whether a media type is JSON, or built on it."""
    return bare(media).endswith(("/json", "+json"))


def bare(media: str) -> str:
    """A media type without its parameters."""
    return media.partition(";")[0].strip().lower()


def is_text(media: str) -> bool:
    """Whether a media type is for text."""
    return bare(media).startswith("text/") or bare(media).endswith(("/xml", "+xml", "yaml", "ndjson"))


@cache
def file_schema(sent: bool) -> Schema:
    """A file, in a request or in a reply."""
    return TypeAdapter(File).json_schema(mode="validation" if sent else "serialization")


class Inputs:
    """`supplied` holds the place and lower-case name of each credential, which a caller may not set."""

    def __init__(
        self, document: Document, schemas: Schemas, path: str, operation: Node, supplied: Collection[tuple[str, str]]
    ) -> None:
        self._document, self._schemas = document, schemas
        self._refs: set[str] = set()
        self._fields: dict[str, Schema] = {}
        self._required: list[str] = []
        self._together: dict[str, list[str]] = {}
        self.slots: dict[str, Slot] = {}
        for place, name, parameter in self._parameters(path, operation):
            if (place, name.lower()) not in supplied and (place != "header" or name.lower() not in _OWN_HEADERS):
                self._add_parameter(place, name, parameter)
        body = document.resolve(operation.get("requestBody"))
        content = document.resolve(body.get("content"))
        self.media = min(content, key=_rank, default="")
        entry = document.resolve(content.get(self.media))
        self.encoding = {name: document.resolve(how) for name, how in document.resolve(entry.get("encoding")).items()}
        self.needs_body = bool(content) and body.get("required") is True
        if content:
            self._add_body(entry.get("schema"))
        shape = {"type": "object", "properties": self._fields, "additionalProperties": False}
        rules = {"required": self._required, "dependentRequired": self._together}
        self.schema = schemas.rooted(shape | {key: rule for key, rule in rules.items() if rule}, self._refs)

    def _parameters(self, path: str, operation: Node) -> Iterator[tuple[str, str, Node]]:
        found: dict[tuple[str, str], Node] = {("path", name): {} for name in VARIABLE.findall(path)}
        for parameter in map(self._document.resolve, operation["parameters"]):
            place, name = parameter.get("in"), parameter.get("name")
            if place not in _STYLES or not isinstance(name, str):
                raise SpecError("a parameter needs a name, and `in` must be path, query, header or cookie")
            if place != "path" or (place, name) in found:
                found[place, name] = parameter
        return ((place, name, node) for place in _STYLES for (at, name), node in found.items() if at == place)

    def _add_parameter(self, place: str, name: str, parameter: Node) -> None:
        style, node = str(parameter.get("style", _STYLES[place])), parameter.get("schema", {"type": "string"})
        for media, entry in self._document.resolve(parameter.get("content")).items():
            style, node = "json" if is_json(media) else style, self._document.resolve(entry).get("schema")
        schema = self._schemas.convert(node, self._refs)
        if isinstance(said := parameter.get("description"), str) and said not in schema.get("description", ""):
            schema["description"] = f"{said} {schema.get('description', '')}".strip()
        slot = Slot(place, name, style, parameter.get("explode", style == "form") is True)
        self._add(slot, schema, place == "path" or parameter.get("required") is True)

    def _add_body(self, node: Any) -> None:
        if "*" in self.media and not self._is_binary(node):
            self.media = "text/plain" if self.media.startswith("text/") else "application/json"
        if not is_json(self.media) and bare(self.media) not in (FORM, MULTIPART):
            text = is_text(self.media) and not self._is_binary(node)
            schema = {"type": "string", "description": f"As {self.media}."} if text else file_schema(True)
            self._add(Slot("body", "body"), schema, self.needs_body)
            return
        fields, required, plain = self._schemas.members(node)
        shown = {name: field for name, field in fields.items() if not self._schemas.hides(field)}
        if not (plain and shown):
            schema = self._schemas.convert(node, self._refs)
            if bare(self.media) == MULTIPART and shown:
                parts = {name: self._field(field) for name, field in shown.items()}
                schema = {"properties": parts, "required": sorted(shown.keys() & required)}
            self._add(
                Slot("body", "body"), schema | ({} if is_json(self.media) else {"type": "object"}), self.needs_body
            )
            return
        keys = {
            name: self._add(Slot("field", name), self._field(field), self.needs_body and name in required)
            for name, field in shown.items()
        }
        if not self.needs_body and (needed := [key for name, key in keys.items() if name in required]):
            self._together = dict.fromkeys(keys.values(), needed)

    def _field(self, node: Any) -> Schema:
        if bare(self.media) == MULTIPART:
            if self._is_binary(node):
                return file_schema(True)
            if self._is_binary(self._document.resolve(node).get("items")):
                return {"type": "array", "items": file_schema(True)}
        return self._schemas.convert(node, self._refs)

    def _is_binary(self, node: Any) -> bool:
        shape = self._document.resolve(node)
        return shape.get("format") == "binary" or ("contentMediaType" in shape and "contentEncoding" not in shape)

    def _add(self, slot: Slot, schema: Schema, required: bool) -> str:
        key = slot.name
        while key in self.slots:
            key = f"{'body' if slot.place == 'field' else slot.place}_{key}"
        self.slots[key], self._fields[key] = slot, schema
        if required:
            self._required.append(key)
        return key


def _rank(media: str) -> tuple[bool, ...]:
    kind = bare(media)
    return "*" in kind, kind != "application/json", not is_json(kind), kind != MULTIPART, kind != FORM
