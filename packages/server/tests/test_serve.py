import os
import signal
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest
from agent_skills_runtime import Config
from agent_skills_runtime.outline import digest

SKILLS = '''
import asyncio, os, pathlib
from agent_skills_core import Effect, Input, Output, skill

class Order(Input):
    wait: bool = False

class Done(Output):
    pid: int

@skill(effect=Effect.WRITE)
async def order(given: Order) -> Done:
    """Add a line to a file."""
    with open("orders", "a") as file:
        file.write("x")
    while given.wait and not pathlib.Path("go").exists():
        await asyncio.sleep(0.01)
    return Done(pid=os.getpid())
'''
CONFIG = '[package.shop]\npath = "shop.py"\n'
FRESH = {"Connection": "close"}
pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")


@pytest.fixture(autouse=True)
def project(tmp_path):
    (tmp_path / "shop.py").write_text(SKILLS)
    (tmp_path / "skills.toml").write_text(CONFIG)


def until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def refuses(url):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", int(url.rpartition(":")[2]))) != 0


@pytest.mark.parametrize("workers", ["1", "2"])
def test_sigterm_lets_an_isolated_write_finish(skctl_serve, tmp_path, workers):
    server = skctl_serve("--workers", workers)
    assert server.client.get("/v1/skills/order").json()["isolation"] == "process"
    with ThreadPoolExecutor() as pool:
        reply = pool.submit(server.client.post, "/v1/skills/order", json={"wait": True})
        until((tmp_path / "orders").exists)
        server.process.terminate()
        until(lambda: refuses(server.url))
        (tmp_path / "go").touch()
        assert reply.result().json()["status"] == "success"
    assert server.process.wait(60) == 0


def test_workers_reload_share_state_are_replaced_and_end_with_their_parent(skctl_serve, tmp_path):
    server = skctl_serve("--workers", "2", "--isolation", "none")
    parent = psutil.Process(server.process.pid)
    first, second = parent.children()
    (tmp_path / "skills.toml").write_text(CONFIG + "[skill.order]\napproval = true\n")
    server.process.send_signal(signal.SIGHUP)
    until(lambda: server.log.read_text().count("applied the new config") == 2)

    def call(paused, **headers):
        paused.suspend()
        try:
            until(lambda: paused.status() == psutil.STATUS_STOPPED)
            return server.client.post("/v1/skills/order", headers=FRESH | headers).json()
        finally:
            paused.resume()

    yes = {"Approval-Token": call(first)["error"]["approval"]["token"]}
    assert call(second, **yes, **{"Idempotency-Key": "k"})["data"] == {"pid": first.pid}
    assert call(first, **yes, **{"Idempotency-Key": "k"})["data"] == {"pid": first.pid}
    assert call(first, **yes)["error"]["kind"] == "approval_required"
    assert (tmp_path / "orders").read_text() == "x"
    first.kill()
    until(lambda: len(set(parent.children()) - {first}) == 2)
    family = parent.children(recursive=True)
    parent.kill()
    until(lambda: all(map(gone, family)))


def test_a_replacement_serves_only_what_the_server_has_accepted(skctl_serve, tmp_path):
    server = skctl_serve("--workers", "2", "--isolation", "none")
    first, second = psutil.Process(server.process.pid).children()

    def deploy():
        order = {"digest": digest(Config.load(tmp_path / "skills.toml")), "timeout": 30}
        return server.client.post("/v1/deploy", json=order, headers=FRESH)

    def call(**arguments):
        return server.client.post("/v1/skills/order", json=arguments, headers=FRESH).json()["data"]["pid"]

    (tmp_path / "shop.py").write_text(SKILLS.replace(" wait:", " linger:").replace(".wait", ".linger"))
    assert "breaks its callers" in deploy().text
    first.kill()
    until(lambda: "stays out of service" in server.log.read_text())
    assert {call(wait=False) for _ in range(8)} == {second.pid}

    (tmp_path / "skills.toml").write_text(CONFIG + 'version = "2.0.0"\n')
    assert deploy().status_code == 200  # It does not wait for the missing process.
    second.kill()
    until(lambda: gone(second))
    assert call(linger=False) not in (first.pid, second.pid)


def test_a_first_token_is_shown_and_watch_reloads(skctl_serve, tmp_path):
    server = skctl_serve("--watch", "--isolation", "none", env={"SKCTL_TOKEN": ""})
    token = server.log.read_text().partition("shown only now: ")[2].split()[0]
    server.client.headers["Authorization"] = f"Bearer {token}"
    (tmp_path / "shop.py").write_text(SKILLS.replace("Add a line", "Append"))
    until(lambda: "Append" in server.client.get("/v1/skills/order").json()["description"])
    server.process.send_signal(signal.SIGINT)
    assert server.process.wait(60) == 0


def test_a_server_that_cannot_start_says_why_once(tmp_path):
    (tmp_path / "skills.toml").write_text("[server]\nmax_bdy = 1\n")
    with socket.create_server(("127.0.0.1", 0)) as taken:
        for flags, code, cause in [
            (["--port", str(taken.getsockname()[1])], 2, "cannot listen"),
            (["--port", "0", "--workers", "2"], 1, "max_bdy"),
            (["--port", "70000"], 1, "0 to 65535"),
        ]:
            command = [sys.executable, "-m", "skctl", "serve", *flags]
            done = subprocess.run(command, cwd=tmp_path, env=os.environ, capture_output=True, text=True, check=False)
            assert (done.returncode, done.stderr.count(cause)) == (code, 1), done.stderr
