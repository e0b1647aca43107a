import asyncio
import socket
from contextlib import AsyncExitStack, suppress

import pytest
from agent_skills_net import open_client


class Site:
    """A loopback server that keeps each request, and answers it with the next of `replies`, or else with 200."""

    def __init__(self):
        self.requests, self.replies, self.writers, self.tasks = [], [], [], []

    def answer(self, status=200, headers=None, body=b""):
        fields = "".join(
            f"{name}: {value}\r\n" for name, value in {"Content-Length": len(body), **(headers or {})}.items()
        )
        self.replies.append(f"HTTP/1.1 {status} X\r\n{fields}\r\n".encode() + body)

    async def serve(self, reader, writer):
        self.writers.append(writer)
        self.tasks.append(asyncio.current_task())
        with suppress(OSError, asyncio.IncompleteReadError):
            while True:
                head = (await reader.readuntil(b"\r\n\r\n")).decode().lower()
                length = int(head.partition("content-length: ")[2].partition("\r")[0] or 0)
                self.requests.append(head + (await reader.readexactly(length)).decode())
                if not self.replies:
                    self.answer(body=b"ok")
                reply = self.replies.pop(0)
                if reply is None:
                    break
                await reply(writer) if callable(reply) else writer.write(reply)
        writer.close()

    async def close(self):
        self.server.close()
        for writer in self.writers:
            writer.transport.abort()
        await asyncio.gather(*self.tasks)


@pytest.fixture
async def start_site():
    async with AsyncExitStack() as stack:

        async def start(tls=None):
            site = Site()
            site.server = await asyncio.start_server(site.serve, "127.0.0.1", 0, ssl=tls)
            site.port = site.server.sockets[0].getsockname()[1]
            site.url = f"http{'s' if tls else ''}://127.0.0.1:{site.port}"
            stack.push_async_callback(site.close)
            return site

        yield start


@pytest.fixture
async def site(start_site):
    return await start_site()


@pytest.fixture
async def http():
    async with open_client(["127.0.0.1"]) as client:
        yield client


@pytest.fixture
def closed_port():
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield held.getsockname()[1]


@pytest.fixture(autouse=True)
def lookups(monkeypatch):
    """Names resolve to loopback, or not at all, and no resolver is asked."""
    asked = []

    def resolve(host, port, *_, **__):
        asked.append(host)
        if host == "missing.test":
            raise socket.gaierror(socket.EAI_NONAME, "unknown")
        return [(socket.AF_INET, socket.SOCK_STREAM, 6, "", ("127.0.0.1", port))]

    monkeypatch.setattr(socket, "getaddrinfo", resolve)
    for name in ("http_proxy", "https_proxy", "all_proxy", "no_proxy"):
        monkeypatch.delenv(name, raising=False)
        monkeypatch.delenv(name.upper(), raising=False)
    return asked
