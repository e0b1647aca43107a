"""A request's body, within the limits of size and nesting."""

import re
from collections.abc import AsyncIterator
from itertools import accumulate
from typing import Any

from pydantic_core import from_json
from starlette.types import Receive, Scope

DEPTH_LIMIT = 64
_TOO_DEEP = f"the JSON is nested deeper than {DEPTH_LIMIT} levels. Flatten it."
_STEPS = bytes.maketrans(b"[{]}", b"\x01\x01\xff\xff")
_OTHER = bytes(set(range(256)) - set(b'[{]}"'))
_STRING = re.compile(rb'"[^"]*"?')
_SLICE = 1 << 16
_PEELED = 8


class BodyError(Exception):
    """A request that cannot be read. `status` is the HTTP status to answer with."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status
        self.message = message


async def read_chunks(scope: Scope, receive: Receive, limit: int) -> AsyncIterator[bytes]:
    """The body as it arrives. Raises `BodyError` as soon as it is known to exceed `limit` bytes, or is cut off."""
    _check_declared(scope, limit)
    size, more = 0, True
    while more:
        message = await receive()
        if message["type"] != "http.request":
            raise BodyError(400, "the connection closed before the body was complete")
        chunk, more = message.get("body", b""), message.get("more_body", False)
        if (size := size + len(chunk)) > limit:
            raise too_large(limit)
        yield chunk


async def read_body(scope: Scope, receive: Receive, limit: int) -> bytes:
    """A whole JSON body of at most `limit` bytes. Raises `BodyError`."""
    body, checked = bytearray(), _SLICE // 2
    async for chunk in read_chunks(scope, receive, limit):
        body += chunk
        if len(body) >= 2 * checked:  # Doubling keeps the early checks linear in all.
            checked = len(body)
            if too_deep(bytes(body)):
                raise BodyError(400, _TOO_DEEP)
    return bytes(body)


def parse_json(data: bytes) -> Any:
    """The value in `data`. Raises `BodyError`."""
    if too_deep(data):
        raise BodyError(400, _TOO_DEEP)
    try:
        return from_json(data.removeprefix(b"\xef\xbb\xbf"), allow_inf_nan=False, cache_strings="keys")
    except ValueError as error:
        raise BodyError(400, f"the body is not valid JSON in UTF-8: {error}") from None


def too_deep(data: bytes) -> bool:
    """Whether this JSON, or this start of some, nests deeper than the limit. Nothing is parsed."""
    # `replace` finds a byte several times faster than `count` does, and can stop early.
    if len(data) - len(data.replace(b"[", b"", DEPTH_LIMIT + 1).replace(b"{", b"", DEPTH_LIMIT + 1)) <= DEPTH_LIMIT:
        return False
    if b"\\" in data:
        data = data.replace(b"\\\\", b"").replace(b'\\"', b"")
    marks = _STRING.sub(b"", data.translate(_STEPS, _OTHER).replace(b'""', b""))
    # Dropping the innermost pairs takes off one level at most, and soon leaves little of a shallow document.
    outer = marks
    for _ in range(_PEELED):
        outer = outer.replace(b"\x01\xff", b"")
    if outer.count(1) + _PEELED <= DEPTH_LIMIT:
        return False
    steps, depth = memoryview(marks).cast("b"), 0
    for start in range(0, len(steps), _SLICE):
        depths = list(accumulate(steps[start : start + _SLICE], initial=depth))
        if max(depths) > DEPTH_LIMIT:
            return True
        depth = depths[-1]
    return False


def _check_declared(scope: Scope, limit: int) -> None:
    for name, value in scope["headers"]:
        if name == b"content-length" and int(value) > limit:
            raise too_large(limit)


def too_large(limit: int) -> BodyError:
    """The error for a body of more than `limit` bytes."""
    return BodyError(413, f"the body is larger than the limit of {limit:,} bytes. Send less at a time.")
