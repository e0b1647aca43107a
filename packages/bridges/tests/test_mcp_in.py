import asyncio
import json
import re
import runpy
import shutil
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import psutil
import pytest
from agent_skills_bridges.mcp_in.specs import named
from agent_skills_core.spec import NAME_PATTERN
from agent_skills_runtime import Runtime
from agent_skills_runtime.config import Config, ConfigError
from hypothesis import given, settings
from hypothesis import strategies as st

SERVER, OLD = (str(Path(__file__).with_name(name)) for name in ("mcp_server.py", "mcp_handshake.py"))
DO = {"name": "do", "inputSchema": {"type": "object"}}
STRICTER = DO | {"inputSchema": {"type": "object", "required": ["city"]}}


def config(folder, **packages):
    return {"state": str(folder / "state"), "enable": [f"{name}_*" for name in packages], "package": packages}


def mount(folder, **packages):
    return Runtime([], config=config(folder, **packages))


def old(folder, *tools, **table):
    (folder / "tools.json").write_text(json.dumps(tools or [DO]))
    return {"mcp": [sys.executable, "-S", OLD], "settings": {"TOOLS": str(folder / "tools.json")}, **table}


async def until(condition):
    async with asyncio.timeout(60):
        while not condition():
            await asyncio.sleep(0.02)


async def failure(runtime, *call, **options):
    error = (await runtime.run(*call, **options)).error
    return error.kind, error.applied


async def exercise(runtime):
    assert await runtime.call("demo_add", {"a": 2}) == {"result": 3}
    assert await failure(runtime, "demo_add", {"a": "x"}) == ("invalid_input", False)
    image = {"name": "image-2.png", "size": 3, "base64": "cG5n"}
    assert await runtime.call("demo_take_photo") == {"text": "here", "files": [image]}
    progress = []
    assert await failure(runtime, "demo_fail", on_progress=progress.append) == ("rejected", None)
    assert runtime.describe("demo_add").spec.effect == "write"


async def test_stdio(tmp_path):
    async with mount(tmp_path, demo={"mcp": [sys.executable, SERVER, "sdk"], "start_timeout": 90}) as runtime:
        await exercise(runtime)


@pytest.mark.skipif(not shutil.which("bwrap"), reason="bubblewrap is not installed")
async def test_a_sandboxed_server_sees_only_what_is_granted(tmp_path):
    table = old(tmp_path, isolation="sandbox")
    async with mount(tmp_path, demo=table) as runtime:
        assert not runtime.skills()
    async with mount(tmp_path, demo=table | {"read": tmp_path / "tools.json"}) as runtime:
        assert [info.name for info in runtime.skills()] == ["demo_do"]


async def test_http_and_its_outage(tmp_path):
    port = tmp_path / "port"
    with subprocess.Popen([sys.executable, SERVER, "fastmcp", port]) as server:
        try:
            await until(lambda: port.exists() and port.read_text())
            table = {"mcp": f"http://127.0.0.1:{port.read_text()}/mcp"}
            async with mount(tmp_path, demo=table) as runtime:
                await exercise(runtime)
                await runtime.call("demo_add", {"a": 2})
                server.kill()
                await until(lambda: server.poll() is not None)
                await asyncio.sleep(0.05)
                assert await failure(runtime, "demo_add", {"a": 2}, retries=0) == ("unavailable", False)
        finally:
            server.kill()
    async with mount(tmp_path, demo=table) as runtime:
        assert len(runtime.skills()) == 3


async def test_http_handshake_sessions_and_statuses(tmp_path):
    answer, state = runpy.run_path(OLD)["answer"], {"session": "1", "status": 200, "calls": 0}

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            request = json.loads(self.rfile.read(int(self.headers["content-length"])))
            status = 200 if "id" in request else 202
            if self.headers["authorization"] != "Bearer sesame":
                status = 401
            elif self.headers.get("mcp-session-id", state["session"]) != state["session"]:
                status = 404
            elif request["method"] == "tools/call":
                status, state["calls"] = state["status"], state["calls"] + 1
            self.send_response(status)
            self.send_header("content-type", "application/json")
            self.send_header("mcp-session-id", state["session"])
            self.end_headers()
            self.wfile.write(json.dumps(answer(request, [DO])).encode() if status == 200 else b"")

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        table = {"mcp": f"http://127.0.0.1:{server.server_port}/"}
        async with mount(tmp_path, a=table | {"settings": {"token": "sesame"}}, b=table) as runtime:
            assert [(p.package, p.reason) for p in runtime.problems] == [("b", "the server answered HTTP 401")]
            await runtime.call("a_do")
            state["session"] = "2"
            await runtime.call("a_do")
            state["status"] = 500
            assert await failure(runtime, "a_do") == ("unavailable", None)
            assert state["calls"] == 3
            state["status"] = 429
            assert await failure(runtime, "a_do", retries=0) == ("rate_limited", False)
        server.shutdown()


