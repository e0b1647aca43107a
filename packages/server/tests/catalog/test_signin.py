"""Links, sessions, the page's headers and its place in the wheel."""

import json
import shutil
import subprocess
import threading
import zipfile
from hashlib import sha256
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest
from agent_skills_runtime import Config, Runtime
from agent_skills_server.access.sessions import Invitation
from uv import find_uv_bin

SERVER = Path(__file__).parents[2]
STATIC = SERVER / "src" / "agent_skills_server" / "catalog" / "static"
START = "import('/static/session.js').then((session) => session.start())"


def signed(reply):
    return {"Authorization": f"Bearer {reply.raise_for_status().json()['session']}"}


def test_the_link_signs_in_once_and_leaves_nothing_behind(site, open_page):
    page, code = open_page(None), site.link.partition("#code=")[2]
    with page.expect_response("**/v1/me") as me:
        page.goto(site.link)
    assert me.value.json()["name"] == "admin"
    history = page.context.new_cdp_session(page).send("Page.getNavigationHistory")
    assert [entry["url"] for entry in history["entries"] if code in entry["url"]] == []
    assert page.context.cookies() == []
    tab = page.context.new_page()
    tab.goto("/#/skills/find_order")
    assert tab.evaluate(START) is True
    stored = tab.evaluate("localStorage['agent-skills.session']")
    assert site.client.post("/v1/session", json={"code": code}).status_code == 401
    written = site.log.read_text() + site.client.get("/v1/audit").text
    assert site.tokens["admin"] not in written + stored and stored not in written


def test_a_page_on_another_port_gets_nothing(site, page):
    heard = []

    class Neighbour(BaseHTTPRequestHandler):
        def do_GET(self):
            heard.append(str(self.headers))
            self.send_response(200)
            self.end_headers()
            self.wfile.write(b"<!doctype html>")

        def log_message(self, *_):
            pass

    page.goto("/")
    session = page.evaluate("localStorage['agent-skills.session']")
    with HTTPServer(("127.0.0.1", 0), Neighbour) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        page.goto(f"http://127.0.0.1:{server.server_port}/")
        assert page.evaluate("localStorage.length") == 0
        url = f"{site.url}/v1/skills/export_orders"
        with page.expect_response(url) as call:
            page.evaluate("(url) => {fetch(url, {method: 'POST', mode: 'no-cors', credentials: 'include'})}", url)
        assert call.value.status == 403
        server.shutdown()
    assert heard and session not in "".join(heard)


def test_files_need_no_token_and_data_does(site):
    nobody = {"Authorization": ""}
    for path in ("/", "/static/session.js"):
        reply = site.client.get(path, headers=nobody).raise_for_status()
        assert "require-trusted-types-for 'script'" in reply.headers["content-security-policy"]
        assert "unsafe" not in reply.headers["content-security-policy"]
    for path in ("/static/%2e%2e/routes.py", "/static/", "/static/a%00"):
        assert site.client.get(path, headers=nobody).status_code == 404
    for path in ("", "/health", "/graph", "/skills/find_order"):
        assert site.client.get(f"/v1/catalog{path}", headers=nobody).status_code == 401


@pytest.mark.parametrize(
    ("body", "status"), [({"token": "wrong"}, 401), ({"code": "wrong"}, 401), ({"token": 1}, 400), ([], 400)]
)
def test_a_bad_sign_in_is_refused(site, body, status):
    assert site.client.post("/v1/session", json=body).status_code == status


def test_a_session_ends_on_signing_out_and_makes_no_other(site):
    reply = site.client.post("/v1/session", json={"token": f" {site.tokens['support']}\n"})
    assert site.client.get("/v1/me", headers=signed(reply)).json()["name"] == "support"
    assert site.client.post("/v1/session", json={"token": reply.json()["session"]}).status_code == 401
    assert site.client.delete("/v1/session", headers=signed(reply)).status_code == 204
    assert site.client.get("/v1/me", headers=signed(reply)).status_code == 401


async def test_a_session_ends_with_its_token(serve, tmp_path):
    def grant(token):
        file.write_text(f'[server.caller.ann]\ntoken_sha256 = "{sha256(token).hexdigest()}"')

    file = tmp_path / "skills.toml"
    grant(b"old")
    server = await serve(runtime=Runtime([], config=Config.load(file)))
    ann = signed(await server.client.post("/v1/session", json={"token": "old"}))
    assert (await server.client.get("/v1/me", headers=ann)).status_code == 200
    grant(b"new")
    assert (await server.runtime.reload()).ok
    assert (await server.client.get("/v1/me", headers=ann)).status_code == 401


async def test_a_link_expires_and_needs_a_first_admin(serve, monkeypatch):
    server = await serve([])
    invitation = server.gateway.invitation = Invitation()
    assert invitation.link("http://0.0.0.0:80", server.runtime.config) == f"http://127.0.0.1:80/#code={invitation.code}"
    invitation.expires -= 301
    assert (await server.client.post("/v1/session", json={"code": invitation.code})).status_code == 401
    monkeypatch.delenv("SKCTL_TOKEN")
    assert invitation.link(server.url, server.runtime.config) == f"{server.url}/"


def test_workers_share_the_link_the_session_and_the_figures(own_site, tmp_path):
    shutil.copy(Path(__file__).with_name("world") / "shop.py", tmp_path)
    (tmp_path / "skills.toml").write_text('[package.shop]\npath = "shop.py"')
    with own_site(tmp_path, "--workers", "2") as site:
        site.client.headers["Connection"] = "close"  # Each request may then meet another worker.
        code = {"code": site.link.partition("#code=")[2]}
        site.client.headers.update(signed(site.client.post("/v1/session", json=code)))
        assert {site.client.post("/v1/session", json=code).status_code for _ in range(10)} == {401}
        calls = 0
        while sum(called_workers(tmp_path)) < 2:
            assert calls < 3000
            ids = [
                site.client.post("/v1/skills/find_order", json={"order_id": "B"}).json()["call_id"] for _ in range(30)
            ]
            calls += len(ids)
            health = site.client.get("/v1/catalog/health?skill=find_order").json()
            assert (health["skills"][0]["calls"], health["skills"][0]["errors"]) == (calls, calls)
            assert [failure["call_id"] for failure in health["failures"]] == ids[:-11:-1]


def called_workers(folder):
    for file in folder.glob(".skills/activity/*/*.json"):
        yield any(reading["past"] for reading in json.loads(file.read_text())["readings"])


def test_the_wheel_has_the_whole_page(tmp_path):
    subprocess.run([find_uv_bin(), "build", "-q", "--wheel", "-o", tmp_path, SERVER], check=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        files = {file.relative_to(SERVER / "src").as_posix() for file in STATIC.rglob("*") if file.is_file()}
        assert "agent_skills_server/catalog/static/index.html" in files
        assert files <= set(wheel.namelist())
