"""Remembers a read's result for each caller, for `cache_ttl` seconds."""

from collections import OrderedDict
from time import monotonic
from typing import Any

from agent_skills_core.call import Call, Handler
from agent_skills_core.filestore import REF_LIFETIME
from agent_skills_core.values import digest
from pydantic_core import from_json, to_json

from agent_skills_runtime.route import Route
from agent_skills_runtime.streaming import replay

MAX_ENTRIES = 1024
MAX_BYTES = 32 << 20


def cache(next_handler: Handler, route: Route) -> Handler:
    if not route.cache_ttl:
        return next_handler
    ttl = route.cache_ttl
    # Results are kept as text, so that a caller who edits one cannot change the next caller's.
    entries: OrderedDict[tuple[str, str], tuple[float, bytes, bool]] = OrderedDict()
    size = 0

    def remember(key: tuple[str, str], text: bytes, exact: bool) -> None:
        nonlocal size
        size += len(text) - len(entries.pop(key, (0, b""))[1])
        entries[key] = monotonic() + (min(ttl, REF_LIFETIME / 2) if b'"ref":' in text else ttl), text, exact
        while len(entries) > MAX_ENTRIES or size > MAX_BYTES:
            size -= len(entries.popitem(last=False)[1][1])

    async def handle(call: Call) -> Any:
        if call.mode != "run":
            return await next_handler(call)
        try:
            key = call.caller, digest(call.arguments)
        except (ValueError, RecursionError, OSError):  # Validation will name what is wrong with them.
            return await next_handler(call)
        expiry, text, exact = entries.get(key, (0.0, b"", False))
        if expiry > monotonic() and (exact or not call.typed):
            entries.move_to_end(key)
            return await replay(call, route, from_json(text))
        call.stored = True
        data = await next_handler(call)
        if len(text := to_json(data)) <= MAX_BYTES // 4:
            remember(key, text, call.typed and _rebuilds_model(call, text))
        return data

    return handle


def _rebuilds_model(call: Call, text: bytes) -> bool:
    """JSON masks secrets and drops excluded fields, and a typed caller must not get such a copy."""
    if call.result is None:
        return True
    model = call.result[1]
    try:
        return bool(model.model_validate_json(text, context=call, by_name=True, extra="ignore") == model)
    except Exception:  # Validators and comparisons are the skill's code.
        return False
