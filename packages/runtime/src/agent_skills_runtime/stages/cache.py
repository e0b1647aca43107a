"""Remembers a read's result for each caller, for `cache_ttl` seconds."""

from collections import OrderedDict
from time import monotonic
from typing import Any, NamedTuple

from agent_skills_core.call import Call, Handler
from agent_skills_core.filestore import REF_LIFETIME
from agent_skills_core.values import digest
from pydantic_core import from_json, to_json

from agent_skills_runtime.route import Route
from agent_skills_runtime.streaming import replay

MAX_ENTRIES = 1024
MAX_BYTES = 32 << 20


class Kept(NamedTuple):
    """A result, as text so that a caller who edits one cannot change the next caller's."""

    expiry: float
    text: bytes
    exact: bool
    skill: str


class Memory:
    """Results by caller and digest. The least recently used go first."""

    def __init__(self) -> None:
        self._entries: OrderedDict[tuple[str, str], Kept] = OrderedDict()
        self._size = 0

    def keep(self, key: tuple[str, str], call: Call, data: Any, ttl: float) -> None:
        """Remember the call's result for `ttl` seconds, unless it is too large."""
        if len(text := to_json(data)) > MAX_BYTES // 4:
            return
        earlier = self._entries.pop(key, None)
        self._size += len(text) - (len(earlier.text) if earlier else 0)
        expiry = monotonic() + (min(ttl, REF_LIFETIME / 2) if b'"ref":' in text else ttl)
        exact = call.typed and _rebuilds_model(call, text)
        self._entries[key] = Kept(expiry, text, exact, call.answered_by or call.skill)
        while len(self._entries) > MAX_ENTRIES or self._size > MAX_BYTES:
            self._size -= len(self._entries.popitem(last=False)[1].text)

    def find(self, key: tuple[str, str], call: Call) -> Kept | None:
        """What is remembered and will do for this call."""
        kept = self._entries.get(key)
        if kept is None or kept.expiry <= monotonic() or (call.typed and not kept.exact):
            return None
        self._entries.move_to_end(key)
        return kept


def cache(next_handler: Handler, route: Route) -> Handler:
    if not route.cache_ttl:
        return next_handler
    ttl, memory = route.cache_ttl, Memory()

    async def handle(call: Call) -> Any:
        if call.mode != "run":
            return await next_handler(call)
        try:
            key = call.caller, digest(call.arguments)
        except (ValueError, RecursionError, OSError):  # Validation will name what is wrong with them.
            return await next_handler(call)
        if kept := memory.find(key, call):
            return await replay(call, route, from_json(kept.text))
        call.stored = True
        data = await next_handler(call)
        memory.keep(key, call, data, ttl)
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
