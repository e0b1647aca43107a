"""An OpenTelemetry provider that hands a skill's own spans to `span_sink`. It needs only `opentelemetry-api`.

That package is optional, so import this module only where it is known to be installed.
"""

import os
from collections.abc import Callable, Mapping
from functools import wraps
from inspect import iscoroutinefunction
from time import time_ns
from typing import Any

from opentelemetry import context as contexts
from opentelemetry import trace
from opentelemetry.context import Context
from opentelemetry.trace import SpanContext, SpanKind, Status, StatusCode
from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

from agent_skills_core.tracing import ITEM_LIMIT, SpanRecord, SpanSink, span_sink

Attributes = Mapping[str, Any] | None


def install() -> None:
    """Become the process's provider, unless it has one. The relay has no state, so every runtime can share it."""
    if isinstance(trace.get_tracer_provider(), trace.ProxyTracerProvider):
        trace.set_tracer_provider(RelayProvider())


def context_of(traceparent: str) -> Context:
    """The current context, under the span that `traceparent` names."""
    return TraceContextTextMapPropagator().extract({"traceparent": traceparent}, contexts.get_current())


def join(traceparent: str) -> None:
    """Make the rest of this task part of a trace."""
    install()
    contexts.attach(context_of(traceparent))


class RelayProvider(trace.TracerProvider):
    """Outside a recorded call, its spans do nothing."""

    def get_tracer(self, *args: Any, **kwargs: Any) -> trace.Tracer:
        return _Tracer()


class _Tracer(trace.Tracer):
    def start_span(
        self,
        name: str,
        context: Context | None = None,
        kind: SpanKind = SpanKind.INTERNAL,
        attributes: Attributes = None,
        links: Any = None,
        start_time: int | None = None,
        *args: Any,
        **kwargs: Any,
    ) -> trace.Span:
        parent, sink = trace.get_current_span(context).get_span_context(), span_sink.get()
        if not parent.is_valid:  # A span that asks for a trace of its own still belongs to the call.
            parent = trace.get_current_span().get_span_context()
        if sink is None or not parent.is_valid:
            return trace.NonRecordingSpan(parent)
        own = SpanContext(parent.trace_id, int.from_bytes(os.urandom(8)), False, parent.trace_flags)
        record = {
            "trace_id": f"{own.trace_id:032x}",
            "span_id": f"{own.span_id:016x}",
            "parent_id": f"{parent.span_id:016x}",
            "name": name,
            "kind": kind.name.lower(),
            "start": int(start_time or time_ns()),
            "attributes": dict(attributes or {}),
            "events": [],
        }
        return _Span(own, record, sink)

    def start_as_current_span(self, *args: Any, **kwargs: Any) -> Any:
        return _Current(self, args, kwargs)


class _Current:
    """A span for a `with` block, or for each call of a decorated function, which may be async."""

    def __init__(self, tracer: _Tracer, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        self._parts = tracer, args, kwargs

    def __enter__(self) -> trace.Span:
        tracer, args, kwargs = self._parts
        flags = {key: kwargs.get(key, True) for key in ("end_on_exit", "record_exception", "set_status_on_exception")}
        self._use = trace.use_span(tracer.start_span(*args, **kwargs), **flags)
        return self._use.__enter__()

    def __exit__(self, *exc_info: Any) -> bool | None:
        return self._use.__exit__(*exc_info)

    def __call__(self, function: Callable[..., Any]) -> Callable[..., Any]:
        def plain(*args: Any, **kwargs: Any) -> Any:
            with _Current(*self._parts):
                return function(*args, **kwargs)

        async def awaited(*args: Any, **kwargs: Any) -> Any:
            with _Current(*self._parts):
                return await function(*args, **kwargs)

        return wraps(function)(awaited if iscoroutinefunction(function) else plain)


class _Span(trace.Span):
    """Keeps no exception's text and no status description, since either may quote a payload."""

    def __init__(self, context: SpanContext, record: SpanRecord, sink: SpanSink) -> None:
        self._context = context
        self._record = record
        self._sink = sink

    def get_span_context(self) -> SpanContext:
        return self._context

    def is_recording(self) -> bool:
        return "end" not in self._record

    def set_attributes(self, attributes: Mapping[str, Any]) -> None:
        self._record["attributes"].update(attributes)

    def set_attribute(self, key: str, value: Any) -> None:
        self._record["attributes"][key] = value

    def add_event(self, name: str, attributes: Attributes = None, timestamp: int | None = None) -> None:
        if len(events := self._record["events"]) < ITEM_LIMIT:
            events.append({"name": name, "attributes": dict(attributes or {}), "time": int(timestamp or time_ns())})

    def add_link(self, context: SpanContext, attributes: Attributes = None) -> None:
        """Links are not relayed."""

    def update_name(self, name: str) -> None:
        self._record["name"] = name

    def set_status(self, status: Status | StatusCode, description: str | None = None) -> None:
        self._record["error"] = (status.status_code if isinstance(status, Status) else status) is StatusCode.ERROR

    def record_exception(
        self,
        exception: BaseException,
        attributes: Attributes = None,
        timestamp: int | None = None,
        escaped: bool = False,
    ) -> None:
        self.add_event("exception", {"exception.type": type(exception).__name__, **(attributes or {})}, timestamp)

    def end(self, end_time: int | None = None) -> None:
        if self.is_recording():
            self._record["end"] = int(end_time or time_ns())
            self._sink(self._record)
