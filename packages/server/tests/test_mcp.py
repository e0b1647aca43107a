"""MCP in both eras and on both transports: through the SDK's client, and on the wire where a stream must break."""

import asyncio
import base64
import json
import os
import random
import socket
import sys
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import replace
from hashlib import sha256
from types import SimpleNamespace

import anyio
import httpx2
import pytest
from agent_skills_core import Effect, File, SkillContext, SkillError, skill
from agent_skills_runtime import Runtime
from agent_skills_server.gateway import Gateway
from agent_skills_server.mcp import writes
from agent_skills_server.mcp.lines import Lines, Refused
from agent_skills_server.mcp.stdio import serve_stdio
from agent_skills_server.mcp.tools import Tools, skill_name
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.exceptions import MCPError
from mcp.shared.message import SessionMessage
from mcp_types import ElicitResult, jsonrpc_message_adapter
from pydantic import BaseModel

MODERN = "2026-07-28"
OTHER = "another-callers-token-0123456789abcdef"
CONFIG = {
    "skill": {"pay": {"approval": True}, "echo": {"max_body": "5KB"}},
    "server": {"caller": {"other": {"token_sha256": sha256(OTHER.encode()).hexdigest(), "skills": ["send"]}}},
}
YES = {"approval": {"action": "accept", "content": {"approve": True}}}
SOURCE = '''
from agent_skills_core import Effect, skill
from pydantic import BaseModel
print("noise on import")

class Text(BaseModel):
    text: str = ""

@skill(effect=Effect.READ)
async def greet(given: Text) -> Text:
    """Greet."""
    print("noise in a call")
    return Text(text="WORD 🙂" + given.text)
'''
everywhere = pytest.mark.parametrize(("via", "mode"), [(v, m) for v in ("http", "stdio") for m in ("auto", "legacy")])


class Text(BaseModel):
    text: str = ""


class Count(BaseModel):
    count: int


class Files(BaseModel):
    files: list[File]


@pytest.fixture
def world():
    seen = SimpleNamespace(sent=[], started=asyncio.Event(), stopped=asyncio.Event(), gate=asyncio.Event())

    @skill(effect=Effect.READ)
    async def echo(given: Text, *, context: SkillContext) -> Text:
        """Echo."""
        if given.text == "missing":
            raise SkillError("not_found", "no such text")
        for done in (1, 1, 2):
            context.progress(done, 2)
        return given

    @skill(effect=Effect.READ)
    async def hang(given: Text) -> Text:
        """Never end."""
        seen.started.set()
        try:
            return await asyncio.Future()
        finally:
            seen.stopped.set()

    @skill(effect=Effect.READ)
    async def draw(given: Text) -> Files:
        """Make files."""
        made = {"a.png": b"png", "b.txt": "é".encode(), "c.pdf": b"%", "d.wav": b"w", "e.bin": bytes(1_100_000)}
        return Files(files=[File.from_bytes(*item) for item in made.items()])

    @skill(effect=Effect.WRITE)
    async def send(given: Text) -> Count:
        """Send."""
        seen.started.set()
        if given.text == "slow":
            await seen.gate.wait()
        seen.sent.append(given.text)
        return Count(count=len(seen.sent))

    @skill(effect=Effect.WRITE)
    async def pay(given: Text) -> Count:
        """Pay."""
        seen.sent.append(given.text)
        return Count(count=len(seen.sent))

    seen.skills = [echo, hang, draw, send, pay]
    return seen


@asynccontextmanager
async def piped(runtime):
    ours, theirs = socket.socketpair()
    with theirs:
        task = asyncio.create_task(serve_stdio(Gateway(runtime), theirs.fileno(), theirs.fileno()))
        reader, writer = await asyncio.open_connection(sock=ours, limit=1 << 24)
        try:
            yield reader, writer
        finally:
            writer.close()
            await task


