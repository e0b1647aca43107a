"""Tokens, roles, limits and the audit log, through a real server."""

import asyncio
import json
import os
import subprocess
import sys
from collections import Counter
from hashlib import sha256
from itertools import count

import pytest
from agent_skills_core import Effect, File, Input, Output, skill
from agent_skills_runtime import Config, ConfigError, Runtime
from agent_skills_runtime.config import Rate
from agent_skills_server.access.audit import AuditLog
from agent_skills_server.access.enrolling import enrol
from agent_skills_server.access.principal import Principal
from agent_skills_server.access.rates import RateTable
from agent_skills_server.access.tokens import ensure_token
from agent_skills_server.config import Grant, ServerConfig
from agent_skills_server.gateway import Gateway

SOURCE = '''
from agent_skills_core import Effect, Input, Output, skill
class Ask(Input): pass
class Told(Output): text: str
@skill(effect=Effect.READ)
async def {0}_hello(ask: Ask) -> Told:
    """Greet."""
    return Told(text="{1}")
'''


class Ask(Input):
    text: str = ""
    file: File | None = None


class Told(Output):
    number: int


def counter(name, effect=Effect.READ, gate=None, **options):
    numbers = count()

    @skill(name=name, description="Count the calls.", effect=effect, **options)
    async def body(ask: Ask) -> Told:
        if gate:
            await gate.wait()
        return Told(number=next(numbers))

    return body


def caller(name, **grant):
    return {name: {"token_sha256": sha256(name.encode()).hexdigest(), **grant}}


def bearer(token):
    return {"Authorization": f"Bearer {token}"}


def post(server, token, name, arguments=None, **headers):
    return server.client.post(f"/v1/skills/{name}", json=arguments or {}, headers=bearer(token) | headers)


async def test_nothing_crosses_between_five_teams(serve):
    teams = ["red", "blue", "green", "gold", "grey"]
    shared = [counter("all_read", cache_ttl=600), counter("all_write", Effect.WRITE)]
    callers = {team: caller(team, skills=[f"{team}_*", "all_*"])[team] for team in teams}
    server = await serve([*shared, *(counter(f"{team}_job") for team in teams)], {"server": {"caller": callers}})
    for number, team in enumerate(teams):
        assert {
            i for i in teams if f"{i}_job" in (await server.client.get("/v1/skills", headers=bearer(team))).text
        } == {team}
        for name, headers in (("all_read", {}), ("all_write", {"Idempotency-Key": "same"})):
            first, again = [(await post(server, team, name, **headers)).json() for _ in range(2)]
            assert (first["data"], first["cached"]) == ({"number": number}, False)
            assert (again["data"], again["cached"]) == ({"number": number}, True)
        ref = (await server.client.post("/v1/files?name=a.txt", content=b"mine", headers=bearer(team))).json()["ref"]
        for other in teams:
            statuses = [
                (await post(server, other, f"{team}_job")).status_code,
                (await server.client.get(f"/v1/skills/{team}_job", headers=bearer(other))).status_code,
                (await server.client.get(f"/v1/files/{ref}", headers=bearer(other))).status_code,
            ]
            assert statuses == [200 if other == team else 404] * 3
            assert (await post(server, other, f"{other}_job", {"file": {"ref": ref}})).is_success == (other == team)


async def test_roles_decide_what_may_be_called_and_managed(serve):
    callers = caller("eye", role="Viewer", skills="job") | caller("dev", skills="job")
    server = await serve([counter("job")], {"server": {"caller": callers}})
    assert (await server.client.get("/v1/skills/job", headers=bearer("eye"))).status_code == 200
    assert [(await post(server, who, "job")).status_code for who in ("eye", "dev")] == [403, 200]
    for path, statuses in {"me": [200, 200], "packages": [403, 200], "audit": [403, 403]}.items():
        assert [(await server.client.get(f"/v1/{path}", headers=bearer(w))).status_code for w in callers] == statuses
    assert (await server.client.get("/v1/me", headers=bearer("dev"))).json()["skills"] == ["job"]


