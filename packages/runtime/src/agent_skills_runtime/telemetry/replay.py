"""Records a span that a skill has finished, under its own ids, so that its children still find it."""

from copy import copy
from types import SimpleNamespace
from typing import Annotated, Any, Literal

from agent_skills_core.span_relay import context_of
from agent_skills_core.tracing import SpanRecord
from opentelemetry.trace import SpanKind, StatusCode, Tracer
from pydantic import BaseModel, Field

_Time = Annotated[int, Field(ge=0, lt=2**63)]
_SpanId = Annotated[str, Field(pattern="^[0-9a-f]{16}$")]


class _Event(BaseModel):
    name: str
    time: _Time
    attributes: dict[str, Any] = {}


class _Span(BaseModel):
    trace_id: str = Field(pattern="^[0-9a-f]{32}$")
    span_id: _SpanId
    parent_id: _SpanId
    name: str
    kind: Literal["internal", "client", "server", "producer", "consumer"] = "internal"
    start: _Time
    end: _Time
    error: bool = False
    attributes: dict[str, Any] = {}
    events: list[_Event] = []


def replay(tracer: Tracer, record: SpanRecord) -> None:
    """A malformed record is dropped: it would spoil a whole batch, and must not fail the call."""
    try:
        done = _Span.model_validate(record)
    except ValueError:
        return
    # The API has no way to choose a span's id, but the SDK's tracer asks this attribute for it.
    pinned: Any = copy(tracer)
    pinned.id_generator = SimpleNamespace(
        generate_span_id=lambda: int(done.span_id, 16),
        generate_trace_id=lambda: int(done.trace_id, 16),
        is_trace_id_random=lambda: False,
    )
    parent = context_of(f"00-{done.trace_id}-{done.parent_id}-01")
    span = pinned.start_span(done.name, parent, SpanKind[done.kind.upper()], done.attributes, start_time=done.start)
    for event in done.events:
        span.add_event(event.name, event.attributes, event.time)
    if done.error:
        span.set_status(StatusCode.ERROR)
    span.end(done.end)
