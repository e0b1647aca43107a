"""MCP as a careless client speaks it, and writes whose notes are stale or cannot be kept."""

import asyncio
import json
import os
import time

import pytest
from agent_skills_core import Effect, skill
from agent_skills_runtime import Runtime
from agent_skills_server.gateway import Gateway
from agent_skills_server.mcp import http, writes
from agent_skills_server.mcp.pipes import Output
from agent_skills_server.mcp.stdio import serve_stdio
from mcp_types import HEADER_MISMATCH, INVALID_REQUEST
from pydantic import BaseModel

MODERN, OLD = "2026-07-28", "2025-11-25"
VERSION, SESSION = "mcp-protocol-version", "mcp-session-id"
KNOWN = {SESSION: f"{OLD}.plain.{'0' * 32}"}
HELLO = {"protocolVersion": OLD, "capabilities": {"elicitation": {}}, "clientInfo": {"name": "t", "version": "1"}}


class Text(BaseModel):
    text: str = ""


@pytest.fixture
def sent():
    return []


@pytest.fixture
def send(sent):
    @skill(effect=Effect.WRITE)
    async def send(given: Text) -> Text:
        """Send."""
        sent.append(given.text)
        return given

    return send


def message(method, request_id=None, **params):
    return {"jsonrpc": "2.0", "method": method, "params": params} | ({"id": request_id} if request_id else {})


def envelope(version=MODERN, **more):
    return {"io.modelcontextprotocol/protocolVersion": version, "io.modelcontextprotocol/clientCapabilities": {}} | more


CALL = message("tools/call", 2, name="send", arguments={"text": "hi"})


async def test_each_misuse_of_http_has_its_status(serve, send, monkeypatch):
    client = (await serve([send])).client
    monkeypatch.setattr(http, "_MOST_STREAMS", 0)
    note, answer = message("notifications/initialized"), {"jsonrpc": "2.0", "id": 1, "result": {}}
    listing = {VERSION: MODERN, "mcp-method": "tools/list"}
    for method, headers, body, status in [
        ("POST", {VERSION: MODERN}, note, 202),
        ("POST", {}, note, 202),
        ("POST", {VERSION: "2099-01-01"}, note, 400),
        ("POST", {VERSION: MODERN}, answer, 400),
        ("POST", {}, message("ping", 1) | {"params": []}, 400),
        ("POST", listing, message("tools/list", 1, _meta=envelope(progressToken=[])), 400),
        ("POST", {"accept": "application/json"}, message("subscriptions/listen", 1), 406),
        ("GET", KNOWN | {VERSION: MODERN}, None, 405),
        ("GET", KNOWN | {"accept": "application/json"}, None, 406),
        ("GET", KNOWN, None, 503),
    ]:
        reply = await client.request(method, "/mcp", headers=headers, json=body)
        assert reply.status_code == status, (headers, body, reply.text)


async def test_only_a_routing_header_may_not_be_repeated(serve, send, sent):
    client, body = (await serve([send])).client, message("tools/call", 1, name="send", _meta=envelope())
    headers = [(VERSION, MODERN), ("mcp-method", "tools/call"), ("mcp-name", "send")]
    refused = await client.post("/mcp", json=body, headers=[("mcp-name", "other"), *headers])
    assert (refused.status_code, refused.json()["error"]["code"], sent) == (400, HEADER_MISMATCH, [])
    await client.post("/mcp", json=body, headers=[("via", "a"), ("via", "b"), *headers])
    assert sent == [""]


async def test_a_stream_of_changes_does_not_hold_up_a_shutdown(serve, send):
    server = await serve([send])
    async with server.client.stream("GET", "/mcp", headers=KNOWN) as stream:
        assert stream.headers["content-type"].startswith("text/event-stream")
        await asyncio.wait_for(server.stop(), 30)
        assert b"jsonrpc" not in await stream.aread()


async def test_a_write_that_cannot_be_recorded_is_not_run(serve, send, sent, monkeypatch):
    async def full(*_):
        raise writes.StoreError("the disk is full")

    server = await serve([send])
    monkeypatch.setattr(type(server.runtime.notes), "add", full)
    result = (await server.client.post("/mcp", json=CALL)).json()["result"]
    assert result["isError"] and "not run" in result["content"][0]["text"]
    assert sent == []


@pytest.mark.parametrize("claimed", [True, False])
async def test_an_outcome_lost_long_ago_does_not_answer_a_new_call(serve, send, sent, monkeypatch, claimed):
    server = await serve([send])
    notes, stale = server.runtime.notes, [json.dumps([time.time() - writes.WINDOW - 1, {}])]
    add = type(notes).add

    async def after_a_loss(self, claim, *rest):
        if stale:
            await add(self, f"{claim}:lost", stale.pop(), 60)
            if claimed:
                await add(self, claim, "0", 60)
        return await add(self, claim, *rest)

    monkeypatch.setattr(type(notes), "add", after_a_loss)
    result = (await server.client.post("/mcp", json=CALL)).json()["result"]
    assert (result["structuredContent"], sent, stale) == ({"text": "hi"}, ["hi"], [])


async def test_stdio_takes_files_and_a_last_line_without_its_end(tmp_path, send, sent):
    stray = {"jsonrpc": "2.0", "id": "never asked", "result": {}}
    future = message("tools/list", 3, _meta=envelope("2099-01-01"))
    lines = [message("initialize", 1, **HELLO), stray, future, CALL, CALL]
    (tmp_path / "in").write_text("\n".join(map(json.dumps, [*lines, message("ping", 4)])))
    with (tmp_path / "in").open() as source, (tmp_path / "out").open("w") as sink:
        gateway = Gateway(Runtime([send], config={"state": str(tmp_path / "state")}))
        await serve_stdio(gateway, source.fileno(), sink.fileno(), watch=True)
    replies = [json.loads(line) for line in (tmp_path / "out").read_text().splitlines()]
    errors = {reply["id"]: reply["error"] for reply in replies if "error" in reply}
    assert sorted(reply["id"] for reply in replies if "result" in reply) == [1, 2, 4]
    assert errors[2]["code"] == INVALID_REQUEST and sent == ["hi"]
    assert MODERN in errors[3]["data"]["supported"]


@pytest.mark.skipif(os.name == "nt", reason="its pipes block")
async def test_a_backlog_leaves_in_order_and_nothing_follows_the_close():
    reading, writing = os.pipe()
    with os.fdopen(reading, "rb") as reader:
        output, long = Output(writing), b"x" * 300_000
        output.write(long)
        output.write(b"next")
        assert output.backlog
        received = asyncio.create_task(asyncio.to_thread(reader.read))
        delivered = await output.flushed()
        output.close()
        output.write(b"late")
        os.close(writing)
        assert (await received, delivered, output.backlog) == (long + b"\nnext\n", True, 0)