@asynccontextmanager
async def stdio_transport(runtime):
    incoming, read = anyio.create_memory_object_stream(100)
    write, outgoing = anyio.create_memory_object_stream(100)
    async with piped(runtime) as (reader, writer), incoming, read, write, outgoing, anyio.create_task_group() as group:

        async def receive():
            async for line in reader:
                await incoming.send(SessionMessage(jsonrpc_message_adapter.validate_json(line, by_name=False)))

        async def transmit():
            async for item in outgoing:
                writer.write(item.message.model_dump_json(by_alias=True, exclude_none=True).encode() + b"\n")

        group.start_soon(receive)
        group.start_soon(transmit)
        yield read, write
        group.cancel_scope.cancel()


@pytest.fixture
def connect(serve, world, tmp_path):
    @asynccontextmanager
    async def connected(via, mode, runtime=None, **options):
        runtime = runtime or Runtime(world.skills, config={"state": str(tmp_path / "state"), **CONFIG})
        async with AsyncExitStack() as stack:
            if via == "http":
                server = await serve(runtime=runtime)
                http = httpx2.AsyncClient(
                    headers=server.client.headers.items(), trust_env=False, verify=False, timeout=60
                )
                transport = streamable_http_client(
                    f"{server.url}/mcp", http_client=await stack.enter_async_context(http)
                )
            else:
                transport = stdio_transport(runtime)
            client = await stack.enter_async_context(Client(transport, mode=mode, **options))
            assert (client.protocol_version == MODERN) == (mode == "auto")
            yield client

    return connected


def request(name, text="", number=1, method="tools/call", **more):
    meta = {"protocolVersion": MODERN, "clientCapabilities": {"elicitation": {}}}
    params = {"name": name, "arguments": {"text": text}, **more}
    params["_meta"] = {f"io.modelcontextprotocol/{key}": value for key, value in meta.items()}
    return {"jsonrpc": "2.0", "id": number, "method": method, "params": params}


async def post(server, message, **headers):
    name = message["params"].get("uri", message["params"]["name"])
    routing = {"mcp-protocol-version": MODERN, "mcp-method": message["method"], "mcp-name": name}
    return await server.client.post("/mcp", json=message, headers=routing | headers)


async def call(server, name, text="", token=None, **more):
    reply = await post(server, request(name, text, **more), authorization=f"Bearer {token or server.token}")
    assert reply.headers["content-type"] == "application/json"
    return reply.json()["result"]


async def abandon(server, world, name, text):
    first = asyncio.create_task(call(server, name, text))
    await world.started.wait()
    first.cancel()
    await asyncio.wait([first])
    await server.client.get("/healthz")


@everywhere
async def test_tools_have_hints_structured_output_progress_and_helpful_errors(connect, via, mode):
    steps, finished = [], asyncio.Event()

    async def progress(done, total, message):
        steps.append(done)
        if done == total:
            finished.set()

    async with connect(via, mode) as client:
        tools = {tool.name: tool for tool in (await client.list_tools()).tools}
        assert tools["echo"].annotations.read_only_hint and not tools["send"].annotations.idempotent_hint
        assert "count" in tools["send"].output_schema["properties"]
        result = await client.call_tool("echo", {"text": "🙂"}, progress_callback=progress)
        await finished.wait()
        assert result.structured_content == json.loads(result.content[0].text) == {"text": "🙂"}
        assert steps == [1, 2]
        for text, words in [(5, "text"), ("missing", "not_found: "), ("x" * 6000, "larger than the limit")]:
            result = await client.call_tool("echo", {"text": text})
            assert result.is_error and result.structured_content is None and words in result.content[0].text
        with pytest.raises(MCPError, match='did you mean "echo"'):
            await client.call_tool("ecko")
        for _ in range(2):
            result = await client.call_tool("send", meta={"agent-skills/idempotency-key": "k"})
            assert result.structured_content == {"count": 1}
        assert [(await client.call_tool("send")).structured_content["count"] for _ in range(2)] == [2, 3]


@everywhere
async def test_files_are_content_and_large_ones_are_links(connect, via, mode):
    async with connect(via, mode) as client:
        text, image, note, pdf, audio, link = (await client.call_tool("draw")).content
        assert "base64" not in text.text and base64.b64decode(image.data) == b"png"
        assert (note.resource.text, pdf.resource.blob, audio.type) == ("é", "JQ==", "audio")
        assert base64.b64decode((await client.read_resource(link.uri)).contents[0].blob) == bytes(1_100_000)


