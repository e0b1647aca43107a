"""Trace context and finished spans as plain values, so that nothing here needs OpenTelemetry."""

import re
from collections.abc import Callable
from contextvars import ContextVar
from typing import Any

from agent_skills_core.call import Call

SpanRecord = dict[str, Any]
"""A finished span, with the fields of the worker protocol's `span` frame."""
SpanSink = Callable[[SpanRecord], None]

current_call: ContextVar[Call | None] = ContextVar("current_call", default=None)
"""The call that log records belong to. A host sets it only for a call that is part of a trace."""
span_sink: ContextVar[SpanSink | None] = ContextVar("span_sink", default=None)
"""Takes the running skill's own spans, when its trace is being recorded."""

ITEM_LIMIT = 128
_TEXT_LIMIT = 4000
_TRACEPARENT = re.compile(r"00-(?!0{32})([0-9a-f]{32})-(?!0{16})[0-9a-f]{16}-[0-9a-f]{2}")


def trace_id(traceparent: str | None) -> str | None:
    """The trace that a W3C `traceparent` names, if it is valid."""
    match = _TRACEPARENT.fullmatch(traceparent) if isinstance(traceparent, str) else None
    return match[1] if match else None


def log_fields(call: Call | None) -> dict[str, str]:
    """What ties a log record to its call."""
    if call is None:
        return {}
    trace = trace_id(call.traceparent)
    return {"call_id": call.id, "skill": call.skill, **({"trace_id": trace} if trace else {})}


def masked(span: SpanRecord, redact: Callable[[str], str]) -> SpanRecord:
    """`span` with secrets masked, and cut to size afterwards so that no half of one is left."""

    def text(value: object) -> str:
        return redact(str(value))[:_TEXT_LIMIT].encode(errors="replace").decode()

    def scalar(value: object) -> object:
        if isinstance(value, int | float) and abs(value) < 2**63 and text(value) == str(value):
            return value
        return text(value.decode(errors="replace") if isinstance(value, bytes) else value)

    def named(part: dict[str, Any]) -> dict[str, Any]:
        attributes = {
            text(key): [scalar(item) for item in v[:ITEM_LIMIT]] if isinstance(v, list | tuple) else scalar(v)
            for key, v in list(part.get("attributes", {}).items())[:ITEM_LIMIT]
        }
        return part | {"name": text(part["name"]), "attributes": attributes}

    return named(span) | {"events": [named(event) for event in span.get("events", [])[:ITEM_LIMIT]]}
