"""The stage that gives each call a span and a measurement. Neither holds arguments, results or an error's text."""

from collections.abc import Mapping
from time import monotonic
from typing import Any

from agent_skills_core import SkillError, span_relay
from agent_skills_core.call import Call, Handler
from agent_skills_core.hosting import HostedPackage
from agent_skills_core.tracing import SpanRecord, masked, span_sink, trace_id
from opentelemetry import context, trace
from opentelemetry.metrics import MeterProvider, NoOpMeterProvider

from agent_skills_runtime.route import Route
from agent_skills_runtime.stats import BOUNDS
from agent_skills_runtime.telemetry.labels import LabelSets, bounded
from agent_skills_runtime.telemetry.replay import replay

_SCOPE = "agent_skills"


def recorder(
    next_handler: Handler,
    route: Route,
    labels: Mapping[str, str],
    traces: trace.TracerProvider | None,
    metrics: MeterProvider | None,
) -> Handler:
    """Wrap `next_handler` for whichever providers there are."""
    tracer = (traces or trace.NoOpTracerProvider()).get_tracer(_SCOPE)
    meter = (metrics or NoOpMeterProvider()).get_meter(_SCOPE)
    calls = meter.create_counter("skill.calls", "{call}", "Calls that have ended.")
    durations = meter.create_histogram(
        "skill.call.duration", "s", "Time per call.", explicit_bucket_boundaries_advisory=BOUNDS
    )
    info, executor, label_sets = route.info, route.package.executor, LabelSets()
    fixed = {**labels, "skill.name": info.name, "skill.version": info.version, "skill.package": info.package}
    redact = executor.kernel.injector.redact if isinstance(executor, HostedPackage) else None
    if traces and redact:
        span_relay.install()

    def sink(record: SpanRecord) -> None:
        replay(tracer, masked(record, redact) if redact else record)  # A worker's spans come masked.

    async def handle(call: Call) -> Any:
        given = bounded(call.labels) if call.labels else {}
        parent = span_relay.context_of(call.traceparent or "") if trace_id(call.traceparent) else None
        about: dict[str, Any] = {
            "skill.call_id": call.id,
            "skill.caller": call.caller,
            "skill.dry_run": call.mode == "preview",
        }
        span = tracer.start_span(f"skill {info.name}", parent, attributes={**given, **fixed, **about})
        if (ids := span.get_span_context()).is_valid:
            call.traceparent = f"00-{ids.trace_id:032x}-{ids.span_id:016x}-{ids.trace_flags:02x}"
        attached = context.attach(trace.set_span_in_context(span))
        sunk = span_sink.set(sink if span.is_recording() else None)
        start, ending = monotonic(), {"skill.status": "cancelled"}
        try:
            data = await next_handler(call)
            ending = {"skill.status": "success"}
            return data
        except SkillError as error:
            ending = {"skill.status": "error", "error.type": error.kind.value}
            span.set_status(trace.StatusCode.ERROR, error.kind.value)
            raise
        finally:
            series = {**(given and label_sets.admit(given)), **fixed, **ending}
            calls.add(1, series)
            durations.record(monotonic() - start, series)
            span_sink.reset(sunk)
            context.detach(attached)
            span.set_attributes({**ending, "skill.attempts": call.attempts, "skill.cached": call.cached})
            span.end()

    return handle
