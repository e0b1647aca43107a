import ssl

import pytest
import trustme
from agent_skills_core import Network, SkillError
from agent_skills_net import open_client


async def get(network, url):
    async with open_client(network) as http:
        try:
            return (await http.get(url, follow_redirects=True)).text
        except SkillError as error:
            assert error.applied is False
            return error.kind


@pytest.fixture
def authority(tmp_path):
    authority, context = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("a.test").configure_cert(context)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    return str(tmp_path / "ca.pem"), context


@pytest.mark.parametrize("host", ["127.0.0.1", "a.test", "127.1", "2130706433", "0x7f000001", "[::ffff:127.0.0.1]"])
async def test_loopback_is_not_public_however_it_is_spelled(site, host):
    assert await get(["public"], f"http://{host}:{site.port}") == "forbidden"
    assert not site.writers


async def test_a_name_is_looked_up_once_and_only_if_it_could_be_allowed(site, lookups):
    assert await get(["a.test"], f"http://a.test:{site.port}") == "ok"
    assert await get(["a.test"], f"http://b.test:{site.port}") == "forbidden"
    assert lookups == ["a.test"]


@pytest.mark.parametrize("host", ["127.0.0.1", "a.test"])
async def test_each_hop_is_checked(site, start_site, host):
    other = await start_site()
    site.answer(302, {"Location": f"http://{host}:{other.port}"})
    assert await get([f"127.0.0.1:{site.port}"], f"http://{host}:{site.port}") == "forbidden"
    assert site.requests and not other.writers


async def test_certificates_are_checked(start_site, authority):
    ca_file, context = authority
    port = (await start_site(context)).port
    assert await get(Network(["*.test"], ca_file=ca_file), f"https://a.test:{port}") == "ok"
    assert await get(Network(["*.test"], ca_file=ca_file), f"https://b.test:{port}") == "rejected"
    assert await get(["*.test"], f"https://a.test:{port}") == "rejected"
    assert await get(Network(["*.test"], ca_file=f"{ca_file}.gone"), f"https://a.test:{port}") == "misconfigured"


async def test_a_proxy_gets_the_checked_address_or_a_name_that_a_rule_has(site, closed_port):
    proxies, url = {"http": site.url.replace("http://", "a:b@")}, f"http://a.test:{closed_port}/x"
    assert await get(Network(["public"], proxies), url) == "forbidden"
    assert await get(Network(["public"], proxies), f"http://127.0.0.1:{site.port}") == "forbidden"
    assert await get(Network(["public"], proxies), "http://missing.test") == "unavailable"
    assert not site.writers
    assert await get(Network(["127.0.0.1"], proxies), url) == "ok"
    assert await get(Network(["a.test"], proxies), url) == "ok"
    assert await get(Network(["127.0.0.1"], proxies), url.replace("a.test", "0x7f.1")) == "ok"
    assert [request.split()[1] for request in site.requests] == [
        url.replace("a.test", host) for host in ("127.0.0.1", "a.test", "127.0.0.1")
    ]
    assert "host: a.test" in site.requests[0] and "proxy-authorization: basic ytpi" in site.requests[0]


async def test_tls_through_a_proxy_is_checked_against_the_name(site, authority, closed_port):
    async def tunnel(writer):
        writer.write(b"HTTP/1.1 200 OK\r\n\r\n")
        await writer.start_tls(authority[1])

    network = Network(["127.0.0.1"], {"https": site.url}, authority[0])
    site.replies.append(tunnel)
    assert await get(network, f"https://a.test:{closed_port}") == "ok"
    assert site.requests[0].startswith(f"connect 127.0.0.1:{closed_port} ")
    site.answer(407)
    assert await get(network, f"https://a.test:{closed_port}") == "misconfigured"


@pytest.mark.parametrize(("no", "expected"), [("*", "ok"), ("<local>, .test", "ok"), ("b.test", "unavailable")])
async def test_no_proxy(site, closed_port, no, expected):
    network = Network(["a.test"], {"http": f"http://127.0.0.1:{closed_port}", "no": no})
    assert await get(network, f"http://a.test:{site.port}") == expected


async def test_a_proxy_of_another_kind_is_not_passed_by(site):
    assert await get(Network(["127.0.0.1"], {"http": f"socks5://127.0.0.1:{site.port}"}), site.url) == "misconfigured"
