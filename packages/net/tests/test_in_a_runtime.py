import runpy
from pathlib import Path

import pytest
from agent_skills_core import SkillError
from agent_skills_core.testing import Harness
from agent_skills_runtime import Runtime
from agent_skills_runtime.config import Config, ConfigError

SAMPLE = Path(__file__).with_name("sample_skills.py")


def runtime_with(tmp_path, skill=None, **package):
    config = {
        "enable": ["visit"],
        "state": str(tmp_path),
        "package": {"sample": {"path": str(SAMPLE), **package}},
        "skill": {"visit": {"retries": 0, "breaker_failures": 1, **(skill or {})}},
    }
    return Runtime(config=config)


@pytest.mark.parametrize("isolation", ["none", "process"])
async def test_a_call_has_its_packages_network_and_its_own_state(tmp_path, site, closed_port, isolation):
    network = [f"a.test:{closed_port}"]
    async with runtime_with(tmp_path, isolation=isolation, network=network, proxy=site.url) as runtime:

        async def run(**steps):
            error = (await runtime.run("visit", {"url": f"http://{network[0]}", **steps})).error
            return error and (error.kind, error.applied)

        assert await run(url=site.url) == ("forbidden", False)
        site.answer(headers={"Set-Cookie": "s=1"})
        assert await run(methods=["GET", "GET"]) is None
        assert await run() is None
        assert ["s=1" in request for request in site.requests] == [False, True, False]
        for first, applied in (("POST", None), ("GET", False)):
            site.answer()
            site.answer(429)
            assert await run(methods=[first, "POST"]) == ("rate_limited", applied)
        for chosen in (True, True, False):
            site.answer(503)
            assert await run(chosen=chosen) == ("unavailable", None)
        assert await run() == ("circuit_open", False)


async def test_a_chosen_host_that_hangs_does_not_open_the_breaker(tmp_path, site):
    async with runtime_with(tmp_path, {"timeout": 2}, network="127.0.0.1") as runtime:
        await runtime.call("visit", {"url": site.url}, timeout=30)
        site.replies.append(b"")
        assert (await runtime.run("visit", {"url": site.url, "chosen": True})).error.kind == "timeout"
        assert await runtime.call("visit", {"url": site.url}) == {"text": "ok"}


async def test_the_hosts_proxy_variables_are_used_but_not_for_loopback(tmp_path, site, closed_port, monkeypatch):
    monkeypatch.setenv("HTTP_PROXY", site.url)
    async with runtime_with(tmp_path, network=["a.test", "127.0.0.1"]) as runtime:
        await runtime.call("visit", {"url": f"http://a.test:{closed_port}/"})
        await runtime.call("visit", {"url": site.url})
    assert [request.split()[1] for request in site.requests] == [f"http://a.test:{closed_port}/", "/"]


async def test_the_test_kit_takes_a_network(site):
    visit = runpy.run_path(str(SAMPLE))["visit"]
    async with Harness(visit, network=["127.0.0.1"]) as harness:
        assert (await harness.call({"url": site.url})).text == "ok"
    async with Harness(visit) as harness:
        with pytest.raises(SkillError, match=f'add "127.0.0.1:{site.port}"'):
            await harness.call({"url": site.url})


@pytest.mark.parametrize("table", [{"network": ["https://a.test/hunter2"]}, {"proxy": "socks5://a:hunter2@a.test"}])
def test_the_keys_are_checked_when_the_config_loads(table):
    with pytest.raises(ConfigError, match=f"package.web.{next(iter(table))}.*write") as caught:
        Config.parse({"package": {"web": table}})
    assert "hunter2" not in str(caught.value)
