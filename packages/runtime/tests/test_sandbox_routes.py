import asyncio

import dns.message
import pytest
from agent_skills_core import Network
from agent_skills_runtime.sandbox.network import names, routes
from agent_skills_runtime.sandbox.network.gateway import inside

PUBLIC, PRIVATE = "93.184.215.14", "10.0.0.5"


@pytest.mark.parametrize(
    ("rules", "host", "allowed", "looked_up"),
    [
        ([], "a.example", [], False),
        (["a.example:25"], "a.example", [PRIVATE, PUBLIC], True),
        (["a.example:26", "public:443"], "a.example", [], False),
        (["*.corp.example"], "db.corp.example", [PRIVATE, PUBLIC], True),
        (["*.corp.example"], "xcorp.example", [], False),
        (["public"], "a.example", [PUBLIC], True),
        (["public"], PRIVATE, [], False),
        (["public"], "localhost", [], False),
        (["public"], "198.18.0.1", [], False),
        (["10.0.0.0/8"], PRIVATE, [PRIVATE], False),
        (["10.0.0.0/8"], "a.example", [], False),
        (["localhost:25"], "::1", ["::1"], False),
        (["127.0.0.1"], "localhost", ["127.0.0.1"], False),
    ],
)
async def test_the_decision(rules, host, allowed, looked_up):
    asked = []

    async def resolve(name, port):
        asked.append(name)
        return [PRIVATE, PUBLIC]

    if allowed:
        assert await routes.targets(Network(rules), host, 25, resolve) == allowed
    else:
        with pytest.raises(routes.Refused):
            await routes.targets(Network(rules), host, 25, resolve)
    assert bool(asked) == looked_up


def test_the_proxy_serves_web_ports_and_stays_in_the_host():
    network = Network(["public"], {"https": "http://u:secret@proxy", "no": ".corp.example,10.0.0.0/8"})
    assert routes.proxy_for(network, "a.example", 443) == "http://u:secret@proxy"
    for host, port in [("a.example", 587), ("a.example", 80), ("x.corp.example", 443), (PRIVATE, 443)]:
        assert routes.proxy_for(network, host, port) is None
    assert "secret" not in str(inside(network).to_json())


async def test_a_tunnel_through_the_proxy():
    heard = []

    async def proxy(reader, writer):
        heard.append(await reader.readuntil(b"\r\n\r\n"))
        writer.write(b"HTTP/1.1 200 OK\r\n\r\nhello" if b"good" in heard[-1] else b"HTTP/1.1 403 No\r\n\r\n")
        writer.close()

    async with await asyncio.start_server(proxy, "127.0.0.1", 0) as server:
        network = Network(["*.example"], {"https": f"u:p%40@127.0.0.1:{server.sockets[0].getsockname()[1]}"})
        reader, writer = await routes.dial(network, "good.example", 443)
        assert await reader.read() == b"hello"
        writer.close()
        with pytest.raises(OSError, match="would not connect"):
            await routes.dial(network, "bad.example", 443)
        with pytest.raises(routes.Refused):
            await routes.dial(network, "localhost", 443)
    assert len(heard) == 2
    assert heard[0].startswith(b"CONNECT good.example:443 ")
    assert b"Basic dTpwQA==" in heard[0]


def test_stand_ins_are_stable_and_bounded():
    table = names.Names()

    def ask(name, kind="A"):
        return dns.message.from_wire(table.answer(dns.message.make_query(name, kind).to_wire()))

    address = ask("A.example").answer[0][0].address
    assert (table.host(address), table.address("a.example")) == ("a.example", address)
    assert not ask("a.example", "AAAA").answer
    assert ask("a\\010b.example").rcode() == 3
    for number in range(4096):
        table.address(f"n{number}")
    assert table.host(address) == address
