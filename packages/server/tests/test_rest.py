import asyncio
import hashlib
import json
import os
import subprocess
import sys
from collections.abc import AsyncIterator
from types import SimpleNamespace
from typing import Annotated, Literal

import pytest
from agent_skills_core import Effect, ErrorKind, File, Input, Output, SkillContext, SkillError, skill
from agent_skills_server.rest import events
from agent_skills_server.rest.replies import STATUS
from pydantic import Field

EVENTS = {"Accept": "text/event-stream"}


class Text(Input):
    text: str = ""


class Said(Output):
    text: str


class Packed(Input):
    file: File


class Copied(Output):
    file: File


class Leaf(Input):
    kind: Literal["leaf"]
    default: int = Field(ge=0, le=9)


class Branch(Input):
    kind: Literal["branch"]
    child: "Annotated[Leaf | Branch, Field(discriminator='kind')] | None" = None


class Echoed(Output):
    tree: Branch


@skill(effect=Effect.READ)
async def echo(tree: Branch) -> Echoed:
    """Return the tree."""
    return Echoed(tree=tree)


@skill(effect=Effect.WRITE)
async def fail(given: Text) -> Said:
    """Fail with the kind in the text."""
    raise SkillError(given.text, "no", 2.5 if given.text == "rate_limited" else None)


@skill(effect=Effect.READ)
async def copy(given: Packed) -> Copied:
    """Return the file."""
    return Copied(file=given.file)


@pytest.fixture
def world():
    seen = SimpleNamespace(sent=[], entered=asyncio.Event(), go=asyncio.Event(), stopped=asyncio.Event())

    async def wait(given):
        seen.entered.set()
        try:
            await seen.go.wait()
            seen.sent.append(given.text)
        finally:
            seen.stopped.set()
        return Said(text=given.text)

    @skill(effect=Effect.WRITE)
    async def post(given: Text) -> Said:
        """Record the text."""
        seen.sent.append(given.text)
        return Said(text=given.text)

    @skill(effect=Effect.READ)
    async def slow_read(given: Text) -> Said:
        """Wait."""
        return await wait(given)

    @skill(effect=Effect.WRITE)
    async def slow_write(given: Text) -> Said:
        """Wait, then record."""
        return await wait(given)

    @skill(effect=Effect.READ)
    async def spell(given: Text, *, context: SkillContext) -> AsyncIterator[Said]:
        """Yield each character."""
        for at, letter in enumerate(given.text):
            context.progress(at, len(given.text))
            if letter == "!":
                raise SkillError(ErrorKind.REJECTED, "too loud")
            yield await wait(given) if letter == "." else Said(text=letter)

    seen.skills = [post, slow_read, slow_write, spell, echo, fail, copy]
    return seen


def parsed(reply):
    blocks = [block.split("\n") for block in reply.text.split("\n\n") if block.startswith("event: ")]
    return [(name.removeprefix("event: "), json.loads(data.removeprefix("data: "))) for name, data in blocks]


async def begin(server, path, headers="", body="{}", length=None):
    _, writer = await asyncio.open_connection("127.0.0.1", int(server.url.rpartition(":")[2]))
    head = f"POST {path} HTTP/1.1\r\nHost: 127.0.0.1\r\nAuthorization: Bearer {server.token}\r\n{headers}"
    writer.write(f"{head}Content-Length: {length or len(body)}\r\n\r\n{body}".encode())
    return writer


async def test_skills_are_listed_described_and_called(serve, world):
    client = (await serve(world.skills)).client
    assert "post" in [entry["name"] for entry in (await client.get("/v1/skills")).json()]
    assert (await client.get("/v1/skills/post")).json()["effect"] == "write"
    outcome = (await client.post("/v1/skills/post", json={"text": "é"})).json()
    assert (outcome["status"], outcome["data"]) == ("success", {"text": "é"})
    assert (await client.post("/v1/skills/post")).json()["data"] == {"text": ""}
    for path in ("/healthz", "/readyz"):
        assert (await client.get(path, headers={"Authorization": ""})).status_code == 200


async def test_each_kind_has_its_status_and_only_a_safe_repeat_is_invited(serve, world):
    client = (await serve(world.skills, {"skill": {"fail": {"breaker_failures": 0}}})).client
    for kind in ErrorKind:
        reply = await client.post("/v1/skills/fail", json={"text": kind})
        assert (reply.status_code, reply.json()["error"]["kind"]) == (STATUS[kind], kind)
        assert reply.headers.get("retry-after") == ("3" if kind == "rate_limited" else None)