async def test_environment_crash_and_back_off(tmp_path, monkeypatch):
    monkeypatch.setenv("HOST_SECRET", "x")
    async with mount(tmp_path, a=old(tmp_path)) as runtime:
        first = (await runtime.call("a_do"))["data"]
        assert "TOOLS" in first["env"] and "HOST_SECRET" not in first["env"]
        for _ in range(2):
            assert await failure(runtime, "a_do", {"exit": 1}) == ("crashed", None)
        paused = (await runtime.run("a_do", retries=0)).error
        assert (paused.kind, paused.applied) == ("unavailable", False) and paused.retry_after
        second = (await runtime.call("a_do"))["data"]
    assert first["pid"] != second["pid"] and not psutil.pid_exists(second["pid"])


async def test_grants_and_the_breaker_cover_mounted_tools(tmp_path):
    document = config(tmp_path, a=old(tmp_path, DO, DO | {"name": "other"}))
    async with Runtime([], config=document | {"skill": {"a_do": {"breaker_failures": 1}}}) as runtime:
        assert await failure(runtime, "a_do", {"exit": 1}, may_call=lambda *_: False) == ("not_found", False)
        assert await failure(runtime, "a_do", {"exit": 1}) == ("crashed", None)
        assert await failure(runtime, "a_do", retries=0) == ("circuit_open", False)
        assert "data" in await runtime.call("a_other")


async def test_hung_servers_hurt_no_other_and_are_replaced(tmp_path):
    mute = {"mcp": ["sleep", "60"], "start_timeout": 0.1}
    async with mount(
        tmp_path, a=old(tmp_path, start_timeout=2), b=old(tmp_path), c=mute, d={"mcp": ["./no"]}
    ) as runtime:
        assert [problem.package for problem in runtime.problems] == ["c", "d"]
        assert (await runtime.reload()).ok
        pid = (await runtime.call("a_do"))["data"]["pid"]
        assert await failure(runtime, "a_do", {"sleep": 60}, timeout=0.2) == ("timeout", None)
        await runtime.call("b_do")
        assert (await runtime.call("a_do"))["data"]["pid"] != pid


async def test_a_killed_host_leaves_no_server(tmp_path):
    script = """if True:
        import json, sys, os, signal
        from agent_skills_runtime import BlockingRuntime
        runtime = BlockingRuntime([], config=json.loads(sys.argv[1])).__enter__()
        print(runtime.call("a_do", {})["data"]["pid"], flush=True)
        runtime.run("a_do", {"sleep": 600}, timeout=0.2)
        os.kill(os.getpid(), signal.SIGKILL)
    """
    argv = [sys.executable, "-c", script, json.dumps(config(tmp_path, a=old(tmp_path)))]
    pid = int(subprocess.run(argv, stdout=subprocess.PIPE).stdout)
    await until(lambda: not any(p.pid == pid and p.info["status"] != "zombie" for p in psutil.process_iter(["status"])))


async def test_a_changed_schema(tmp_path):
    other = DO | {"name": "other"}
    async with mount(tmp_path, a=old(tmp_path)) as runtime:
        old(tmp_path, DO, other)
        assert (await runtime.reload()).ok and len(runtime.skills()) == 2
        table = old(tmp_path, STRICTER, other)
        assert "city" in (await runtime.reload()).refused[0].reason
    async with mount(tmp_path, a=table) as runtime:
        error = (await runtime.run("a_do")).error
        assert (error.kind, error.applied) == ("misconfigured", False) and "city" in error.message
        assert "city" in (await runtime.diagnose())[0].reason
        await runtime.call("a_other")
    async with mount(tmp_path, a=table | {"version": "1.0.0"}) as runtime:
        await runtime.call("a_do", {"city": "Oslo"})
    (tmp_path / "state/mcp/a.0.json").write_text('{"format": 2}')
    with pytest.raises(ConfigError, match="newer format"):
        mount(tmp_path, a=table)


