"""Background calls over REST, and as MCP tasks."""

import asyncio
import json
import subprocess
import sys
import time
from hashlib import sha256
from types import SimpleNamespace

import pytest
from agent_skills_core import Effect, SkillError, skill
from pydantic import BaseModel

LATER = {"Prefer": "wait=1, Respond-Async"}
TASKS = "io.modelcontextprotocol/tasks"
GRANTS = {"ann": {"skills": ["*"]}, "bob": {"skills": ["send"]}, "eve": {"skills": ["*"], "role": "viewer"}}
SOURCE = '''
import asyncio
from pathlib import Path
from agent_skills_core import Effect, Input, Output, skill

async def work(name):
    with Path(name).open("a") as log:
        log.write("x")
    while not Path("gate").exists():
        await asyncio.sleep(0.01)
    return Output()

@skill(effect=Effect.READ)
async def look(given: Input) -> Output:
    """Read."""
    return await work("look")

@skill(effect=Effect.WRITE)
async def send(given: Input) -> Output:
    """Write."""
    return await work("send")
'''


class Text(BaseModel):
    text: str = ""


def token(name):
    return f"{name}-token-0123456789abcdef0123456789"


def by(name):
    return {"Authorization": f"Bearer {token(name)}"}


def config(**changes):
    callers = {n: g | {"token_sha256": sha256(token(n).encode()).hexdigest()} for n, g in (GRANTS | changes).items()}
    return {"skill": {"pay": {"approval": True}}, "server": {"caller": callers, "tasks": ["send", "pay"]}}


@pytest.fixture
def world():
    seen = SimpleNamespace(sent=[])

    async def record(given: Text) -> Text:
        """Record the text."""
        if given.text == "bad":
            raise SkillError("rejected", "no")
        seen.sent.append(given.text)
        return given

    seen.skills = [skill(effect=Effect.WRITE, name=name)(record) for name in ("send", "pay")]
    return seen


async def reaches(client, url, status, headers=None):
    async with asyncio.timeout(60):
        while (run := (await client.get(url, headers=headers)).json())["status"] in {"queued", "running"} - {status}:
            await asyncio.sleep(0.03)
    assert run["status"] == status, run
    return run


def rpc(method, params, capabilities=None):
    declared = {"extensions": {TASKS: {}}, "elicitation": {}} if capabilities is None else capabilities
    meta = {"protocolVersion": "2026-07-28", "clientCapabilities": declared}
    meta = {f"io.modelcontextprotocol/{key}": value for key, value in meta.items()} | params.pop("_meta", {})
    headers = {"MCP-Protocol-Version": "2026-07-28", "Mcp-Method": method, "Accept": "*/*"}
    headers["Mcp-Name"] = params.get("name") or params["taskId"]
    body = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params | {"_meta": meta}}
    return {"url": "/mcp", "json": body, "headers": headers}


async def test_a_background_call_runs_once_and_is_its_callers_alone(serve, world):
    client = (await serve(world.skills, config())).client
    keyed = LATER | {"Idempotency-Key": "a/b c"}
    reply = await client.post("/v1/skills/send", json={"text": "one"}, headers=keyed | by("ann"))
    url = reply.headers["location"]
    assert (reply.status_code, url, reply.json()["url"]) == (202, "/v1/runs/a%2Fb%20c", url)
    assert (await reaches(client, url, "succeeded", by("ann")))["outcome"]["data"] == {"text": "one"}

    async def status(text, headers, name="send"):
        return (await client.post(f"/v1/skills/{name}", json={"text": text}, headers=headers)).status_code

    assert await status("one", keyed | by("ann")) == 202
    assert await status("one", {"Idempotency-Key": "a/b c"} | by("ann")) == 200
    assert await status("two", keyed | by("ann")) == 409
    assert await status([], LATER) == 422
    assert await status("x", LATER | by("bob"), "pay") == 404
    assert await status("x", LATER | by("eve")) == 403
    assert await status("x", LATER, "send?timeout=5") == 400
    assert await status("x", LATER, "send?dry_run=true") == 200
    assert world.sent == ["one"]

    assert (await client.get(url, headers=by("bob"))).status_code == 404
    assert (await client.post(f"{url}/cancel", headers=by("bob"))).status_code == 404
    assert (await client.get(f"{url}?caller=ann", headers=by("bob"))).status_code == 403
    assert (await client.get("/v1/runs", headers=by("bob"))).json() == []
    assert (await client.get(url)).json()["caller"] == "ann"
    assert [run["id"] for run in (await client.get("/v1/runs?status=succeeded&caller=ann")).json()] == ["a/b c"]
    assert (await client.get("/v1/runs?status=done")).status_code == 400
    assert (await client.post("/v1/runs/prune", json={"older_than": 0}, headers=by("ann"))).status_code == 403
    assert (await client.post("/v1/runs/prune", json={"older_than": 0})).json() == {"pruned": 1}
    assert (await client.get(url)).status_code == 404


