"""Real servers on loopback: one on the test's own event loop, and one started by `skctl serve`."""

import asyncio
import os
import re
import subprocess
import sys
import time
from contextlib import AsyncExitStack
from types import SimpleNamespace

import httpx
import pytest
from agent_skills_runtime import Runtime

TOKEN = "test-admin-token-0123456789abcdef"
AUTH = {"Authorization": f"Bearer {TOKEN}"}


@pytest.fixture
async def serve(tmp_path, monkeypatch):
    """`await serve(skills, config)` has `.url`, `.token`, `.client` (an admin's), `.runtime` and `.gateway`."""
    from agent_skills_server.gateway import Gateway
    from agent_skills_server.serve import HttpServer, listen

    monkeypatch.setenv("SKCTL_TOKEN", TOKEN)
    async with AsyncExitStack() as stack:

        async def start(skills=None, config=None, *, runtime=None, **options):
            config = {"state": str(tmp_path / "state"), **(config or {})}
            runtime = await stack.enter_async_context(runtime or Runtime(skills, config=config, **options))
            gateway, listener = Gateway(runtime), stack.enter_context(listen("127.0.0.1", 0))
            url = f"http://127.0.0.1:{listener.getsockname()[1]}"
            server = HttpServer(gateway)
            task = asyncio.create_task(server.serve([listener]))

            async def stop():
                server.should_exit = True
                await task

            stack.push_async_callback(stop)
            client = httpx.AsyncClient(base_url=url, headers=AUTH, timeout=60, trust_env=False, verify=False)
            await stack.enter_async_context(client)
            await client.get("/healthz")
            return SimpleNamespace(url=url, token=TOKEN, client=client, runtime=runtime, gateway=gateway, stop=stop)

        yield start


@pytest.fixture
def skctl_serve(tmp_path):
    """`skctl_serve(*flags)` runs in `tmp_path`, and has `.url`, `.token`, `.client`, `.process` and `.log` (a path)."""
    started = []

    def start(*flags, env=None):
        log = tmp_path / f"serve-{len(started)}.log"
        with log.open("wb") as output:
            process = subprocess.Popen(
                [sys.executable, "-m", "skctl", "serve", "--port", "0", *flags],
                cwd=tmp_path,
                env={**os.environ, "SKCTL_TOKEN": TOKEN, **(env or {})},
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
            )
        client = httpx.Client(headers=AUTH, timeout=60, trust_env=False, verify=False)
        started.append((process, client))
        deadline = time.monotonic() + 90
        while not (found := re.search(r"Serving .*(http://\S+)\n", log.read_text())):
            assert process.poll() is None and time.monotonic() < deadline, log.read_text()
            time.sleep(0.02)
        client.base_url = found[1]
        return SimpleNamespace(url=found[1], token=TOKEN, client=client, process=process, log=log)

    yield start
    for process, client in started:
        client.close()
        process.terminate()
        process.wait(60)