@everywhere
async def test_cancelling_stops_a_read_and_the_next_call_works(connect, world, via, mode):
    async with connect(via, mode) as client:
        async with anyio.create_task_group() as group:
            group.start_soon(client.call_tool, "hang")
            await world.started.wait()
            group.cancel_scope.cancel()
        await asyncio.wait_for(world.stopped.wait(), 20)
        assert not (await client.call_tool("echo")).is_error


@everywhere
async def test_only_a_yes_approves(connect, world, via, mode):
    async def ask(context, params):
        if "declined" in params.message:
            return ElicitResult(action="decline")
        return ElicitResult(action="accept", content={"approve": "rent" in params.message})

    async with connect(via, mode, elicitation_callback=ask) as client:
        for text in ("declined", "unticked"):
            assert (await client.call_tool("pay", {"text": text})).content[0].text.startswith("forbidden")
        assert not (await client.call_tool("pay", {"text": "rent"})).is_error
    async with connect(via, mode) as client:
        if mode == "legacy":
            assert "cannot ask" in (await client.call_tool("pay", {"text": "rent"})).content[0].text
        else:
            with pytest.raises(MCPError, match="cannot ask") as refused:
                await client.call_tool("pay", {"text": "rent"})
            assert refused.value.code == -32021 and "elicitation" in refused.value.data["requiredCapabilities"]
    assert world.sent == ["rent"]


@everywhere
async def test_a_swap_is_announced(connect, tmp_path, via, mode):
    (tmp_path / "one.py").write_text(SOURCE, "utf-8")
    config = tmp_path / "skills.toml"
    config.write_text('enable = ["greet*"]\n[package.one]\npath = "one.py"\n')
    runtime, told = Runtime.from_file(config), asyncio.Event()

    async def handle(message):
        if getattr(message, "method", "") == "notifications/tools/list_changed":
            told.set()

    async with connect(via, mode, runtime, message_handler=handle) as client, AsyncExitStack() as stack:
        assert (await client.list_tools()).tools[0].description == "Greet."
        if mode == "auto":
            await stack.enter_async_context(client.listen(tools_list_changed=True))
        async with asyncio.timeout(60):
            while not told.is_set():  # The client opens its stream in the background.
                (tmp_path / "one.py").write_text(SOURCE.replace("Greet.", os.urandom(4).hex()), "utf-8")
                assert (await runtime.reload()).changed
                await client.list_tools()
        assert (await client.list_tools()).tools[0].description != "Greet."
        assert not (await client.call_tool("greet-v0")).is_error


async def test_an_approval_is_good_once_for_its_own_call(serve, world):
    server = await serve(world.skills, CONFIG)
    state = (await call(server, "pay", "rent"))["requestState"]
    for text, token, fails in [("yacht", state, 1), ("rent", state + "0", 1), ("rent", state, 0), ("rent", state, 1)]:
        reply = (await post(server, request("pay", text, requestState=token, inputResponses=YES))).json()
        assert reply["error"]["data"]["kind"] == "approval_required" if fails else not reply["result"]["isError"]
    assert world.sent == ["rent"]


@pytest.mark.parametrize("worker", [0, 1])
async def test_the_repeat_of_an_undelivered_write_gets_its_outcome(serve, world, worker):
    servers = [await serve(world.skills, CONFIG) for _ in range(2)]
    await abandon(servers[0], world, "send", "slow")
    repeat = asyncio.create_task(call(servers[worker], "send", "slow"))
    await call(servers[worker], "echo")
    world.gate.set()
    assert (await repeat)["structuredContent"] == {"count": 1}
    assert (await call(servers[worker], "send", "slow"))["structuredContent"] == {"count": 2}


async def test_outcomes_links_and_tools_never_cross_callers(serve, world):
    server = await serve(world.skills, CONFIG)
    await abandon(server, world, "send", "slow")
    world.gate.set()
    assert (await call(server, "send", "slow", OTHER))["structuredContent"] == {"count": 2}
    assert (await call(server, "send", "slow"))["structuredContent"] == {"count": 1}
    assert [tool["name"] for tool in (await call(server, "", token=OTHER, method="tools/list"))["tools"]] == ["send"]
    read = request("", method="resources/read", uri=(await call(server, "draw"))["content"][-1]["uri"])
    assert "no such file" in (await post(server, read, authorization=f"Bearer {OTHER}")).json()["error"]["message"]


