"""A reply as a result. It is read as it came, whatever the spec promised."""

import math
import mimetypes
from contextlib import suppress
from email.message import Message
from typing import TYPE_CHECKING, Any

from agent_skills_core import File
from agent_skills_core.call import Call
from agent_skills_core.file import file_to_json
from agent_skills_core.redaction import Redactor
from agent_skills_core.values import leaves
from pydantic_core import from_json

from agent_skills_bridges.openapi.inputs import bare, is_json, is_text

if TYPE_CHECKING:
    import httpx

_SHORTEST_KEY = 8  # A shorter one may occur in honest data.
_WITHHELD = ("set-cookie", "authorization", "date", "server", "connection", "keep-alive", "transfer-encoding")


def result_of(reply: "httpx.Response", call: Call, keys: list[str]) -> dict[str, Any]:
    """Blocks while it stores a large file. `keys` were in the URL, which links to the next page repeat."""
    mask = Redactor()
    for key in keys:
        if len(key) >= _SHORTEST_KEY:
            mask.learn(key)
    headers = {name: mask(value) for name, value in reply.headers.items() if name not in _WITHHELD}
    result = {"status": reply.status_code, "headers": headers, "body": None}
    if not reply.content:
        return result
    media = bare(headers.get("content-type", ""))
    if not media or is_json(media) or is_text(media):
        with suppress(ValueError, LookupError):
            text = mask(reply.content.decode(reply.charset_encoding or "utf-8").removeprefix("\ufeff"))
            text.encode()
            return result | {"body": _value(text) if is_json(media) or text.startswith(("{", "[")) else text}
    return result | {"file": file_to_json(_file(reply, media), call)}


def _value(text: str) -> Any:
    with suppress(ValueError):
        value = from_json(text, allow_inf_nan=False)
        if all(map(math.isfinite, leaves(value, float))):
            return value
    return text


def _file(reply: "httpx.Response", media: str) -> File:
    message = Message()
    message["content-disposition"] = reply.headers.get("content-disposition", "")
    with suppress(ValueError):
        if len((name := message.get_filename("")).encode()) < 200:
            return File(name, reply.content)
    return File(f"reply{mimetypes.guess_extension(media) or '.bin'}", reply.content)
