"""The runtime's own OTLP export, over HTTP. The SDK reads the standard `OTEL_` variables for all that is not given."""

import os
import threading
from collections.abc import Collection
from time import monotonic

from opentelemetry.exporter.otlp.proto.http.metric_exporter import OTLPMetricExporter
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.metrics import MeterProvider
from opentelemetry.sdk.metrics.export import PeriodicExportingMetricReader
from opentelemetry.sdk.resources import OTELResourceDetector, Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor

from agent_skills_runtime.config import TelemetryConfig

CLOSE_TIMEOUT = 3.0


class Export:
    """A provider for each of `signals`. Neither becomes the process's global one."""

    def __init__(self, config: TelemetryConfig, signals: Collection[str]) -> None:
        def url(signal: str) -> str | None:
            return config.endpoint and f"{config.endpoint.rstrip('/').removesuffix('/v1/traces')}/v1/{signal}"

        name = config.service_name or OTELResourceDetector().detect().attributes.get("service.name", "agent-skills")
        # Without an id of its own, each process of a server would overwrite the others' counters.
        resource = Resource.create({"service.name": name, "service.instance.id": os.urandom(16).hex()})
        self.traces: TracerProvider | None = None
        self.metrics: MeterProvider | None = None
        if "traces" in signals:
            self.traces = TracerProvider(resource=resource, shutdown_on_exit=False)
            self.traces.add_span_processor(BatchSpanProcessor(OTLPSpanExporter(url("traces"))))
        if "metrics" in signals:
            reader = PeriodicExportingMetricReader(OTLPMetricExporter(url("metrics")))
            self.metrics = MeterProvider([reader], resource, shutdown_on_exit=False)

    def close(self) -> None:
        """Flush and stop. A collector that is down holds this up for `CLOSE_TIMEOUT` at most."""
        providers = (self.traces, self.metrics)
        threads = [threading.Thread(target=provider.shutdown, daemon=True) for provider in providers if provider]
        deadline = monotonic() + CLOSE_TIMEOUT
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join(max(0, deadline - monotonic()))
