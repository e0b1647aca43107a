"""Chooses a spec's operations, names them, and describes each as a skill."""

import logging
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from fnmatch import fnmatchcase
from hashlib import sha256
from typing import NamedTuple

from agent_skills_core import Effect
from agent_skills_core.manifest import ManifestError
from agent_skills_core.spec import Schema, SkillSpec
from agent_skills_runtime.toolset.names import LONGEST, tool_name

from agent_skills_bridges.openapi.document import Document, Node, SpecError
from agent_skills_bridges.openapi.inputs import VARIABLE, Inputs, file_schema, is_json
from agent_skills_bridges.openapi.kind import OpenApiConfig
from agent_skills_bridges.openapi.schemas import Schemas
from agent_skills_bridges.openapi.security import Scheme, schemes_of, settings_schema

_EFFECTS = {
    **dict.fromkeys(("GET", "HEAD", "OPTIONS"), Effect.READ),
    **dict.fromkeys(("PUT", "DELETE"), Effect.IDEMPOTENT),
    **dict.fromkeys(("POST", "PATCH"), Effect.WRITE),
}
_logger = logging.getLogger("agent_skills")


class Operation(NamedTuple):
    """A skill, and how to make its request. Any one entry of `security` is enough."""

    spec: SkillSpec
    method: str
    path: str
    inputs: Inputs
    security: list[list[Scheme]]
    accept: str


class _Entry(NamedTuple):
    method: str
    path: str
    node: Node

    @property
    def line(self) -> str:
        return f"{self.method} {self.path}"

    @property
    def tags(self) -> tuple[str, ...]:
        return tuple(map(str, tags)) if isinstance(tags := self.node.get("tags"), list) else ()

    def matches(self, name: str, patterns: Iterable[str]) -> bool:
        labels = [name, str(self.node.get("operationId", name)), self.line, *(f"tag:{tag}" for tag in self.tags)]
        return any(fnmatchcase(label.lower(), pattern.lower()) for pattern in patterns for label in labels)


def operations_of(document: Document, package: str, section: OpenApiConfig) -> tuple[dict[str, Operation], list[str]]:
    """The operations by skill name, and why any others are left out."""
    faults: list[str] = []
    entries, builder = _named(package, list(_entries(document, faults))), _Builder(document)
    for pattern in (*section.exclude, *section.effects):  # A slip here would offer what the host meant to hold back.
        if not any(entry.matches(name, [pattern]) for name, entry in entries.items()):
            raise ManifestError(f'"{pattern}" in exclude or effects matches no operation')
    operations = {}
    for name, entry in entries.items():
        if entry.matches(name, section.include) and not entry.matches(name, section.exclude):
            effects = (effect for pattern, effect in section.effects.items() if entry.matches(name, [pattern]))
            try:
                operations[name] = builder.build(name, entry, next(effects, _EFFECTS[entry.method]))
            except SpecError as error:
                faults.append(f"{entry.line} is left out: {error}.")
            except (TypeError, RecursionError):
                faults.append(f"{entry.line} is left out: it is not laid out as OpenAPI says.")
    if not operations:
        raise ManifestError(
            " ".join([f"{section.openapi} has no usable operation that the filters keep.", *faults[:3]])
        )
    for fault in faults:
        _logger.warning("package %s: %s", package, fault)
    return operations, faults


def _entries(document: Document, faults: list[str]) -> Iterator[_Entry]:
    paths = document.root.get("paths")
    for path, given in paths.items() if isinstance(paths, dict) else ():
        try:
            item = document.resolve(given)
        except SpecError as error:
            faults.append(f"{path} is left out: {error}.")
            continue
        for key, node in item.items():
            if key.upper() in _EFFECTS and isinstance(node, dict) and not path.startswith("x-"):
                yield _Entry(key.upper(), path, node | {"shared": item.get("parameters")})


def _named(package: str, entries: list[_Entry]) -> dict[str, _Entry]:
    """Named before any filter. Rivals for a name all get a suffix, so that it never passes to another operation."""
    words = (e.node.get("operationId") or e.method.lower() + VARIABLE.sub(r"by_\1", e.path) for e in entries)
    names = [tool_name(f"{package}_{word}").rstrip("_") for word in words]
    counts = Counter(names)
    return {
        name if counts[name] == 1 else f"{name[: LONGEST - 9]}_{sha256(entry.line.encode()).hexdigest()[:8]}": entry
        for name, entry in zip(names, entries, strict=True)
    }


class _Builder:
    def __init__(self, document: Document) -> None:
        self._document = document
        self._sent, self._received = Schemas(document, "readOnly"), Schemas(document, "writeOnly")
        self._schemes = schemes_of(document)
        self._settings = settings_schema(self._schemes)

    def build(self, name: str, entry: _Entry, effect: Effect) -> Operation:
        method, path, node = entry
        if not path.startswith("/"):
            raise SpecError("its path must start with /")
        choices = node.get("security", self._document.root.get("security")) or ()
        security = [[self._schemes[k] for k in keys] for keys in choices if keys and self._schemes.keys() >= {*keys}]
        supplied = {(scheme.place, scheme.name.lower()) for choice in security for scheme in choice}
        parameters = [*(node["shared"] or ()), *(node.get("parameters") or ())]
        inputs = Inputs(self._document, self._sent, path, node | {"parameters": parameters}, supplied)
        texts = [text.strip() for key in ("summary", "description") if isinstance(text := node.get(key), str)]
        output, accept = _output({}), "*/*"
        with suppress(SpecError):  # A call works without knowing the reply's shape.
            output, accept = self._reply(node)
        spec = SkillSpec(
            name=name,
            description="\n\n".join(dict.fromkeys(filter(None, texts))) or entry.line,
            effect=effect,
            tags=entry.tags,
            deprecated="The service has deprecated this operation." if node.get("deprecated") is True else None,
            metadata={"http": entry.line},
            input_schema=inputs.schema,
            output_schema=output,
            settings_schema=self._settings,
        )
        return Operation(spec, method, path, inputs, security, accept)

    def _reply(self, node: Node) -> tuple[Schema, str]:
        resolve, refs = self._document.resolve, set[str]()
        replies = resolve(node.get("responses"))
        good = [replies[status] for status in sorted(replies) if status.startswith("2")] or [replies.get("default")]
        offers = [(media, entry) for reply in good for media, entry in resolve(resolve(reply).get("content")).items()]
        for media, entry in offers:
            if is_json(media) or media == "*/*":
                declared = self._received.convert(resolve(entry).get("schema"), refs)
                body = {"anyOf": [declared, {"description": "Whatever else the service sent."}]}
                return self._received.rooted(_output(body), refs), media
        return _output({}), ", ".join(dict.fromkeys(media for media, _ in offers)) or "*/*"


def _output(body: Schema) -> Schema:
    fields = {
        "status": {"type": "integer", "description": "The HTTP status."},
        "headers": {"type": "object", "additionalProperties": {"type": "string"}, "description": "In lower case."},
        "body": {**body, "description": "The reply's JSON or text. Null if it is empty or binary."},
        "file": {**file_schema(False), "description": "The reply, if it is binary."},
    }
    return {"type": "object", "properties": fields, "required": ["status", "headers", "body"]}
