"""A sandbox reaches its `network`, and nothing else. Every name here is made to mean the test's own loopback."""

import asyncio
import json
import shutil
import socket
import ssl
import struct
import threading
from contextlib import AsyncExitStack, suppress
from pathlib import Path
from types import SimpleNamespace

import pytest
import trustme
from agent_skills_runtime import Runtime
from agent_skills_runtime.sandbox.network.gateway import CONNECTIONS

pytestmark = pytest.mark.skipif(not shutil.which("bwrap"), reason="bubblewrap is not installed: run .ci/programs")
DIALER = {"path": str(Path(__file__).parent / "sample" / "dialer.py"), "isolation": "sandbox", "proxy": "none"}


async def web(reader, writer):
    await reader.readuntil(b"\r\n\r\n")
    writer.write(b"HTTP/1.1 200 OK\r\nContent-Length: 5\r\nConnection: close\r\n\r\nhello")


async def mail(reader, writer):
    for line in (b"220 hello\r\n", b"250 OK\r\n", b"221 bye\r\n"):
        writer.write(line)
        await reader.readline()


async def echo(reader, writer):
    writer.write(await reader.read())


async def cut(reader, writer):
    await reader.read()
    writer.get_extra_info("socket").setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))


@pytest.fixture
async def world(monkeypatch, tmp_path):
    asked, reached, real = [], [], socket.getaddrinfo

    def resolve(host, *rest, **more):
        asked.append(host)
        return real("127.0.0.1", *rest, **more)

    monkeypatch.setattr(socket, "getaddrinfo", resolve)
    async with AsyncExitStack() as stack:

        async def listen(talk, **options):
            async def serve(reader, writer):
                reached.append(writer.get_extra_info("sockname")[1])
                with suppress(OSError, EOFError):
                    await talk(reader, writer)
                writer.close()

            server = await stack.enter_async_context(await asyncio.start_server(serve, "127.0.0.1", 0, **options))
            return server.sockets[0].getsockname()[1]

        async def start(section):
            config = {"state": tmp_path / "state", "package": {"dialer": section}}
            return await stack.enter_async_context(Runtime([], config=config))

        yield SimpleNamespace(listen=listen, start=start, asked=asked, reached=reached)


async def test_clients_reach_what_is_listed_and_are_told_what_is_not(world, postgres_server, until):
    site, smtp, mirror, other, cutter = [await world.listen(talk) for talk in (web, mail, echo, web, cut)]
    cases = [("own", site, "hello"), ("httpx", site, "hello"), ("smtplib", smtp, "250")]
    cases += [("psycopg", postgres_server.port, "hello"), ("echo", mirror, "3000000")]
    rules = [f"{host}:{port}" for _, port, _ in cases for host in ("127.0.0.1", "*.corp.test")]
    runtime = await world.start(DIALER | {"network": [*rules, f"public:{other}", f"localhost:{cutter}"]})

    for client, port, text in cases:
        for host in ("127.0.0.1", "a.corp.test", "localhost"):
            assert await runtime.call("dial", {"client": client, "host": host, "port": port}) == {"text": text}
        for host, closed in (("127.0.0.1", other), ("unlisted.test", port), ("private.test", other)):
            outcome = await runtime.run("dial", {"client": client, "host": host, "port": closed})
            assert (outcome.error.kind, outcome.attempts) == ("forbidden", 1), (client, host, outcome.error)
            assert f'add "{host}:{closed}" to its `network`' in outcome.error.message
    assert other not in world.reached
    assert set(world.asked) - {"127.0.0.1"} == {"a.corp.test", "private.test"}

    assert (await runtime.run("dial", {"client": "echo", "port": cutter})).error.kind == "internal"
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        flooded = await runtime.call("dial", {"client": "flood", "port": unused.getsockname()[1]})
    assert flooded == {"text": "0"}
    assert 0 < int((await runtime.call("dial", {"client": "flood", "port": mirror}))["text"]) <= CONNECTIONS
    await runtime.aclose()
    await until(lambda: all(thread.name != "skill-network" for thread in threading.enumerate()))


async def test_https_is_verified_inside(world, tmp_path):
    authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("a.corp.test").configure_cert(context)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    port = await world.listen(web, ssl=context)
    runtime = await world.start(DIALER | {"network": [f"*.corp.test:{port}"], "ca_file": tmp_path / "ca.pem"})
    order = {"client": "https", "host": "a.corp.test", "port": port}
    assert await runtime.call("dial", order) == {"text": "hello"}
    assert "certificate" in (await runtime.run("dial", order | {"host": "b.corp.test"}, retries=0)).error.message


@pytest.mark.skipif(not shutil.which("node"), reason="Node is not installed: run .ci/programs")
@pytest.mark.parametrize(("listed", "wrap"), [(True, []), (False, []), (True, ["env"])])
async def test_a_command_has_only_the_network_it_is_given(world, tmp_path, listed, wrap):
    port = await world.listen(web)
    (folder := tmp_path / "dialer").mkdir()
    script = f"fetch('http://a.test:{port}').then(r => r.text()).then(text => console.log(JSON.stringify({{text}})))"
    (folder / "main.js").write_text(script)
    anything = {"type": "object"}
    skill = {"name": "dial", "description": "Fetch.", "effect": "read"}
    skill |= {"input_schema": anything, "output_schema": anything}
    manifest = {
        "format": 1,
        "protocol": "one-shot",
        "version": "1.0.0",
        "command": ["node", "main.js"],
        "skills": [skill],
    }
    (folder / "skill.json").write_text(json.dumps(manifest))
    section = {"command": str(folder), "isolation": "sandbox", "wrap": wrap}
    section |= {"network": ["a.test"]} if listed else {}
    outcome = await (await world.start(section)).run("dial")
    if listed:
        assert outcome.data == {"text": "hello"}
    else:
        assert (outcome.error.kind, world.asked, world.reached) == ("forbidden", [], [])
        assert f"a.test:{port}" in outcome.error.message