async def test_a_run_names_no_hidden_step(serve, world, tmp_path):
    steps = [{"id": "a", "skill": "send"}, {"id": "b", "skill": "pay", "after": ["a"]}]
    (tmp_path / "flows").mkdir()
    (tmp_path / "flows/both.yaml").write_text(json.dumps({"name": "both", "description": "Both.", "steps": steps}))
    tables = {"package": {"mine": {"flows": str(tmp_path / "flows")}}, "skill": {}}

    def named(run, part):
        return [step["skill"] for step in run[part]]

    server = await serve(world.skills, config(bob={"skills": ["*"]}) | tables)
    url = (await server.client.post("/v1/skills/both", json={}, headers=LATER | by("bob"))).json()["url"]
    assert named(await reaches(server.client, url, "succeeded", by("bob")), "steps") == ["send", "pay"]
    await server.stop()
    await server.runtime.aclose()

    client = (await serve(world.skills, config(bob={"skills": ["send", "both"]}) | tables)).client
    run = (await client.get(url, headers=by("bob"))).json()
    assert (await client.get("/v1/runs", headers=by("bob"))).json() == [run]
    queued = (await client.post("/v1/skills/both", json={}, headers=LATER | by("bob"))).json()
    assert named(queued, "graph") == named(run, "graph") == named(run, "steps") == ["send", None]
    assert named((await client.get(url)).json(), "steps") == ["send", "pay"]


async def test_a_background_call_joins_its_callers_trace(serve, world):
    trace, seen = "ab" * 16, []
    parent = f"00-{trace}-{'cd' * 8}-01"

    def note(proceed):
        async def handle(call):
            seen.append(call.traceparent)
            return await proceed(call)

        return handle

    client = (await serve(world.skills, config(), middleware=[note])).client
    reply = await client.post("/v1/skills/send", json={}, headers=LATER | {"traceparent": parent})
    await reaches(client, reply.json()["url"], "succeeded")
    reply = await client.post(**rpc("tools/call", {"name": "send", "_meta": {"traceparent": parent}}))
    await reaches(client, f"/v1/runs/{reply.json()['result']['taskId']}", "succeeded")
    assert [each.split("-")[1] for each in seen] == [trace, trace]


async def test_an_approval_outlasts_the_server_but_not_the_grant(serve, world):
    server = await serve(world.skills, config(bob={"skills": ["pay"]}, eve={"skills": ["pay"]}))
    for name in GRANTS:
        await server.client.post(
            "/v1/skills/pay", json={"text": name}, headers=LATER | by(name) | {"Idempotency-Key": "k"}
        )
        run = await reaches(server.client, "/v1/runs/k", "waiting", by(name))
    await server.stop()
    await server.runtime.aclose()

    client, url = (await serve(world.skills, config())).client, "/v1/runs/k"
    assert (await client.post(f"{url}/approve", headers=by("bob"))).status_code == 404
    assert (await client.get("/v1/runs", headers=by("bob"))).json() == []
    assert (await client.post(f"{url}/approve", headers=by("eve"))).status_code == 403
    assert (await client.post(f"{url}/approve")).status_code == 409  # Whose?
    assert (await client.post(f"{url}/approve", json={"approved": "no"}, headers=by("ann"))).status_code == 422
    others = {"digest": run["steps"][0]["question"]["digest"]}
    assert (await client.post(f"{url}/approve", json=others, headers=by("ann"))).status_code == 409
    assert (await client.post(f"{url}/approve", headers=by("ann"))).status_code == 200
    assert (await client.post(f"{url}/approve?caller=bob", json={"approved": False})).status_code == 200
    assert (await client.post(f"{url}/cancel?caller=eve")).json()["status"] == "cancelled"
    assert (await reaches(client, url, "succeeded", by("ann")))["steps"][0]["by"] == "ann"
    await reaches(client, f"{url}?caller=bob", "failed")
    assert world.sent == ["ann"]
    records = (await client.get("/v1/audit")).json()
    assert {"caller": "admin", "action": "refuse_run", "owner": "bob"}.items() <= next(
        record for record in records if record["action"] == "refuse_run"
    ).items()


