"""A site on loopback, and a runtime that may reach it."""

import pytest
from agent_skill_web import fetch_page
from agent_skills_runtime import Runtime
from aiohttp import web
from aiohttp.test_utils import RawTestServer


class Site:
    def __init__(self):
        self.pages, self.seen = {}, []
        self.server = RawTestServer(self.answer)

    def serve(self, path, body="", kind="text/html", status=200, **headers):
        body = body.encode() if isinstance(body, str) else body
        self.pages[path] = {"body": body, "status": status, "headers": {"Content-Type": kind, **headers}}
        return str(self.server.make_url(path))

    async def answer(self, request):
        self.seen.append((request.path, request.headers["User-Agent"]))
        return web.Response(**self.pages.get(request.path, {"status": 404}))


@pytest.fixture
async def site():
    site = Site()
    async with site.server:
        yield site


@pytest.fixture
async def fetch():
    package = {"network": ["127.0.0.1"], "settings": {"user_agent": "TestBot/2"}}
    async with Runtime([fetch_page], config={"package": {"web": package}}) as runtime:
        yield lambda url, **arguments: runtime.call("fetch_page", {"url": url, **arguments})