async def test_effects_and_results(tmp_path):
    hints = {"look": "readOnlyHint", "put": "idempotentHint", "liar": "readOnlyHint"}
    tools = [DO | {"name": name, "annotations": {hint: True}} for name, hint in hints.items()]
    remote = {"name": "remote", "inputSchema": {"type": "object", "$ref": "other.json"}}
    typed = DO | {"outputSchema": {"type": "object", "properties": {"at": {"type": "string", "format": "date-time"}}}}
    table = old(tmp_path, *tools, remote, typed, trust_hints=True, effects={"li*": "Write"})
    async with mount(tmp_path, a=table) as runtime:
        effects = {info.name: info.spec.effect for info in runtime.skills()}
        assert effects == {"a_do": "write", "a_liar": "write", "a_look": "read", "a_put": "idempotent"}
        content = [
            {"type": "resource", "resource": {"uri": "file:///x/a.txt", "text": "hi"}},
            {"type": "resource", "resource": {"uri": "x://b", "mimeType": "application/pdf", "blob": "AAAA" * 400_000}},
            {"type": "resource_link", "name": "c", "uri": "x://c"},
        ]
        data = await runtime.call("a_do", {"result": {"content": content, "structuredContent": {"at": "2020-01-01"}}})
        assert [file["name"] for file in data["files"]] == ["a.txt", "b.pdf"] and "ref" in data["files"][1]
        for result in (
            {"content": []},
            {"content": 1},
            {"content": [{"type": "image", "data": "!", "mimeType": "a/b"}]},
        ):
            assert (await failure(runtime, "a_do", {"result": result}))[0] == "invalid_output"


@pytest.mark.parametrize("target", ["node server.js", [], "https://user:password@localhost/mcp"])
def test_a_bad_target(target):
    with pytest.raises(ConfigError, match="as a list"):
        Config.parse({"package": {"a": {"mcp": target}}})


@settings(derandomize=True, max_examples=50, deadline=None, database=None)
@given(st.lists(st.text("aA_-.天", max_size=4) | st.text("ab", min_size=60, max_size=70), unique=True))
def test_names_are_legal_distinct_and_stable(names):
    tools = [{"name": name} for name in names]
    found = named("My-Pets", tools, {})
    assert len(found) == len(tools) and all(re.match(NAME_PATTERN, n) and n.startswith("my_pets_") for n in found)
    assert found == named("My-Pets", tools[::-1], {})
    earlier = named("My-Pets", tools[::2], {})
    assert earlier.items() <= named("My-Pets", tools, earlier).items()


async def test_limits_for_a_server_that_is_down_stop_nothing(tmp_path):
    document = config(tmp_path, a={"mcp": ["false"]}) | {"skill": {"a_do": {"approval": True}}}
    async with Runtime([], config=document) as runtime:
        assert runtime.problems[0].reason == "the server exited with code 1"
    with pytest.raises(ConfigError, match="begin with a letter"):
        mount(tmp_path, **{"1st": {"mcp": ["false"]}})


async def test_doctor_sees_a_change_and_a_server_that_no_longer_starts(tmp_path):
    listing = DO | {"name": "list", "outputSchema": {"type": "object"}}
    async with mount(tmp_path, a=old(tmp_path, DO, listing)) as runtime:
        assert await runtime.diagnose() == []
        old(tmp_path, DO)
        assert "a_list: The skill was removed." in (await runtime.diagnose())[0].reason
        (tmp_path / "tools.json").unlink()
        assert "exited with code 1" in (await runtime.diagnose())[0].reason
        assert await failure(runtime, "a_do", retries=0) == ("unavailable", False)


async def test_a_busy_server_is_not_taken_for_a_hung_one(tmp_path):
    async with mount(tmp_path, a=old(tmp_path, start_timeout=1)) as runtime:
        await runtime.call("a_do")
        slow = asyncio.create_task(runtime.call("a_do", {"sleep": 1.5}))
        await asyncio.sleep(0.05)
        assert (await failure(runtime, "a_do", {"sleep": 0}, timeout=0.1))[0] == "timeout"
        assert "data" in await slow
