"""Server CPU for one call over MCP and REST, with auth on, beside the MCP SDK's server and fastmcp.

The client is a bare socket or pipe, so that it takes little from the servers. Workers' CPU is counted.
"""

import asyncio
import itertools
import json
import os
import shutil
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack
from functools import partial
from pathlib import Path
from typing import Any

import psutil
from _measure import show, target
from call import SMALL, STRINGS

IN_FLIGHT, TOKEN, REVISION = 8, "bench-token-0123456789-0123456789", "2026-07-28"
HERE = Path(__file__).parent
_ids = itertools.count(1)
Burst = Callable[[str, bytes, int], Awaitable[object]]


def mcp_call(tool: str, arguments: bytes) -> bytes:
    facts = {"protocolVersion": REVISION, "clientCapabilities": {}, "clientInfo": {"name": "bench", "version": "1"}}
    meta = {f"io.modelcontextprotocol/{key}": value for key, value in facts.items()}
    params = {"name": tool, "arguments": None, "_meta": meta}
    request = {"jsonrpc": "2.0", "id": next(_ids), "method": "tools/call", "params": params}
    return json.dumps(request).encode().replace(b"null", arguments)


async def over_http(port: int, rest: bool, tool: str, arguments: bytes, calls: int) -> None:
    head = (
        f"POST {'/v1/skills/' + tool if rest else '/mcp'} HTTP/1.1\r\nHost: 127.0.0.1:{port}\r\n"
        f"Authorization: Bearer {TOKEN}\r\nContent-Type: application/json\r\nMCP-Protocol-Version: {REVISION}\r\n"
        f"Accept: application/json{'' if rest else ', text/event-stream'}\r\n"
        f"Mcp-Method: tools/call\r\nMcp-Name: {tool}\r\n"
    )

    async def connection() -> None:
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        for _ in range(calls // IN_FLIGHT):
            body = arguments if rest else mcp_call(tool, arguments)
            writer.write(f"{head}Content-Length: {len(body)}\r\n\r\n".encode() + body)
            headers = (await reader.readuntil(b"\r\n\r\n")).lower()
            reply = await reader.readexactly(int(headers.split(b"content-length:")[1].split(b"\r")[0]))
            assert b"28.5" in reply, reply
        writer.close()

    await asyncio.gather(*(connection() for _ in range(IN_FLIGHT)))


async def over_stdio(process: asyncio.subprocess.Process, tool: str, arguments: bytes, calls: int) -> None:
    assert process.stdin and process.stdout
    for _ in range(calls // IN_FLIGHT):
        process.stdin.write(b"".join(mcp_call(tool, arguments) + b"\n" for _ in range(IN_FLIGHT)))
        for _ in range(IN_FLIGHT):
            assert b"28.5" in (reply := await process.stdout.readline()), reply


def cpu(pid: int) -> float:
    server = psutil.Process(pid)
    # Linux's clock of a process's CPU time. What psutil reads moves in ticks of 10 ms.
    return sum(time.clock_gettime(~process.pid << 3 | 2) for process in (server, *server.children(recursive=True)))


async def start_all(stack: AsyncExitStack, folder: Path) -> dict[str, tuple[int, Burst]]:
    async def start(*argv: str) -> asyncio.subprocess.Process:
        pipes: Any = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        env = os.environ | {"SKCTL_TOKEN": TOKEN}
        process = await asyncio.create_subprocess_exec(
            sys.executable, *argv, cwd=folder, env=env, limit=1 << 24, **pipes
        )
        stack.push_async_callback(process.communicate, b"")
        stack.callback(process.terminate)
        return process

    async def listening(*argv: str) -> tuple[int, int]:
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        process = await start(*argv, str(port))
        async with asyncio.timeout(60):
            while True:
                with socket.socket() as probe:
                    if probe.connect_ex(("127.0.0.1", port)) == 0:
                        return process.pid, port
                await asyncio.sleep(0.1)

    for name in ("_skills.py", "_peer.py"):
        shutil.copy(HERE / name, folder / name.lstrip("_"))
    (folder / "skills.toml").write_text('[package.quotes]\npath = "skills.py"\n')
    skctl, plain = ("-m", "skctl"), ("--isolation", "none")
    bursts: dict[str, tuple[int, Burst]] = {}
    for name, argv in {
        "ours": (*skctl, "serve", *plain, "--port"),
        "ours, isolated": (*skctl, "serve", "--port"),
        "SDK": ("peer.py", "sdk"),
        "fastmcp": ("peer.py", "fastmcp"),
        "floor": ("peer.py", "floor"),
    }.items():
        pid, port = await listening(*argv)
        bursts[f"HTTP {name}"] = pid, partial(over_http, port, False)
        if name.startswith(("ours", "floor")):
            bursts[f"REST {name}"] = pid, partial(over_http, port, True)
    for name, argv in {
        "ours": (*skctl, "mcp", *plain),
        "SDK": ("peer.py", "sdk", "0"),
        "floor": ("peer.py", "floor", "0"),
    }.items():
        process = await start(*argv)
        bursts[f"stdio {name}"] = process.pid, partial(over_stdio, process)
    return bursts


async def measure(
    bursts: dict[str, tuple[int, Burst]], title: str, tool: str, arguments: Any, calls: int
) -> dict[str, float]:
    body = json.dumps(arguments, ensure_ascii=False).encode()
    samples: dict[str, list[float]] = {name: [] for name in bursts}
    for _ in range(6):
        for name, (pid, burst) in bursts.items():
            before = cpu(pid)
            await burst(tool, body, calls)
            samples[name].append((cpu(pid) - before) / calls * 1e6)
    cost = {name: statistics.median(times[1:]) for name, times in samples.items()}
    show(f"{title}, server CPU µs a call", cost)
    for ours, peer, wanted in (
        ("HTTP ours", "HTTP SDK", 1.5),
        ("HTTP ours", "HTTP fastmcp", 4),
        ("stdio ours", "stdio SDK", 3),
        ("REST ours", "HTTP SDK", 3),
        ("HTTP ours, isolated", "HTTP fastmcp", 2.5),
    ):
        target(f"{ours} against {peer}", cost[peer] / cost[ours], wanted)
    return cost


async def main(folder: Path) -> None:
    async with AsyncExitStack() as stack:
        bursts = await start_all(stack, folder)
        await measure(bursts, "Five fields", "quote", SMALL, 400)
        await measure(bursts, "10,000 strings in and out", "quote", STRINGS, 16)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        asyncio.run(main(Path(scratch)))
