"""Writes arguments into a request, in the styles that the spec names."""

import json
import secrets
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple
from urllib.parse import quote

from agent_skills_core import ErrorKind, File, SkillError

from agent_skills_bridges.openapi.catalog import Operation
from agent_skills_bridges.openapi.inputs import FORM, MULTIPART, VARIABLE, Inputs, Slot, bare, is_json

_DELIMITERS = {"spaceDelimited": "%20", "pipeDelimited": "%7C"}


class Request(NamedTuple):
    """`target` is the path and query, encoded."""

    target: str
    headers: dict[str, str]
    content: bytes | None


def build(operation: Operation, arguments: Mapping[str, Any], credentials: list[tuple[Slot, str]]) -> Request:
    """Blocks while it reads files. Of two values for one header, the later wins."""
    inputs = operation.inputs
    given = [(inputs.slots[key], value) for key, value in arguments.items()]
    path, _, fixed = operation.path.partition("#")[0].partition("?")
    variables: dict[str, str] = {}
    headers, query, cookies = {"accept": operation.accept}, [fixed] if fixed else [], list[str]()
    reserved = {_escape(slot.name) for slot, _ in credentials if slot.place == "query"}
    for slot, value in given:
        if slot.place == "path":
            variables[slot.name] = _path_part(slot, value)
        elif slot.place == "query":  # The keys of an exploded object are the caller's choice.
            query += [pair for pair in _pairs(slot, value) if pair.partition("=")[0] not in reserved]
    for slot, value in [*given, *credentials]:
        if slot.place == "header" and value is not None:
            headers[slot.name.lower()] = ",".join(_items(slot, value, str))
        elif slot.place == "cookie":
            cookies += [f"{slot.name}={value}"] if slot.style == "verbatim" else _pairs(slot, value)
    query += [pair for slot, value in credentials if slot.place == "query" for pair in _pairs(slot, value)]
    if cookies:
        headers["cookie"] = "; ".join(filter(None, [headers.get("cookie"), *cookies]))
    fields = {slot.name: value for slot, value in given if slot.place == "field"}
    bodies = [value for slot, value in given if slot.place == "body"] or [fields] * bool(fields or inputs.needs_body)
    content = None
    if bodies:
        headers["content-type"], content = _body(inputs, bodies[0])
    target = "/".join(_segment(template, variables) for template in path.split("/"))
    asked = VARIABLE.sub(lambda match: variables[match[1]], "&".join(query))
    return Request(f"{target}?{asked}" if asked else target, headers, content)


def _segment(template: str, variables: Mapping[str, str]) -> str:
    segment = VARIABLE.sub(lambda match: variables[match[1]], template)
    if segment != template and segment in ("", ".", ".."):
        message = f'invalid input: {template} is a part of the path, so it cannot be empty, "." or ".."'
        raise SkillError(ErrorKind.INVALID_INPUT, message, applied=False)
    return segment


def _escape(text: str) -> str:
    return quote(text, safe="")


def _json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def _text(value: Any) -> str:
    return value if isinstance(value, str) else "" if value is None else _json(value)


def _items(slot: Slot, value: Any, escape: Any = _escape) -> list[str]:
    if slot.style == "json":
        return [escape(json.dumps(value, separators=(",", ":")))]
    if isinstance(value, dict):
        pairs = [(escape(key), escape(_text(item))) for key, item in value.items()]
        return ["=".join(pair) for pair in pairs] if slot.explode else [part for pair in pairs for part in pair]
    return [escape(_text(item)) for item in (value if isinstance(value, list) else [value])]


def _path_part(slot: Slot, value: Any) -> str:
    if slot.style == "matrix":
        return "".join(f";{pair.removesuffix('=')}" for pair in _pairs(slot, value))
    if slot.style == "label":
        return "." + ("." if slot.explode else ",").join(_items(slot, value))
    return ",".join(_items(slot, value))


def _pairs(slot: Slot, value: Any) -> list[str]:
    if value is None:
        return []
    if slot.style == "deepObject":
        return list(_deep(slot.name, value))
    items, name = _items(slot, value), _escape(slot.name)
    if not slot.explode or slot.style == "json":
        return [f"{name}={_DELIMITERS.get(slot.style, ',').join(items)}"]
    return items if isinstance(value, dict) else [f"{name}={item}" for item in items]


def _deep(name: str, value: Any) -> Iterator[str]:
    if isinstance(value, (dict, list)):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _deep(f"{name}[{key}]", item)
    else:
        yield f"{_escape(name)}={_escape(_text(value))}"


def _body(inputs: Inputs, value: Any) -> tuple[str, bytes]:
    media = inputs.media
    if isinstance(value, File):
        return value.media_type if "*" in media else media, value.read_bytes()
    if bare(media) == FORM:
        slots = {name: _form_slot(name, item, inputs.encoding.get(name, {})) for name, item in value.items()}
        return media, "&".join(pair for name, item in value.items() for pair in _pairs(slots[name], item)).encode()
    if bare(media) == MULTIPART:
        boundary = secrets.token_hex(16)
        parts = [b"--%b\r\n%b\r\n" % (boundary.encode(), part) for part in _parts(inputs, value)]
        return f"{MULTIPART}; boundary={boundary}", b"".join([*parts, f"--{boundary}--\r\n".encode()])
    return media, (_json(value) if is_json(media) else value).encode()


def _form_slot(name: str, value: Any, how: Mapping[str, Any]) -> Slot:
    styled = "style" in how or "explode" in how
    if not styled and (isinstance(value, dict) or is_json(str(how.get("contentType")))):
        return Slot("field", name, "json")
    style = how.get("style", "form")
    return Slot("field", name, style, how.get("explode", style == "form") is True)


def _parts(inputs: Inputs, fields: Mapping[str, Any]) -> Iterator[bytes]:
    for name, value in fields.items():
        declared = str(inputs.encoding.get(name, {}).get("contentType", ""))
        declared = declared if declared.isprintable() and not set(declared) & set("*,") else ""
        whole = not isinstance(value, list) or (is_json(declared) and not any(isinstance(v, File) for v in value))
        for item in [value] if whole else value:
            head = f'Content-Disposition: form-data; name="{_quoted(name)}"'
            if isinstance(item, File):
                head += f'; filename="{_quoted(item.name)}"'
                media, content = declared or item.media_type, item.read_bytes()
            elif item is None:
                continue
            else:
                media = declared or ("application/json" if isinstance(item, (dict, list)) else "")
                content = (_json(item) if is_json(media) else _text(item)).encode()
            head += f"\r\nContent-Type: {media}" if media else ""
            yield f"{head}\r\n\r\n".encode() + content


def _quoted(name: str) -> str:
    return "".join(_escape(letter) if letter in '"\\' or letter < " " else letter for letter in name)