async def test_a_bad_request_gets_the_envelope_and_runs_nothing(serve, world):
    client = (await serve(world.skills, {"skill": {"post": {"max_body": "1KB"}}})).client
    for request, body, status, cause in [
        ("POST /v1/skills/post", "{", 400, "not valid JSON"),
        ("POST /v1/skills/post", "[" * 65 + "]" * 65, 400, "deeper than 64"),
        ("POST /v1/skills/post", " " * 1025, 413, "1,024"),
        ("POST /v1/skills/echo", " " * (11 << 20), 413, "10,485,760"),
        ("POST /v1/skills/post", '{"txt": 1}', 422, "txt"),
        ("POST /v1/skills/post?dryrun=true", "", 400, 'did you mean "dry_run"'),
        ("POST /v1/skills/post?dry_run", "", 400, "true or false"),
        ("POST /v1/skills/post?dry_run=1&dry_run=0", "", 400, "twice"),
        ("POST /v1/skills/post?timeout=nan", "", 400, "positive"),
        ("POST /v1/skills/post?timeout=soon", "", 400, "positive"),
        ("POST /v1/skills/pots", "", 404, "post"),
        ("GET /v1/skills/pots", "", 404, "post"),
        ("PUT /v1/skills/post", "", 405, "not allowed"),
        ("GET /v2", "", 404, "openapi"),
        ("POST /v1/files?name=..", "x", 400, "name the file"),
        ("POST /v1/files?name=a%0Ab", "x", 400, "name the file"),
        ("GET /v1/files/1-a", "", 404, "unknown"),
    ]:
        reply = await client.request(*request.split(), content=body)
        assert (reply.status_code, cause in reply.json()["error"]["message"]) == (status, True), reply.text
    assert world.sent == []


async def test_a_key_a_dry_run_a_timeout_and_a_trace_reach_the_call(serve, world):
    traces = []

    def note(handler):
        return lambda call: traces.append(call.traceparent) or handler(call)

    client = (await serve(world.skills, middleware=[note])).client
    parent = f"00-{'a' * 32}-{'b' * 16}-01"
    assert (await client.post("/v1/skills/post?dry_run=True", headers={"traceparent": parent})).status_code == 200
    assert (world.sent, traces) == ([], [parent])
    replies = [
        await client.post("/v1/skills/post", json={"text": text}, headers={"Idempotency-Key": key})
        for text, key in [("a", "k"), ("a", '"k"'), ("b", "k")]
    ]
    assert ([r.status_code for r in replies], replies[1].json()["cached"], world.sent) == ([200, 200, 409], True, ["a"])
    assert (await client.post("/v1/skills/slow_read?timeout=0.05")).status_code == 504


async def test_an_approval_is_for_one_run_of_the_exact_arguments(serve, world):
    client = (await serve(world.skills, {"skill": {"post": {"approval": True}}})).client

    async def call(text, token=None, key=None):
        headers = {k: v for k, v in [("Approval-Token", token), ("Idempotency-Key", key)] if v}
        return (await client.post("/v1/skills/post", json={"text": text}, headers=headers)).json()

    question = (await call("a"))["error"]["approval"]
    token = question["token"]
    assert question["arguments"] == {"text": "a"}
    assert [(await call(*wrong))["error"]["kind"] for wrong in [("b", token), ("a", token + "0")]] == [
        "approval_required"
    ] * 2
    assert sorted(o["status"] for o in await asyncio.gather(call("a", token), call("a", token))) == ["error", "success"]
    token = (await call("c"))["error"]["approval"]["token"]
    assert [(await call("c", token, key))["status"] for key in "kkj"] == ["success", "success", "error"]
    assert world.sent == ["a", "c"]


async def test_items_and_progress_arrive_as_events_in_order(serve, world):
    client = (await serve(world.skills)).client
    got = parsed(await client.post("/v1/skills/spell", json={"text": "a\n!"}, headers=EVENTS))
    assert [name for name, _ in got] == ["progress", "item", "progress", "item", "progress", "outcome"]
    assert (got[3][1], got[-1][1]["error"]["kind"]) == ({"text": "\n"}, "rejected")
    assert (await client.post("/v1/skills/spell", json={"text": 1, "x": 1}, headers=EVENTS)).status_code == 422
    assert (await client.post("/v1/skills/spell", json={"text": "a"})).json()["data"] == {"items": [{"text": "a"}]}


