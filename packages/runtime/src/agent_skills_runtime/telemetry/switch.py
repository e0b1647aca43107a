"""Decides whether telemetry is on, without importing OpenTelemetry to find out."""

import asyncio
import logging
import os
import sys
from typing import TYPE_CHECKING, Any

from agent_skills_core.call import Handler

from agent_skills_runtime.config import ConfigError, TelemetryConfig
from agent_skills_runtime.route import Route

if TYPE_CHECKING:
    from agent_skills_runtime.telemetry.export import Export

_IDLE = ("Proxy", "_Proxy", "NoOp", "Relay")
_logger = logging.getLogger("agent_skills")


class Telemetry:
    """One runtime's telemetry: its own OTLP export, the host program's providers, or nothing."""

    def __init__(self, config: TelemetryConfig) -> None:
        self._config = config
        self._off = config.enabled is False or _variable("SDK_DISABLED") == "true"
        self._export: Export | None = None
        if self._off or not (signals := {signal for signal in ("traces", "metrics") if self._exports(signal)}):
            return
        try:
            from agent_skills_runtime.telemetry import export
        except ImportError:
            message = 'telemetry cannot be exported. Install "agent-skills-runtime[telemetry]".'
            if config.enabled or config.endpoint:
                raise ConfigError(message) from None
            _logger.warning(message)  # The variables may be meant for another program.
        else:
            self._export = export.Export(config, signals)

    def stage(self, next_handler: Handler, route: Route) -> Handler:
        """The outermost stage. The host's providers are looked for now, at a skill's first call."""
        if self._off:
            return next_handler
        own = self._export
        traces = (own and own.traces) or _hosts_provider("traces")
        metrics = (own and own.metrics) or _hosts_provider("metrics")
        if not (traces or metrics):
            return next_handler
        from agent_skills_runtime.telemetry.recorder import recorder

        return recorder(next_handler, route, self._config.labels, traces, metrics)

    async def aclose(self) -> None:
        """Send what is left."""
        if self._export:
            await asyncio.to_thread(self._export.close)

    def _exports(self, signal: str) -> bool:
        exporters = _variable(f"{signal}_EXPORTER")
        if exporters and "otlp" not in exporters:
            return False
        if self._config.endpoint:
            return True
        endpoint = _variable(f"EXPORTER_OTLP_{signal}_ENDPOINT") or _variable("EXPORTER_OTLP_ENDPOINT")
        if not (self._config.enabled or exporters or endpoint) or _hosts_provider(signal):
            return False
        if (_variable(f"EXPORTER_OTLP_{signal}_PROTOCOL") or _variable("EXPORTER_OTLP_PROTOCOL")) == "grpc":
            _logger.warning("%s are not exported over gRPC. Set OTEL_EXPORTER_OTLP_PROTOCOL to http/protobuf.", signal)
            return False
        return True


def _variable(name: str) -> str:
    return os.environ.get(f"OTEL_{name.upper()}", "").strip().lower()


def _hosts_provider(signal: str) -> Any:
    module, getter = {"traces": ("trace", "get_tracer_provider"), "metrics": ("metrics", "get_meter_provider")}[signal]
    get = getattr(sys.modules.get(f"opentelemetry.{module}"), getter, None)
    provider = get and get()
    return None if type(provider).__name__.startswith(_IDLE) else provider