async def test_host_origin_and_token_are_checked(serve):
    server = await serve([], {"server": {"hosts": ["*.Example.com"], "origins": ["https://app.example.com/"]}})
    cases = [
        ("Host", "localhost:1", 200), ("Host", "[::1]", 200), ("Host", "a.example.com", 200),
        ("Host", "example.org", 403), ("Host", "example.org@localhost", 403), ("Host", "localhost:x", 403),
        ("Origin", server.url, 200), ("Origin", "https://app.example.com", 200),
        ("Origin", "https://example.org", 403), ("Origin", "null", 403),
        ("Authorization", "", 401), ("Authorization", "Bearer wrong", 401),
        ("Authorization", f"bearer {server.token}", 200),
    ]  # fmt: skip
    for name, value, status in cases:
        reply = await server.client.get("/v1/me", headers={name: value})
        assert (reply.status_code, "www-authenticate" in reply.headers) == (status, status == 401), value
    asking = {"Origin": "https://app.example.com", "Access-Control-Request-Method": "POST", "Authorization": ""}
    assert (await server.client.options("/mcp", headers=asking)).headers["access-control-allow-origin"]


async def test_the_first_token_is_shown_once_and_stored_hashed(serve, tmp_path, monkeypatch):
    monkeypatch.delenv("SKCTL_TOKEN")
    config = Config.parse({"state": str(tmp_path / "state")})
    token = ensure_token(config)
    assert ensure_token(config) is None
    assert all(token not in file.read_text() for file in config.state.iterdir())
    assert (await (await serve([])).client.get("/v1/me", headers=bearer(token))).json()["role"] == "admin"


async def test_a_developer_reloads_only_its_own_packages(serve, tmp_path):
    file = tmp_path / "skills.toml"
    file.write_text(
        "\ufeff# Ours\n" + "".join(f'[package.{n}]\npath = "{n}.py"\n' for n in "ab"), "utf-8", newline="\r\n"
    )
    for name in "ab":
        (tmp_path / f"{name}.py").write_text(SOURCE.format(name, "one"))
    token, _ = enrol("dev", {"packages": ["a"]}, file, write=True)
    server = await serve(runtime=Runtime.from_file(file))

    async def reload(who):
        return (await server.client.post("/v1/reload", headers=bearer(who))).status_code

    assert [p["name"] for p in (await server.client.get("/v1/packages", headers=bearer(token))).json()] == ["a"]
    (tmp_path / "a.py").write_text(SOURCE.format("a", "two"))
    assert await reload(token) == 200
    assert (await post(server, token, "a_hello")).json()["data"] == {"text": "two"}
    (tmp_path / "b.py").write_text(SOURCE.format("b", "two"))
    assert [await reload(token), await reload(server.token)] == [403, 200]
    good = file.read_text("utf-8")
    for lines, who, status in [
        ("[skill.b_hello]\ntimeout = 1", token, 403),
        ('skills = ["*"]', token, 403),
        ('rol = "admin"', server.token, 409),
        ("[skill.a_hello]\ntimeout = 1", token, 200),
    ]:
        file.write_text(f"{good}\n{lines}\n", "utf-8")
        assert await reload(who) == status
    newer, _ = enrol("dev", {}, file, write=True)
    assert await reload(server.token) == 200
    assert [(await post(server, who, "a_hello")).status_code for who in (token, newer)] == [401, 200]


