"""What the Lark and Slack skills promise alike, through the runtime and the command line."""

import asyncio
import json
import logging
import os
import sys
import time
from types import SimpleNamespace

import pytest
from agent_skill_lark import send_lark_message
from agent_skill_slack import send_slack_message
from agent_skills_runtime import Runtime

TOKEN = "f3a1c2d4-0b5e-4c6f-9a7b-secret-token"
SERVICES = {"lark": (send_lark_message, '{"code": 0}', 5), "slack": (send_slack_message, "ok", 1)}
TRACED_SKCTL = """
import logging, sys, skctl
from opentelemetry import trace
from opentelemetry.sdk.trace import TracerProvider, export
provider = TracerProvider()
provider.add_span_processor(export.SimpleSpanProcessor(export.ConsoleSpanExporter(out=sys.stderr)))
trace.set_tracer_provider(provider)
logging.basicConfig(level=logging.DEBUG)
sys.exit(skctl.main())
"""


@pytest.fixture(params=SERVICES)
async def hook(request):
    """A webhook that gives the queued replies, then succeeds. A reply of None hangs up."""
    skill, success, per_second = SERVICES[request.param]
    hook = SimpleNamespace(package=request.param, name=skill.name, per_second=per_second, replies=[], times=[])

    async def answer(reader, writer):
        head = (await reader.readuntil(b"\r\n\r\n")).lower()
        await reader.readexactly(int(head.partition(b"content-length:")[2].split()[0]))
        hook.times.append(time.monotonic())
        if reply := hook.replies.pop(0) if hook.replies else (200, success, ""):
            status, body, headers = reply
            head = f"HTTP/1.1 {status} X\r\n{headers}Connection: close\r\nContent-Length: {len(body)}"
            writer.write(f"{head}\r\n\r\n{body}".encode())
        writer.close()

    async with await asyncio.start_server(answer, "127.0.0.1", 0) as server:
        hook.url = f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}/hook/{TOKEN}"
        package = {"network": ["127.0.0.1"], "settings": {"webhook_url": hook.url}}
        async with Runtime([skill], config={"package": {hook.package: package}}) as runtime:
            hook.send = lambda **options: runtime.run(skill.name, {"text": "hello"}, **options)
            yield hook


async def test_the_token_is_in_no_result_or_log_after_a_429(hook, caplog):
    caplog.set_level(logging.DEBUG)
    hook.replies = [(429, f"Too many requests to /hook/{TOKEN}", "Retry-After: 120\r\n")]
    outcome = await hook.send()
    assert (outcome.error.kind, outcome.error.retry_after, outcome.error.applied) == ("rate_limited", 120, False)
    assert TOKEN not in json.dumps(outcome.to_json()) + caplog.text


async def test_the_token_is_in_no_output_or_trace_of_the_command_line(hook, tmp_path):
    hook.replies = [(429, hook.url, "Retry-After: 120\r\n")]
    (tmp_path / "skills.toml").write_text(f'[package.{hook.package}]\nnetwork = ["127.0.0.1"]')
    process = await asyncio.create_subprocess_exec(
        *(sys.executable, "-c", TRACED_SKCTL, "run", hook.name, "--text", "hello", "--json"),
        cwd=tmp_path,
        env={**os.environ, f"SKILL_{hook.package.upper()}_WEBHOOK_URL": hook.url},
        stdout=asyncio.subprocess.PIPE,
        stderr=asyncio.subprocess.STDOUT,
    )
    shown = (await process.communicate())[0].decode()
    assert process.returncode == 3, shown
    assert "trace_id" in shown
    assert TOKEN not in shown


async def test_a_throttled_message_is_sent_again(hook):
    hook.replies = [(429, "", "Retry-After: 0\r\n")]
    outcome = await hook.send()
    assert (outcome.data, outcome.attempts) == ({"sent": True}, 2)


@pytest.mark.parametrize("reply", [None, (500, "rollup_error", ""), (200, "<html>", ""), (302, "", "Location: /\r\n")])
async def test_a_message_that_may_have_been_posted_is_not_sent_again(hook, reply):
    hook.replies = [reply]
    error = (await hook.send()).error
    assert (error.kind, error.applied, len(hook.times)) == ("unavailable", None, 1)
    assert TOKEN not in error.message


async def test_a_burst_keeps_to_the_services_rate(hook):
    start = time.monotonic()
    outcomes = await asyncio.gather(*(hook.send() for _ in range(hook.per_second + 1)))
    assert [outcome.error for outcome in outcomes] == [None] * (hook.per_second + 1)
    assert hook.times[-1] - start >= 0.99


async def test_a_dry_run_sends_nothing(hook):
    assert (await hook.send(dry_run=True)).data["text"] == "hello"
    assert hook.times == []
