"""Every first-party package works in a sandbox that grants only what `skctl show` says it needs."""

import asyncio
import runpy
import shutil
import sqlite3
import ssl
import tomllib
from contextlib import asynccontextmanager, closing
from pathlib import Path
from types import SimpleNamespace

import pytest
import trustme
from agent_skills_runtime import Runtime
from agent_skills_runtime.permissions import review
from aiosmtpd.smtp import SMTP

pytestmark = pytest.mark.skipif(not shutil.which("bwrap"), reason="bwrap is not installed")

SKILLS = Path(__file__).parents[1] / "skills"
MOCKS = SimpleNamespace(**runpy.run_path(str(SKILLS / "weather/tests/weather_mocks.py")))


@pytest.fixture
def sandboxed(tmp_path):
    @asynccontextmanager
    async def sandboxed(name, granted=None, **settings):
        table = {"settings": settings}
        config = {"state": str(tmp_path / "state"), "package": {name: table}}
        async with Runtime(config=config) as plain:
            [package] = [package for package in plain.packages if package.name == name]
            table |= tomllib.loads("\n".join(review(package, plain.config).lines))
        # The tests reach only their own servers, so those stand in for any host on the internet.
        table["network"] = granted or table.get("network", [])
        assert all(rule.startswith(("127.0.0.1:", "localhost:")) for rule in table["network"])
        async with Runtime(config=config) as runtime:
            assert runtime.describe(package.manifest.skills[0].name).isolation == "sandbox"
            yield runtime

    return sandboxed


@pytest.fixture
async def site():
    """Answers each path with its page, and keeps the bodies that it is sent."""
    pages = {b"/lark": '{"code": 0}', b"/slack": "ok", b"/page": "<title>Tea</title><p>Green tea.</p>"}
    bodies = []

    async def answer(reader, writer):
        head = (await reader.readuntil(b"\r\n\r\n")).lower()
        bodies.append(await reader.readexactly(int((head.partition(b"content-length:")[2] or b"0").split()[0])))
        page = pages.get(head.split()[1], "")
        headers = f"Content-Type: text/html\r\nConnection: close\r\nContent-Length: {len(page)}"
        writer.write(f"HTTP/1.1 200 OK\r\n{headers}\r\n\r\n{page}".encode())
        writer.close()

    async with await asyncio.start_server(answer, "127.0.0.1", 0) as server:
        where = f"127.0.0.1:{server.sockets[0].getsockname()[1]}"
        yield SimpleNamespace(where=where, url=f"http://{where}", bodies=bodies)


def test_every_package_is_called_here():
    names = {manifest.parents[2].name for manifest in SKILLS.glob("*/src/*/skill.json")}
    assert names == {"email", "files", "http", "lark", "pdf", "sheets", "slack", "sql", "weather", "web"}


async def test_email_by_name_over_tls(sandboxed, tmp_path):
    authority, tls = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("localhost").configure_cert(tls)
    authority.cert_pem.write_to_path(ca_file := str(tmp_path / "ca.pem"))
    received = []

    class Inbox:
        async def handle_DATA(self, smtp, session, envelope):
            received.append(envelope.content)
            return "250 OK"

    def smtp():
        return SMTP(Inbox(), hostname="test", tls_context=tls, require_starttls=True)

    loop = asyncio.get_running_loop()
    async with await loop.create_server(smtp, "127.0.0.1", 0) as server:
        port = server.sockets[0].getsockname()[1]
        async with sandboxed("email", host="localhost", port=port, ca_file=ca_file, sender="a@example.com") as runtime:
            mail = {"to": ["b@example.com"], "subject": "Tea", "attachments": [{"name": "a.txt", "text": "Green"}]}
            assert (await runtime.call("send_email", mail))["accepted"] == ["b@example.com"]
    assert [b"Subject: Tea" in content and b"a.txt" in content for content in received] == [True]


async def test_files(sandboxed, tmp_path):
    (root := tmp_path / "root").mkdir()
    async with sandboxed("files", root=str(root)) as runtime:
        await runtime.call("write_file", {"path": "a.txt", "text": "Tea"})
        assert (await runtime.call("read_file", {"path": "a.txt"}))["text"] == (root / "a.txt").read_text() == "Tea"
        assert len((await runtime.call("list_files", {}))["items"]) == 1


async def test_http(sandboxed, site):
    async with sandboxed("http", [site.where]) as runtime:
        assert "Green tea" in (await runtime.call("http_get", {"url": f"{site.url}/page"}))["text"]
        await runtime.call("http_request", {"method": "POST", "url": site.url, "text": "Tea"})
    assert site.bodies[-1] == b"Tea"


async def test_web(sandboxed, site):
    async with sandboxed("web", [site.where]) as runtime:
        assert "Green tea" in (await runtime.call("fetch_page", {"url": f"{site.url}/page"}))["text"]


@pytest.mark.parametrize("name", ["lark", "slack"])
async def test_chat(sandboxed, site, name):
    async with sandboxed(name, webhook_url=f"{site.url}/{name}") as runtime:
        assert (await runtime.call(f"send_{name}_message", {"text": "Tea"}))["sent"]
    assert [b"Tea" in body for body in site.bodies] == [True]


async def test_pdf(sandboxed):
    async with sandboxed("pdf") as runtime:
        content = await runtime.call("read_pdf", runtime.describe("read_pdf").spec.examples[0].input)
    assert "hello" in content["pages"][0]["text"].lower()


async def test_sheets(sandboxed):
    async with sandboxed("sheets") as runtime:
        written = await runtime.call("write_sheet", {"name": "a.xlsx", "columns": ["tea"], "rows": [[2]]})
        assert (await runtime.call("read_sheet", {"file": written["file"]}))["rows"] == [[2]]


async def test_sql_on_postgresql(sandboxed, postgres_url):
    async with sandboxed("sql", url=postgres_url, writable=True, allow_schema_changes=True) as runtime:
        await runtime.call("execute_sql", {"sql": "CREATE TABLE tea AS SELECT 2 AS cups"})
        assert (await runtime.call("query_sql", {"sql": "SELECT cups FROM tea"}))["rows"] == [[2]]


@pytest.mark.parametrize(("writable", "journal"), [(True, "delete"), (False, "wal")])
async def test_sql_on_sqlite(sandboxed, tmp_path, monkeypatch, writable, journal):
    monkeypatch.chdir(tmp_path)
    (folder := tmp_path / "data").mkdir()
    with closing(sqlite3.connect(folder / "a.db")) as database:
        database.executescript(f"PRAGMA journal_mode = {journal}; CREATE TABLE tea AS SELECT 2 AS cups")
    async with sandboxed("sql", url="sqlite:///data/a.db", writable=writable) as runtime:
        if writable:
            await runtime.call("execute_sql", {"sql": "UPDATE tea SET cups = 3"})
        assert (await runtime.call("query_sql", {"sql": "SELECT cups FROM tea"}))["rows"] == [[2 + writable]]


async def test_weather(sandboxed):
    async with MOCKS.OpenMeteoMock() as one, MOCKS.OpenWeatherMock() as other:
        settings = MOCKS.package_config(one, other, openweather_api_key=MOCKS.KEY)["settings"]
        async with sandboxed("weather", [f"127.0.0.1:{mock.port}" for mock in (one, other)], **settings) as runtime:
            for name in ("open_meteo_weather", "openweather_weather"):
                assert (await runtime.call(name, {"city": "Oslo"}))["temperature"] == 20