async def test_a_developer_is_told_only_the_faults_of_its_own_packages(serve, tmp_path):
    file = tmp_path / "skills.toml"
    file.write_text("".join(f'[package.{n}]\npath = "{n}.py"\n' for n in ("ours", "theirs")))
    for name in ("ours", "theirs"):
        (tmp_path / f"{name}.py").write_text(SOURCE.format(name, "one"))
    token, _ = enrol("dev", {"packages": ["ours"]}, file, write=True)
    server = await serve(runtime=Runtime.from_file(file))
    for name, fault, word, told in [
        ("ours.py", "def (:", "SyntaxError", True),
        ("theirs.py", "def (:", "theirs", False),
        ("skills.toml", "[skill.theirs_helo]", "theirs_hello", False),
    ]:
        good = (tmp_path / name).read_text()
        (tmp_path / name).write_text(f"{good}\n{fault}\n")
        replies = [await server.client.post("/v1/reload", headers=bearer(who)) for who in (token, server.token)]
        assert [(reply.status_code, word in reply.text) for reply in replies] == [(409, told), (409, True)]
        (tmp_path / name).write_text(good)


async def test_a_reload_reaches_the_other_workers_though_this_one_is_up_to_date(serve):
    server, told = await serve([]), []
    server.gateway.reload_others = lambda: told.append(True)
    assert not (await server.client.post("/v1/reload")).json()["changed"]
    assert told


async def test_unreadable_calls_and_files_are_audited_and_tell_of_no_hidden_skill(serve):
    config = {"server": {"caller": caller("dev", skills="job")}, "skill": {"hidden": {"max_body": "1KB"}}}
    client = (await serve([counter("job"), counter("hidden")], config)).client
    assert (await client.post("/v1/skills/job", content="{", headers=bearer("dev"))).status_code == 400
    assert (await client.post("/v1/skills/hidden", content=" " * 2000, headers=bearer("dev"))).status_code == 404
    ref = (await client.post("/v1/files?name=a.txt", content="a")).json()["ref"]
    await client.get(f"/v1/files/{ref}", headers=bearer("dev"))
    assert [(r["caller"], r["action"], r["result"]) for r in (await client.get("/v1/audit")).json()] == [
        ("dev", "download", "not_found"), ("admin", "upload", "success"),
        ("dev", "call", "not_found"), ("dev", "call", "invalid_input"),
    ]  # fmt: skip
    assert 'did you mean \\"caller' in (await client.get("/v1/audit?caler=dev")).text


async def test_refused_calls_count_against_the_rate_and_push_no_record_out(serve):
    server = await serve([counter("job")], {"server": {"audit_size": "20KB"}})
    limited = Principal("dev", [Grant(rate_limit="2/day")])
    await post(server, server.token, "job")
    kinds = [(await server.gateway.run(limited, "job", {})).error.kind for _ in range(300)]
    assert kinds == ["not_found"] * 2 + ["rate_limited"] * 298
    assert [r["result"] for r in await server.gateway.audit.latest(10, "admin")] == ["success"]


async def test_the_records_of_several_workers_come_newest_first(tmp_path):
    logs = [AuditLog(tmp_path, lambda: 1 << 20) for _ in range(2)]
    for number in range(6):
        logs[number % 2].record("dev", "call", "success", number=number)
        await asyncio.sleep(0.002)
    logs[1].flush()
    assert [record["number"] for record in await logs[0].latest(3)] == [5, 4, 3]


@pytest.mark.parametrize(
    ("table", "words"),
    [
        ({"host": "a"}, 'did you mean "hosts"'),
        ({"caller": {"a": {"token": "hunter2"}}}, "stored hashed"),
        ({"caller": {"a": {"token_sha256": "hunter2"}}}, "not the token"),
        ({"caller": caller("admin")}, "built-in"),
        ({"caller": caller("a:b")}, "name is up to"),
        ({"caller": caller("a") | {"b": caller("a")["a"]}}, "same token"),
        ({"caller": caller("a", role="admin", skills=["x"])}, "every skill"),
        ({"oidc": {"issuer": "http://example.com", "audience": "a"}}, "https://"),
        ({"oidc": {"issuer": "https://example.com"}}, "audience"),
    ],
)
def test_a_bad_table_says_what_to_fix(table, words):
    with pytest.raises(ConfigError, match=words) as caught:
        ServerConfig.of(Config.parse({"server": table}))
    assert "hunter2" not in str(caught.value)


