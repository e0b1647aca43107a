"""Traces, metrics and logs. Only `export` and `recorder` import OpenTelemetry, and only when it is on."""
