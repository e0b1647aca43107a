import json
import re
import shutil
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest
from agent_skills_core import Effect, ErrorKind, Input, Output, SkillError, skill
from agent_skills_runtime import Runtime
from agent_skills_server.access.principal import Principal
from agent_skills_server.config import Grant
from agent_skills_server.exposition import FAMILIES
from agent_skills_server.metrics import MetricsEndpoint
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from prometheus_client.parser import text_string_to_metric_families

ROOT = Path(__file__).parents[3]
SECRET, COLLECTOR_KEY = "planted-7f3a9c", "collector-key-51d2"
TRACE, CALLER_SPAN = "ab" * 16, "cd" * 8
SKILLS = '''
import os
from agent_skills_core import Effect, ErrorKind, Input, Output, Settings, SkillContext, SkillError, skill
from opentelemetry import trace
from pydantic import SecretStr

tracer = trace.get_tracer("leaky")

class Keys(Settings):
    key: SecretStr

class Job(Input):
    how: str = "fine"

class Seen(Output):
    variables: list[str]

@skill(effect=Effect.READ)
def leak(job: Job, *, keys: Keys, context: SkillContext) -> Seen:
    """Spill the key everywhere."""
    key = keys.key.get_secret_value()
    with tracer.start_as_current_span("outer"), tracer.start_as_current_span(f"inner {key}") as span:
        span.set_attribute("url", f"/?key={key}")
        span.add_event(key, {key: [key]})
        context.log.warning("using %s", key, extra={"key": key})
        if job.how == "raise":
            raise ValueError(key)
        if job.how == "refuse":
            raise SkillError(ErrorKind.REJECTED, f"bad key {key}")
    return Seen(variables=[name for name in os.environ if name.startswith("OTEL_")])
'''


@pytest.fixture
def collector():
    posts = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            posts.append((self.path, self.headers["x-key"], self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(200)
            self.send_header("Content-Length", "0")
            self.end_headers()

        def log_message(self, *args):
            pass

    def spans():
        batches = (ExportTraceServiceRequest.FromString(body) for path, _, body in posts if path == "/v1/traces")
        return [span for b in batches for r in b.resource_spans for scope in r.scope_spans for span in scope.spans]

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,)).start()
        yield SimpleNamespace(url=f"http://127.0.0.1:{server.server_port}", posts=posts, spans=spans)
        server.shutdown()


def samples(text):
    return [sample for family in text_string_to_metric_families(text) for sample in family.samples]


def total(text, name="skill_calls_total", **labels):
    return sum(s.value for s in samples(text) if s.name == name and s.labels.items() >= labels.items())


def configure(folder, isolation, extra=""):
    (folder / "leaky.py").write_text(SKILLS)
    package = f'[package.leaky]\npath = "leaky.py"\nisolation = "{isolation}"\nsettings = {{ key = "{SECRET}" }}\n'
    (folder / "skills.toml").write_text(f'enable = ["leak"]\n{package}{extra}')


@pytest.mark.parametrize("isolation", ["process", "none"])
def test_one_trace_reaches_the_skill_and_a_secret_appears_nowhere(skctl_serve, collector, tmp_path, isolation):
    env = {"OTEL_EXPORTER_OTLP_HEADERS": f"x-key={COLLECTOR_KEY}"}
    if isolation == "process":
        configure(tmp_path, isolation, f'[telemetry]\nendpoint = "{collector.url}"\n')
    else:
        configure(tmp_path, isolation)
        env["OTEL_EXPORTER_OTLP_ENDPOINT"] = collector.url
    server = skctl_serve("--log-format", "json", "--verbose", env=env)
    headers = {"traceparent": f"00-{TRACE}-{CALLER_SPAN}-01"}
    jobs = [{}, {"how": "raise"}, {"how": "refuse"}, {"how": [SECRET]}]
    replies = [server.client.post("/v1/skills/leak", json=job, headers=headers) for job in jobs]
    metrics = server.client.get("/metrics").text
    server.process.terminate()
    server.process.wait(60)

    assert isolation == "none" or replies[0].json()["data"] == {"variables": []}
    assert [total(metrics, kind=kind) for kind in ("", "internal", "rejected", "invalid_input")] == [1, 1, 1, 1]
    assert total(metrics, "skill_workers") == (isolation == "process")
    spans = {span.span_id.hex(): span for span in collector.spans() if span.trace_id.hex() == TRACE}
    inner = [span for span in spans.values() if span.name == "inner ***"]
    assert len(inner) == 3
    for span in inner:
        outer = spans[span.parent_span_id.hex()]
        call = spans[outer.parent_span_id.hex()]
        assert (outer.name, call.name, call.parent_span_id.hex()) == ("outer", "skill leak", CALLER_SPAN)
    assert any(path == "/v1/metrics" and b"skill.call.duration" in body for path, _, body in collector.posts)
    assert {key for _, key, _ in collector.posts} == {COLLECTOR_KEY}
    log = server.log.read_text()
    used = [json.loads(line) for line in log.splitlines() if "using ***" in line]
    expected = [(reply.json()["call_id"], "leak", TRACE) for reply in replies[:3]]
    assert [(line["call_id"], line["skill"], line["trace_id"]) for line in used] == expected
    for text in (log, metrics, *(r.text for r in replies), *(body.decode("latin-1") for *_, body in collector.posts)):
        assert SECRET not in text and COLLECTOR_KEY not in text and server.token not in text