async def test_a_task_asks_its_user_and_gives_the_tools_result(serve, world):
    client = (await serve(world.skills, config())).client

    async def ask(method, capabilities=None, who="ann", **params):
        request = rpc(method, params, capabilities)
        reply = (await client.post(**request | {"headers": request["headers"] | by(who)})).json()
        return reply.get("result") or reply["error"]

    async def settled(task_id):
        async with asyncio.timeout(60):
            while (task := await ask("tasks/get", taskId=task_id))["status"] == "working":
                await asyncio.sleep(0.03)
        return task

    assert (await ask("tools/call", {}, name="send", arguments={"text": "now"}))["structuredContent"] == {"text": "now"}
    assert (await ask("tools/call", name="send", arguments={"text": []}))["isError"]
    assert (await ask("tools/call", name="send", _meta={"idempotency_key": 5}))["isError"]
    task_id = (await ask("tools/call", name="pay", arguments={"text": "later"}))["taskId"]
    [(key, form)] = (await settled(task_id))["inputRequests"].items()
    assert '"later"' in form["params"]["message"]
    assert (await ask("tasks/get", {}, taskId=task_id))["code"] == -32021
    assert (await ask("tasks/get", who="bob", taskId=task_id))["code"] == -32602
    assert "person" in (await ask("tasks/get", {"extensions": {TASKS: {}}}, taskId=task_id))["statusMessage"]
    yes = {"action": "accept", "content": {"approve": True}}
    await ask("tasks/update", taskId=task_id, inputResponses={"other": yes})
    assert (await settled(task_id))["status"] == "input_required"
    await ask("tasks/update", taskId=task_id, inputResponses={key: yes})
    assert (await settled(task_id))["result"]["structuredContent"] == {"text": "later"}
    assert "code" not in await ask("tasks/cancel", taskId=task_id)
    failing = await ask("tools/call", name="send", arguments={"text": "bad"})
    assert (await settled(failing["taskId"]))["result"]["isError"]
    assert world.sent == ["now", "later"]


def test_a_killed_server_resumes_reads_and_asks_about_writes(skctl_serve, tmp_path):
    (tmp_path / "work.py").write_text(SOURCE)
    (tmp_path / "skills.toml").write_text('enable = ["look", "send"]\n[package.work]\npath = "work.py"\n')

    def until(check):
        deadline = time.monotonic() + 60
        while not (found := check()):
            assert time.monotonic() < deadline, server.log.read_text()
            time.sleep(0.03)
        return found

    def logs():
        return [path.read_text() if path.exists() else "" for path in (tmp_path / "look", tmp_path / "send")]

    def status(run_id):
        return server.client.get(f"/v1/runs/{run_id}").json()["status"]

    server = skctl_serve("--isolation", "none")
    for key, name in {"read": "look", "skipped": "send", "retried": "send"}.items():
        server.client.post(f"/v1/skills/{name}", headers=LATER | {"Idempotency-Key": key}).raise_for_status()
    until(lambda: logs() == ["x", "xx"])
    server.process.kill()
    server.process.wait()
    (tmp_path / "gate").touch()

    server = skctl_serve("--isolation", "none")
    until(lambda: logs()[0] == "xx")  # With no request.
    until(lambda: [*map(status, ("read", "skipped", "retried"))] == ["succeeded", "waiting", "waiting"])
    digest = server.client.get("/v1/runs/skipped").json()["steps"][0]["question"]["digest"]
    for given, code in (("stale", 409), (digest, 200)):
        answer = {"action": "skip", "output": {}, "digest": given}
        assert server.client.post("/v1/runs/skipped/resume", json=answer).status_code == code
    [key] = server.client.post(**rpc("tasks/get", {"taskId": "retried"})).json()["result"]["inputRequests"]
    for content in (None, {"action": "retry"}):
        assert status("retried") == "waiting"
        answers = {key: {"action": "accept", "content": content}}
        server.client.post(**rpc("tasks/update", {"taskId": "retried", "inputResponses": answers})).raise_for_status()
    until(lambda: status("skipped") == status("retried") == "succeeded")
    assert logs() == ["xx", "xxx"]


async def test_without_flows_a_call_is_answered_at_once(serve, world, monkeypatch):
    monkeypatch.setitem(sys.modules, "agent_skills_flows", None)
    client = (await serve(world.skills, config())).client
    reply = await client.post("/v1/skills/send", json={"text": "a"}, headers=LATER)
    assert (reply.status_code, reply.json()["data"]) == (200, {"text": "a"})
    assert (await client.post(**rpc("tools/call", {"name": "send"}))).json()["result"]["resultType"] == "complete"
    assert (await client.get("/v1/runs")).status_code == 404
    assert "/v1/runs" not in (await client.get("/openapi.json")).text


def test_a_server_with_no_runs_does_not_import_dbos(tmp_path):
    program = """
import asyncio, json, sys
from agent_skills_runtime import Runtime
from agent_skills_server.gateway import Gateway
async def main():
    async with Runtime([], config={"state": "state"}) as runtime:
        await (gateway := Gateway(runtime)).take_runs()
        assert await gateway.runs.list() == []
        await asyncio.sleep(0.3)
asyncio.run(main())
print(json.dumps([name for name in sys.modules if name.startswith(("sqlalchemy", "dbos", "agent_skills_dbos"))]))
"""
    done = subprocess.run([sys.executable, "-c", program], cwd=tmp_path, capture_output=True, text=True, check=True)
    assert json.loads(done.stdout) == []
