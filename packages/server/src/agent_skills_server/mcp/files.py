"""A result's files: small ones as content, large ones as links that only their caller can read."""

import asyncio
import base64
from typing import Any
from urllib.parse import quote

from agent_skills_core import File
from agent_skills_runtime.state.database import StoreError
from agent_skills_runtime.state.files import Files
from mcp.shared.exceptions import MCPError
from mcp_types import INTERNAL_ERROR, INVALID_PARAMS
from mcp_types.version import MODERN_PROTOCOL_VERSIONS, is_version_at_least

from agent_skills_server.mcp.exchange import Exchange
from agent_skills_server.mcp.tools import PRIVATE

READ_LIMIT = 50_000_000
_STORED = "skill-file://ref/"
_NOT_FOUND_BEFORE_2026 = -32002
# Models take these as pictures, and refuse a whole conversation that holds any other kind.
_IMAGES = frozenset({"image/png", "image/jpeg", "image/gif", "image/webp"})


def content_block(file: dict[str, Any], media_type: str, version: str) -> dict[str, Any] | None:
    """A file in its JSON form as content, if this revision has a way to show it."""
    if "ref" in file:
        link = {"uri": _STORED + file["ref"], "name": file["name"], "size": file["size"], "mimeType": media_type}
        return {"type": "resource_link", **link} if is_version_at_least(version, "2025-06-18") else None
    if media_type in _IMAGES:
        return {"type": "image", "data": file["base64"], "mimeType": media_type}
    if media_type.startswith("audio/") and is_version_at_least(version, "2025-03-26"):
        # Python calls WAV audio/x-wav, and clients look for audio/wav.
        return {"type": "audio", "data": file["base64"], "mimeType": media_type.replace("/x-wav", "/wav")}
    uri = f"skill-file://inline/{quote(file['name'], safe='')}"
    return {"type": "resource", "resource": _contents(uri, media_type, base64.b64decode(file["base64"]))}


async def read_link(store: Files, exchange: Exchange, uri: str) -> dict[str, Any]:
    """The result of `resources/read`. Raises `MCPError`."""
    ref = uri.removeprefix(_STORED)
    try:
        file = await store.fetch(ref, exchange.principal.name)
    except ValueError:
        code = INVALID_PARAMS if exchange.version in MODERN_PROTOCOL_VERSIONS else _NOT_FOUND_BEFORE_2026
        raise MCPError(code, "there is no such file, or its link has expired", {"uri": uri}) from None
    except StoreError as error:
        raise MCPError(INTERNAL_ERROR, "the server cannot use its database. Try again shortly.") from error
    if file.size > READ_LIMIT:
        advice = f'Pass {{"ref": "{ref}"}} to another tool, or download /v1/files/{ref} from `skctl serve`.'
        raise MCPError(INVALID_PARAMS, f"the file is over the {READ_LIMIT:,} bytes that one reply holds. {advice}")
    return {**PRIVATE, "contents": [await asyncio.to_thread(_read, uri, file)]}


def _read(uri: str, file: File) -> dict[str, str]:
    return _contents(uri, file.media_type, file.read_bytes())


def _contents(uri: str, media_type: str, data: bytes) -> dict[str, str]:
    if media_type.startswith("text/") or media_type == "application/json":
        try:
            return {"uri": uri, "mimeType": media_type, "text": data.decode()}
        except UnicodeDecodeError:
            pass
    return {"uri": uri, "mimeType": media_type, "blob": base64.b64encode(data).decode()}