def test_an_allowance_returns_in_time(tmp_path, monkeypatch):
    table, rate = RateTable(tmp_path / "rates"), Rate(3, 60)
    for now, waits in [(1000, [0, 0, 0, 20]), (1020, [0, 20]), (500, [20]), (2000, [0, 0, 0, 20])]:
        monkeypatch.setattr("time.time_ns", lambda now=now: now * 10**9)
        assert [table.take("a", rate) for _ in waits] == waits
    assert table.take("b", rate) == 0
    table.close()


@pytest.mark.skipif(os.name == "nt", reason="workers need fork")
def test_workers_share_rate_limits_and_reloads(skctl_serve, tmp_path):
    def make_token(*flags):
        command = [sys.executable, "-m", "skctl", "token", *flags, "--write"]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True).stdout.strip()

    (tmp_path / "a.py").write_text(SOURCE.format("a", "one"))
    (tmp_path / "skills.toml").write_text('[package.a]\npath = "a.py"\nisolation = "none"\n')
    headers = bearer(make_token("team", "--skill", "a_*", "--rate-limit", "10/day")) | {"Connection": "close"}
    client = skctl_serve("--workers", "2").client
    replies = [client.post("/v1/skills/a_hello", json={}, headers=headers) for _ in range(40)]
    assert [reply.status_code for reply in replies] == [200] * 10 + [429] * 30
    assert int(replies[-1].headers["retry-after"]) > 8000
    make_token("team")
    assert client.post("/v1/reload").status_code == 200
    assert any(all(client.get("/v1/me", headers=headers).status_code == 401 for _ in range(60)) for _ in range(200))


async def test_slow_calls_leave_room_for_quick_ones(tmp_path):
    gate, local = asyncio.Event(), Principal.local()
    skills = [counter("slow", gate=gate), counter("slower", gate=gate), counter("quick")]
    async with Runtime(skills, config={"state": str(tmp_path)}) as runtime:
        gateway = Gateway(runtime)
        slow = [asyncio.create_task(gateway.run(local, name, {})) for name in ["slow"] * 2100 + ["slower"] * 2100]
        shed = await slow[-1]
        assert (shed.error.kind, shed.error.retry_after, shed.error.applied) == ("unavailable", 1, False)
        quick = await asyncio.gather(*(gateway.run(local, "quick", {}) for _ in range(1000)))
        assert {outcome.status for outcome in quick} == {"success"}
        gate.set()
        served = Counter(outcome.skill for outcome in await asyncio.gather(*slow) if outcome.error is None)
        assert served == {"slow": 2048, "slower": 1024}
        gateway.close()


async def test_the_audit_log_has_refusals_but_no_payloads_and_is_bounded(serve, tmp_path):
    server = await serve([counter("job")], {"server": {"audit_size": "20KB", "caller": caller("dev", skills="job")}})
    for _ in range(300):
        await server.gateway.run(Principal.local(), "job", {})
    await post(server, "dev", "job", {"text": "hunter2"})
    await post(server, "dev", "job", {"hunter2": 1})
    await post(server, "hunter2", "job")
    await post(server, "dev", "other")
    records = (await server.client.get("/v1/audit?limit=4")).json()
    assert [(r["caller"], r["result"]) for r in records] == [
        ("dev", "not_found"), (None, "invalid_token"), ("dev", "invalid_input"), ("dev", "success"),
    ]  # fmt: skip
    assert len((await server.client.get("/v1/audit?caller=dev")).json()) == 3
    assert (await server.client.get("/v1/audit?limit=x")).status_code == 400
    await server.stop()
    text = "".join(file.read_text() for file in (tmp_path / "state").glob("audit*.jsonl"))
    assert "hunter2" not in text
    assert len(text) <= 20 * 1024
    assert [json.loads(line)["action"] for line in text.splitlines()].count("audit") == 2
