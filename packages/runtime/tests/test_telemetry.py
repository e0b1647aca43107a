import json
import logging
import os
import subprocess
import sys

import pytest
from agent_skills_core.redaction import Redactor
from agent_skills_core.span_relay import RelayProvider, context_of
from agent_skills_core.tracing import masked, span_sink
from agent_skills_runtime import Config, ConfigError
from agent_skills_runtime.telemetry.labels import OVERFLOW, SETS_PER_SKILL, LabelSets, bounded
from agent_skills_runtime.telemetry.logs import JsonFormatter

TRACE = "ab" * 16
PARENT = f"00-{TRACE}-{'cd' * 8}-01"
PROGRAM = """
import sys
from agent_skills_core import Effect, Input, Output, skill
from agent_skills_runtime import BlockingRuntime, Runtime

@skill(effect=Effect.READ)
async def work(_: Input) -> Output:
    "Work."
    return Output()
"""


def run(code, **env):
    clean = {key: value for key, value in os.environ.items() if not key.startswith("OTEL_")}
    done = subprocess.run([sys.executable, "-c", PROGRAM + code], env=clean | env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


@pytest.mark.parametrize("env", [{}, {"OTEL_TRACES_EXPORTER": "otlp", "OTEL_SDK_DISABLED": "TRUE"}])
def test_nothing_is_imported_when_off(env):
    code = """
with BlockingRuntime([work]) as runtime:
    runtime.call("work", {})
print([name for name in sys.modules if "opentelemetry" in name])
"""
    assert run(code, **env) == []


def test_the_hosts_provider_gets_the_call_under_its_current_span():
    code = """
import asyncio, json
from opentelemetry import trace
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
provider, seen = TracerProvider(), InMemorySpanExporter()
provider.add_span_processor(SimpleSpanProcessor(seen))
trace.set_tracer_provider(provider)
async def main():
    async with Runtime([work]) as runtime:
        with trace.get_tracer("host").start_as_current_span("outer"):
            await runtime.call("work", {}, labels={"team": "a", "skill.name": "forged"})
asyncio.run(main())
call, outer = seen.get_finished_spans()
print(json.dumps([call.parent.span_id == outer.context.span_id, dict(call.attributes)]))
"""
    nested, attributes = run(code)
    assert nested
    assert attributes.items() >= {"team": "a", "skill.name": "work", "skill.status": "success"}.items()


def test_labels_are_bounded():
    labels = bounded({f"k{n}": "x" * 999 for n in range(99)})
    assert (len(labels), len(labels["k0"])) == (16, 128)
    sets = LabelSets()
    admitted = [sets.admit({"user": str(n)}) for n in range(SETS_PER_SKILL + 50)]
    assert admitted.count(OVERFLOW) == 50
    assert sets.admit({"user": "0"}) == {"user": "0"}


async def test_a_relayed_span_keeps_its_shape_and_loses_its_secrets():
    spans, redact = [], Redactor()
    redact.learn("hunter22")
    tracer = RelayProvider().get_tracer("skill")
    assert not tracer.start_span("outside a call").is_recording()

    @tracer.start_as_current_span("inner", attributes={"list": ["hunter22", 1], "long": "x" * 3996 + "hunter22"})
    async def inner():
        raise ValueError("a payload")

    token = span_sink.set(spans.append)
    with tracer.start_as_current_span("outer", context_of(PARENT)) as outer, pytest.raises(ValueError):
        outer.update_name("get hunter22")
        await inner()
    span_sink.reset(token)
    child, parent = (masked(span, redact) for span in spans)
    assert (child["parent_id"], child["error"], parent["name"]) == (parent["span_id"], True, "get ***")
    assert child["attributes"]["list"] == ["***", 1]
    assert "hunt" not in str(child) and "payload" not in str(child)


@pytest.mark.parametrize(("given", "logged"), [(PARENT, TRACE), ("not\0one", None)])
async def test_json_logs_name_the_call_and_its_trace(scripted, caplog, given, logged):
    caplog.handler.setFormatter(JsonFormatter())
    work = await scripted(lambda: logging.getLogger("library").warning("two\nlines", extra={"n": float("nan")}))
    outcome = await work.run({}, traceparent=given)
    line = json.loads(caplog.text)
    assert (line["message"], line["call_id"], line.get("trace_id")) == ("two\nlines", outcome.call_id, logged)


@pytest.mark.parametrize(
    ("table", "advice"),
    [
        ({"endpont": "x"}, 'did you mean "endpoint"'),
        ({"endpoint": "localhost:4318"}, "write a URL"),
        ({"labels": {"a b": "c"}}, "letters, digits"),
        ({"labels": {"skill": "c"}}, "none of skill"),
    ],
)
def test_a_bad_table_says_what_to_write(table, advice):
    with pytest.raises(ConfigError, match=advice):
        Config.parse({"telemetry": table})
