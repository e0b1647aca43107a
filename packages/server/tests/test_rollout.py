import asyncio
import json
import re
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from hashlib import sha256
from pathlib import Path

import pytest
from agent_skills_runtime import Runtime
from skctl.console import Console
from skctl.dispatch import dispatch

SKILL = '''
import os, pathlib
from agent_skills_core import Effect, Input, Output, skill
here = pathlib.Path(FOLDER)
(here / "ran-EDITION").touch()
if (here / "fail-EDITION").exists():
    os.close(os.open(here / "first-EDITION", os.O_CREAT | os.O_EXCL))

class Ask(Input):
    pass

class Told(Output):
    edition: int

@skill(effect=Effect.WRITE)
async def edition(ask: Ask) -> Told:
    """Say which edition runs."""
    return Told(edition=EDITION)
'''


def place(folder, edition, more=""):
    folder.mkdir(exist_ok=True)
    (folder / f"e{edition}.py").write_text(SKILL.replace("EDITION", str(edition)).replace("FOLDER", repr(str(folder))))
    (folder / "skills.toml").write_text(f'[package.shop]\npath = "e{edition}.py"\n{more}')
    return folder / "skills.toml"


@pytest.fixture
def skctl(tmp_path):
    def run(*argv):
        with (tmp_path / "out").open("w") as out:
            code = dispatch(list(map(str, argv)), Console(out.fileno(), out.fileno()))
        return code, (tmp_path / "out").read_text()

    return run


@pytest.mark.skipif(sys.platform == "win32", reason="needs fork")
def test_three_servers_under_load_lose_no_call(skctl_serve, skctl, tmp_path):
    folders = [tmp_path / name for name in "abc"]
    flags = [("--workers", "2", "--isolation", "none"), (), ("--isolation", "none")]
    servers = [skctl_serve("--config", place(f, 1), *more) for f, more in zip(folders, flags, strict=True)]
    (tmp_path / "token").write_text(f"\ufeff{servers[0].token}\r\n")
    table = f'[deploy.prod]\nservers = {[s.url for s in servers]}\ntoken = {{ file = "../token" }}\n'
    done = threading.Event()

    def call(server):
        return server.client.post("/v1/skills/edition", json={}, headers={"Connection": "close"}).json()

    def load(server):
        replies = []
        while not done.wait(0.01):
            replies.append(call(server))
        return replies

    def deploy(edition, copies):
        for folder in copies:
            place(folder, edition)
        _, text = skctl("deploy", "--env", "prod", "--json", "--config", place(tmp_path / "git", edition, table))
        running = [{call(server)["data"]["edition"] for _ in range(8)} for server in servers]
        return [step["status"] for step in json.loads(text)["servers"]], running, text

    with ThreadPoolExecutor(6) as pool:
        loads = [pool.submit(load, server) for server in servers * 2]
        try:
            assert deploy(2, folders)[:2] == (["deployed"] * 3, [{2}] * 3)
            assert deploy(2, [])[0] == ["unchanged"] * 3
            place(folders[1], 9)
            statuses, running, text = deploy(3, folders[::2])
            assert (statuses, running) == (["deployed", "failed", "skipped"], [{3}, {2}, {2}])
            assert "not the expected one" in text and not (folders[1] / "ran-9").exists()
            (folders[0] / "fail-4").touch()  # Only one of the two processes can load it.
            assert deploy(4, folders)[:2] == (["failed", "skipped", "skipped"], [{3}, {2}, {2}])
            assert deploy(5, folders)[:2] == (["deployed"] * 3, [{5}] * 3)
        finally:
            done.set()
    assert all({reply["status"] for reply in each.result()} == {"success"} for each in loads)

    line = re.search(r"HEALTHCHECK .* CMD (.*)", (Path(__file__).parents[3] / "Dockerfile").read_text())[1]
    health = [sys.executable, *json.loads(line.replace("8000", servers[2].url.rpartition(":")[2]))[1:]]
    assert subprocess.run(health, check=False).returncode == 0


async def test_check_shows_changes_and_no_secret_and_requests_name_no_code(serve, skctl, tmp_path, monkeypatch):
    caller = f'[server.caller.dev]\ntoken_sha256 = "{sha256(b"dev").hexdigest()}"\n'
    spare = '[package.spare]\nenabled = false\npath = "x.py"\nsettings = { path = "hush-%s" }\n'
    server = await serve(runtime=Runtime.from_file(place(tmp_path / "a", 1, spare % 1 + caller)))
    place(tmp_path / "a", 2)
    more = f'{spare % 2}[skill.edition]\ntimeout = 3\n[deploy.prod]\nservers = "{server.url}"\n'
    file = place(tmp_path / "git", 2, more)
    code, text = await asyncio.to_thread(skctl, "check", file, "--env", "prod")
    assert (code, text.splitlines()[2:]) == (
        0,
        [
            '  ~ package.shop.path: "e1.py" -> "e2.py"',
            "  ~ package.spare.settings.path: (hidden) -> (hidden)",
            "  - server.caller.dev.token_sha256 = (hidden)",
            "  + skill.edition.timeout = 3",
        ],
    )
    order = {"digest": "0" * 64, "timeout": 30}
    assert (await server.client.post("/v1/deploy", json=order | {"config": file.read_text()})).status_code == 400
    assert (await server.client.post("/v1/deploy", json=order)).status_code == 409
    assert not list(tmp_path.glob("*/ran-2"))
    for token, expected in [("dev", 4), ("unknown", 4), ("", 1)]:
        monkeypatch.setenv("SKCTL_TOKEN", token)
        assert (await asyncio.to_thread(skctl, "deploy", "--config", file, "--env", "prod"))[0] == expected
    monkeypatch.setenv("SKCTL_TOKEN", server.token)
    await server.stop()
    code, text = skctl("deploy", "--config", file, "--env", "prod", "--timeout", "0.1")
    assert code == 2 and "not asked to reload" in text
    assert skctl("check", file, "--env", "prod")[0] == 2
    assert 'did you mean "prod"' in skctl("check", file, "--env", "prd")[1]


@pytest.mark.parametrize(
    ("text", "code", "said"),
    [
        ('\ufeffdatabase = { file = "absent" }\r\n', 0, "is valid"),
        ("[server]\nmax_bdy = 1", 1, "max_body"),
        ('[package.a]\npath = "absent.py"', 1, "does not exist"),
        ('[deploy.a]\nservers = "https://a.example"\ntoken = "hush"', 1, "does not belong in git"),
        ('[deploy.a]\nservers = "http://a.example"', 1, "unencrypted"),
        ('[deploy.a]\nserver = "https://a.example"', 1, 'did you mean "servers"'),
    ],
)
def test_check_needs_no_secret(skctl, tmp_path, monkeypatch, text, code, said):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "skills.toml").write_text(text)
    result = skctl("check")
    assert result[0] == code and said in result[1] and "hush" not in result[1]