async def test_the_repeat_of_a_write_whose_process_hangs_is_not_run(serve, world, monkeypatch):
    servers = [await serve(world.skills, CONFIG) for _ in range(2)]
    monkeypatch.setattr(writes, "GRACE", -writes.DEFAULT_TIMEOUT)
    await abandon(servers[0], world, "send", "slow")
    result = await call(servers[1], "send", "slow")
    world.gate.set()
    assert "outcome is unknown" in result["content"][0]["text"]


async def test_a_handshake_session_spans_workers(serve, world):
    first, second = [(await serve(world.skills, CONFIG)).client for _ in range(2)]
    hello = {"protocolVersion": "2025-06-18", "capabilities": {"elicitation": {}}}
    hello["clientInfo"] = {"name": "test", "version": "1"}
    opened = await first.post("/mcp", json={"jsonrpc": "2.0", "id": 0, "method": "initialize", "params": hello})
    session = {"mcp-session-id": opened.headers["mcp-session-id"]}
    pay = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "pay"}}
    async with second.stream("POST", "/mcp", json=pay, headers=session) as stream:
        async for line in stream.aiter_lines():
            if line.startswith("data:") and "method" in (event := json.loads(line[5:])):
                answer = {"jsonrpc": "2.0", "id": event["id"], "result": YES["approval"]}
                assert (await first.post("/mcp", json=answer, headers=session)).status_code == 202
    assert event["result"]["structuredContent"] == {"count": 1}
    hung = asyncio.create_task(second.post("/mcp", json=pay | {"params": {"name": "hang"}}, headers=session))
    await world.started.wait()
    cancel = {"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": 1}}
    await first.post("/mcp", json=cancel, headers=session)
    assert "error" in (await hung).json() and world.stopped.is_set()


async def test_bad_http_requests_are_refused(serve, world):
    server = await serve(world.skills, CONFIG)
    for headers, status in [
        ({"mcp-name": "send"}, 400),
        ({"mcp-protocol-version": "2099-01-01"}, 400),
        ({"accept": "text/html"}, 406),
        ({"content-type": "text/plain"}, 415),
    ]:
        assert (await post(server, request("echo"), **headers)).status_code == status
    assert (await post(server, request("echo", method="nothing"))).status_code == 404
    assert (await post(server, request("echo", json.loads("[" * 70 + "]" * 70)))).status_code == 400
    assert (await server.client.post("/mcp", json=[])).status_code == 400
    assert (await server.client.get("/mcp")).status_code == 405
    assert (await server.client.get("/mcp", headers={"mcp-session-id": "x"})).status_code == 404


