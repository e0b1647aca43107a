"""JSON-RPC messages, as both transports read and write them."""

from typing import Any, Literal, NamedTuple

from mcp.shared.dispatcher import as_request_id
from mcp_types import PROTOCOL_VERSION_META_KEY, RequestId
from pydantic_core import to_json

NOT_A_MESSAGE = "send one JSON-RPC 2.0 message: an object with jsonrpc, method, an id if it is a request, and params"


class Reply(NamedTuple):
    """A response, and its error code if it has one."""

    body: bytes
    code: int | None = None


def success(request_id: RequestId, result: bytes) -> Reply:
    """The response that carries this JSON."""
    return Reply(b'{"jsonrpc":"2.0","id":%b,"result":%b}' % (to_json(request_id), result))


def failure(request_id: RequestId | None, code: int, message: str, data: Any = None) -> Reply:
    """An error response."""
    error = {"code": code, "message": message} | ({} if data is None else {"data": data})
    return Reply(to_json({"jsonrpc": "2.0", "id": request_id, "error": error}), code)


def kind_of(message: Any) -> Literal["request", "notification", "response"] | None:
    """What a parsed message is, if it is well formed."""
    if not isinstance(message, dict) or message.get("jsonrpc") != "2.0":
        return None
    if "method" not in message:
        return "response" if "result" in message or "error" in message else None
    if not isinstance(message["method"], str) or not isinstance(message.get("params"), dict | None):
        return None
    if "id" not in message:
        return "notification"
    return None if id_of(message) is None else "request"


def id_of(message: Any) -> RequestId | None:
    """The id to answer to, even if the rest is malformed."""
    return as_request_id(message.get("id")) if isinstance(message, dict) else None


def result_of(response: dict[str, Any]) -> dict[str, Any]:
    """A client's result, or nothing for an error."""
    result = response.get("result")
    return result if isinstance(result, dict) else {}


def has_envelope(message: dict[str, Any]) -> bool:
    """Whether a request names its own revision, as the stateless ones do."""
    meta = (message.get("params") or {}).get("_meta")
    return message["method"] != "initialize" and isinstance(meta, dict) and PROTOCOL_VERSION_META_KEY in meta
