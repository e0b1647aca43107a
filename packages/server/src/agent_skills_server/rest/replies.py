"""Outcomes as HTTP replies."""

import math
from collections.abc import Iterable
from typing import Any

from agent_skills_core import ErrorKind, SkillError
from agent_skills_runtime import Outcome
from pydantic_core import to_json
from starlette.responses import Response
from starlette.types import Send

STATUS = {
    ErrorKind.INVALID_INPUT: 422,
    ErrorKind.NOT_FOUND: 404,
    ErrorKind.FORBIDDEN: 403,
    ErrorKind.APPROVAL_REQUIRED: 403,
    ErrorKind.CONFLICT: 409,
    ErrorKind.REJECTED: 422,
    ErrorKind.UPSTREAM_AUTH: 502,
    ErrorKind.RATE_LIMITED: 429,
    ErrorKind.UNAVAILABLE: 503,
    ErrorKind.TIMEOUT: 504,
    ErrorKind.CIRCUIT_OPEN: 503,
    ErrorKind.CRASHED: 502,
    ErrorKind.MISCONFIGURED: 500,
    ErrorKind.INVALID_OUTPUT: 500,
    ErrorKind.INTERNAL: 500,
}
Headers = Iterable[tuple[bytes, bytes]]
_JSON = (b"content-type", b"application/json")


def encode(value: Any) -> bytes:
    """JSON on one line."""
    return to_json(value, inf_nan_mode="null")


def json_response(value: Any) -> Response:
    """`value`, for an endpoint to return. No cache keeps it."""
    return Response(encode(value), media_type="application/json", headers={"cache-control": "no-store"})


async def send_json(send: Send, status: int, value: Any, headers: Headers = ()) -> None:
    """Answer with `value`."""
    body = encode(value)
    fields = [_JSON, (b"content-length", b"%d" % len(body)), *headers]
    await send({"type": "http.response.start", "status": status, "headers": fields})
    await send({"type": "http.response.body", "body": body})


async def send_outcome(send: Send, outcome: Outcome) -> None:
    """Answer with the envelope, under the status of its error's kind."""
    if (error := outcome.error) is None:
        return await send_json(send, 200, outcome.to_json())
    status, wait = STATUS[error.kind], error.retry_after
    # Clients repeat a request when they see the header, so only a call that did nothing gets one by default.
    if wait is None and status in (429, 503) and error.applied is False:
        wait = 1
    headers = [(b"retry-after", b"%d" % max(1, math.ceil(wait)))] if wait is not None and math.isfinite(wait) else []
    return await send_json(send, status, outcome.to_json(), headers)


async def send_refusal(send: Send, status: int, message: str, skill: str = "", headers: Headers = ()) -> None:
    """Answer a request that is wrong as HTTP, and so reached no skill."""
    await send_json(send, status, Outcome.failure(skill, refusal(status, message)).to_json(), headers)


def refusal(status: int, message: str) -> SkillError:
    """The error of such a request."""
    return SkillError(ErrorKind.NOT_FOUND if status == 404 else ErrorKind.INVALID_INPUT, message, applied=False)