async def test_a_quiet_stream_is_kept_alive(serve, world, monkeypatch):
    monkeypatch.setattr(events, "KEEP_ALIVE", 0.01)
    async with (await serve(world.skills)).client.stream("POST", "/v1/skills/slow_read", headers=EVENTS) as reply:
        lines = []
        async for line in reply.aiter_lines():
            lines.append(line)
            world.go.set()
    assert lines[0] == ": waiting"
    assert "event: outcome" in lines


@pytest.mark.parametrize("headers", ["", "Accept: text/event-stream\r\n"], ids=["json", "events"])
async def test_a_disconnect_stops_a_read_but_not_a_write(serve, world, headers):
    server = await serve(world.skills)
    for name in ("slow_write", "slow_read"):
        world.entered.clear()
        writer = await begin(server, f"/v1/skills/{name}", headers, json.dumps({"text": name}))
        await asyncio.wait_for(world.entered.wait(), 20)
        writer.close()
    await asyncio.wait_for(world.stopped.wait(), 20)
    world.go.set()
    await server.stop()
    assert world.sent == ["slow_write"]


async def test_a_file_goes_up_through_a_skill_and_down_for_its_owner_only(serve, world):
    callers = {"eve": {"role": "viewer", "skills": "copy", "token_sha256": hashlib.sha256(b"eve").hexdigest()}}
    client, content = (await serve(world.skills, {"server": {"caller": callers}})).client, os.urandom(2 << 20)
    file = (await client.post("/v1/files", params={"name": '../é".html'}, content=content)).json()
    ref = (await client.post("/v1/skills/copy", json={"file": file})).json()["data"]["file"]["ref"]
    reply = await client.get(f"/v1/files/{ref}")
    assert (reply.content == content, reply.headers["content-type"]) == (True, "application/octet-stream")
    assert reply.headers["content-disposition"] == "attachment; filename*=utf-8''%C3%A9%22.html"
    assert (await client.post("/v1/files?name=a", files={"file": b"x"})).status_code == 415
    client.headers["Authorization"] = "Bearer eve"
    assert (await client.get(f"/v1/files/{ref}")).status_code == 404
    assert (await client.post("/v1/files?name=a", content=b"x")).status_code == 403
    assert [p for p in (await client.get("/openapi.json")).json()["paths"] if "skills/" in p] == ["/v1/skills/copy"]


async def test_an_upload_that_is_too_large_leaves_nothing(serve, world):
    server = await serve(world.skills, {"server": {"max_upload": "1KB"}})

    async def chunks():
        for _ in range(3):
            yield b"x" * 500

    assert (await server.client.post("/v1/files?name=a", content=chunks())).status_code == 413
    assert list(server.runtime.files.folder.iterdir()) == []


async def test_a_broken_state_folder_shows_in_readiness_and_replies(serve, world, tmp_path):
    server = await serve(world.skills, {"skill": {"post": {"approval": True}}})
    (tmp_path / "state" / "state.db").mkdir(parents=True)
    server.runtime.files.folder.write_text("")
    assert (await server.client.get("/readyz")).status_code == 503
    for headers in ({}, {"Approval-Token": "t"}):
        reply = await server.client.post("/v1/skills/post", headers=headers)
        assert (reply.status_code, reply.headers["retry-after"]) == (503, "1")
    reply = await server.client.post("/v1/files?name=a", content=b"x")
    assert (reply.json()["error"]["kind"], str(tmp_path) in reply.text) == ("internal", False)


async def test_schemathesis_finds_no_fault(serve, world, tmp_path):
    server = await serve([s for s in world.skills if s.name in ("echo", "post", "spell")])
    # It needs an older jsonschema-rs than the runtime, and so an environment of its own.
    command = [sys.executable, "-m", "uv", "tool", "run", "schemathesis@4.32.5", "run"]
    flags = ["-H", f"Authorization: Bearer {server.token}", "--seed=1", "-n5", "--phases=examples,coverage,fuzzing"]
    # Arguments are repaired on purpose, so "5" passes for 5.
    flags += ["--checks=all", "--exclude-checks=negative_data_rejection", "--suppress-health-check=all"]
    command += [f"{server.url}/openapi.json", *flags]
    done = await asyncio.to_thread(subprocess.run, command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