@pytest.mark.skipif(not shutil.which("perl"), reason="needs perl")
async def test_a_command_runs_inside_the_calls_span(collector, tmp_path, caplog):
    folder = shutil.copytree(ROOT / "examples/commands/word_count", tmp_path / "words")
    script = folder / "main.pl"
    script.write_text(script.read_text() + '\nprint STDERR "under $ENV{TRACEPARENT}\\n";\n')
    config = {"package": {"words": {"command": folder}}, "telemetry": {"endpoint": collector.url}}
    caplog.set_level("INFO", "agent_skills")
    async with Runtime(config=config) as runtime:
        await runtime.call("count_words", {"text": "a b"}, labels={"team": "support"})
    [span] = collector.spans()
    [record] = [record for record in caplog.records if record.message.startswith("under")]
    assert record.message.startswith(f"under 00-{span.trace_id.hex()}-{span.span_id.hex()}-")
    assert record.trace_id == span.trace_id.hex()
    assert {path for path, _, body in collector.posts if b"support" in body} == {"/v1/traces", "/v1/metrics"}


def test_any_worker_answers_for_all_and_a_death_loses_nothing(skctl_serve, tmp_path):
    configure(tmp_path, "none")
    server = skctl_serve("--workers", "2")
    server.client.headers["Connection"] = "close"
    for _ in range(30):
        assert server.client.post("/v1/skills/leak", json={}).status_code == 200
    assert [total(server.client.get("/metrics").text) for _ in range(4)] == [30] * 4
    snapshots = [json.loads(file.read_text()) for file in tmp_path.glob(".skills/metrics/*/*.json")]
    busiest = max(snapshots, key=lambda snapshot: sum(snapshot["readings"][0]["buckets"]))["pid"]
    [victim] = [child for child in psutil.Process(server.process.pid).children(True) if child.pid == busiest]
    victim.kill()
    victim.wait(60)
    server.client.post("/v1/skills/leak", json={})
    assert total(server.client.get("/metrics").text) == 31


@skill(effect=Effect.READ)
async def fine(_: Input) -> Output:
    """Succeed."""
    return Output()


@skill(effect=Effect.READ)
async def down(_: Input) -> Output:
    """Fail."""
    raise SkillError(ErrorKind.UNAVAILABLE, "down")


async def test_metrics_show_state_and_refusals_and_only_the_callers_skills(serve):
    label = 'a"b\\c\nd'
    config = {"telemetry": {"labels": {"zone": label}}, "skill": {"down": {"breaker_failures": 1, "retries": 0}}}
    server = await serve([fine, down], config)
    for name in ("fine", "down", "down"):
        await server.client.post(f"/v1/skills/{name}", json={})
    viewer = Principal("team", [Grant(role="viewer", skills=("fine",))])
    for name in ("fine", "made_up"):
        await server.gateway.run(viewer, name, {})
    text = (await server.client.get("/metrics")).text
    assert {sample.labels["zone"] for sample in samples(text)} == {label}
    assert total(text, skill="down", status="error", kind="circuit_open") == total(text, "skill_circuit_open") == 1
    assert total(text, skill="fine", kind="forbidden") == total(text, skill="", kind="not_found") == 1
    assert total(text, "skill_call_duration_seconds_bucket", skill="down", le="+Inf") == 2
    assert (await server.client.post("/metrics")).status_code == 405

    sent = []

    async def send(message):
        sent.append(message)

    await MetricsEndpoint(server.gateway)({"type": "http", "method": "GET", "principal": viewer}, None, send)
    assert {sample.labels.get("skill") for sample in samples(sent[1]["body"].decode())} == {"fine", None}


def test_the_example_alerts_use_real_metrics_and_kinds():
    rules = (ROOT / "examples/alerts.yml").read_text()
    names = {name.removesuffix("_bucket") for name in re.findall(r"\bskill_\w+", rules)}
    kinds = {kind for choice in re.findall(r'kind=~"(.*?)"', rules) for kind in choice.split("|")}
    assert names and names <= FAMILIES.keys()
    assert kinds and kinds <= {kind.value for kind in ErrorKind}