async def test_stdio_survives_bad_lines_and_finishes_a_cancelled_write(world, tmp_path):
    runtime = Runtime(world.skills, config={"state": str(tmp_path), "server": {"max_body": "200KB"}})
    async with piped(runtime) as (reader, writer):

        def say(message):
            writer.write((message if isinstance(message, str) else json.dumps(message)).encode() + b"\r\n")

        for message, number, words in [
            ("{", None, "not valid JSON"),
            ({"id": 1}, 1, "JSON-RPC"),
            (request("echo", "x" * 300_000, 2), 2, "larger"),
            ('{"params":' + "[" * 70_000 + "]" * 70_000 + ',"id":"3"}', "3", "deeper"),
            ({"jsonrpc": "2.0", "id": 4, "method": "tools/list"}, 4, "initialize"),
        ]:
            say(message)
            reply = json.loads(await reader.readline())
            assert reply["id"] == number and words in reply["error"]["message"]
        say(request("send", "slow", 5))
        await world.started.wait()
        say({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": 5}})
        say(request("send", "slow", 6))
        say(request("echo", "", 7))
        assert json.loads(await reader.readline())["id"] == 7
        world.gate.set()
        reply = json.loads(await reader.readline())
        assert (reply["id"], reply["result"]["structuredContent"]) == (6, {"count": 1})


def test_lines_do_not_depend_on_how_the_stream_is_cut():
    rng = random.Random(5)
    for _ in range(100):
        sent = [b'{"id":%d,"p":"%b"}' % (n, b"x" * rng.randrange(1500)) for n in range(5)]
        stream, lines, got = b"\n\n".join(sent) + b"\n", Lines(lambda: 1000), []
        while stream:
            cut = rng.randrange(1, 2000)
            got += lines.feed(stream[:cut])
            stream = stream[cut:]
        got = [line.request_id if isinstance(line, Refused) else line for line in got]
        assert got == [n if len(line) > 1000 else line for n, line in enumerate(sent)]


async def test_skctl_mcp_keeps_stdout_for_utf8_frames(tmp_path):
    (tmp_path / "one.py").write_text(SOURCE, "utf-8")
    (tmp_path / "skills.toml").write_text('enable = ["greet"]\n[package.one]\npath = "one.py"\n')
    command = StdioServerParameters(
        command=sys.executable, args=["-m", "skctl", "mcp", "--watch"], cwd=tmp_path, env={"LC_ALL": "C"}
    )
    async with Client(command) as client:
        assert (await client.call_tool("greet")).structured_content == {"text": "WORD 🙂"}


def test_an_older_major_is_listed_under_a_name_that_pins_it(world):
    info = Runtime(world.skills[:1]).skills()[0]
    gateway = SimpleNamespace(
        config=SimpleNamespace(compact=False),
        skills=lambda _: [replace(info, version=version) for version in ("1.4.0", "2.0.0")],
    )
    names = [tool["name"] for tool in json.loads(Tools(gateway).listing(None, MODERN))]
    assert (names, [skill_name(name) for name in names]) == (["echo-v1", "echo"], ["echo@1", "echo"])


COMPACT = CONFIG | {"server": CONFIG["server"] | {"compact": True}}


@everywhere
async def test_three_tools_stand_for_the_catalog(connect, world, tmp_path, via, mode):
    asked = []

    async def confirm(context, params):
        asked.append(params.message)
        return ElicitResult(action="accept", content={"approve": len(asked) == 1})

    runtime = Runtime(world.skills, config={"state": str(tmp_path / "state"), **COMPACT})
    async with connect(via, mode, runtime, elicitation_callback=confirm) as client:
        hints = {tool.name: tool.annotations.read_only_hint for tool in (await client.list_tools()).tools}
        assert hints == {"search_skills": True, "describe_skill": True, "call_skill": False}
        found = await client.call_tool("search_skills", {"query": "pay"})
        assert found.structured_content["skills"][0]["name"] == "pay"
        assert (await client.call_tool("describe_skill", {"name": "pay"})).structured_content["effect"] == "write"
        for refused in (False, True):
            assert (
                await client.call_tool("call_skill", {"name": "pay", "arguments": {"text": "x"}})
            ).is_error is refused
        assert world.sent == ["x"] and asked[0].startswith("Run pay ")
        for _ in range(2):
            keyed = await client.call_tool("call_skill", {"name": "send"}, meta={"idempotency_key": "k"})
            assert keyed.structured_content == {"count": 2}
        for wrong in ({"name": "nothing"}, {"name": "send", "text": "x"}, {"name": "call_skill"}):
            assert (await client.call_tool("call_skill", wrong)).is_error


async def test_grants_and_lost_replies_hold_through_call_skill(serve, world):
    server = await serve(world.skills, COMPACT)
    for tool in ("describe_skill", "call_skill"):
        assert (await call(server, tool, token=OTHER, arguments={"name": "echo"}))["isError"]
    found = await call(server, "search_skills", token=OTHER, arguments={"query": "echo"})
    assert "echo" not in json.dumps(found)
    await abandon(server, world, "send", "slow")
    world.gate.set()
    repeat = await call(server, "call_skill", arguments={"name": "send", "arguments": '{"text": "slow"}'})
    assert repeat["structuredContent"] == {"count": 1} and world.sent == ["slow"]
