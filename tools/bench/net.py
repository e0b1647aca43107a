"""CPU a request at 50 in flight, against plain httpx; and the cost of a reply ten times as large."""

import asyncio
import subprocess
import sys
import tracemalloc
from functools import partial

import httpx
from _measure import cpu_per_call, show, target
from agent_skills_net import open_client

IN_FLIGHT, EACH = 50, 6
SERVER = """
import socket
from aiohttp import web
async def reply(request):
    return web.Response(body=bytes(int(request.match_info["size"])))
app = web.Application()
app.router.add_get("/{size}", reply)
listener = socket.create_server(("127.0.0.1", 0))
print(listener.getsockname()[1], flush=True)
web.run_app(app, sock=listener, print=None)
"""


async def burst(client: httpx.AsyncClient, url: str) -> None:
    async def caller() -> None:
        for _ in range(EACH):
            (await client.get(url)).raise_for_status()

    await asyncio.gather(*(caller() for _ in range(IN_FLIGHT)))


async def main(url: str) -> None:
    async with open_client(["127.0.0.1"]) as ours, httpx.AsyncClient(trust_env=False) as plain:
        contenders = {"ours": partial(burst, ours, f"{url}/1000"), "httpx": partial(burst, plain, f"{url}/1000")}
        costs = {name: cost / (IN_FLIGHT * EACH) for name, cost in (await cpu_per_call(contenders, 1, 5)).items()}
        show(f"CPU µs a request, {IN_FLIGHT} in flight", costs)
        target("less CPU than plain httpx", costs["httpx"] / costs["ours"], 3)
        large = {f"{size} MB": partial(ours.get, f"{url}/{size * 10**6}") for size in (1, 10)}
        show("CPU µs a reply", await cpu_per_call(large, 3))
        peaks = {}
        for name, get in large.items():
            tracemalloc.start()
            await get()
            peaks[name] = tracemalloc.get_traced_memory()[1] / 1e6
            tracemalloc.stop()
        show("Peak MB", peaks)


if __name__ == "__main__":
    with subprocess.Popen([sys.executable, "-c", SERVER], stdout=subprocess.PIPE, text=True) as server:
        try:
            assert server.stdout is not None
            asyncio.run(main(f"http://127.0.0.1:{int(server.stdout.readline())}"))
        finally:
            server.terminate()
