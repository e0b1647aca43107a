"""A wheel on its way in. What uv reports of the index is mocked, and the download is real."""

import threading
import zipfile
from hashlib import sha256
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from agent_skills_core.manifest import ManifestError
from agent_skills_runtime import Config
from agent_skills_runtime.environments import fetch
from agent_skills_runtime.environments.receipt import Environment
from agent_skills_runtime.environments.request import Request
from agent_skills_runtime.environments.wheel import inspect_wheel

NAME = "demo-1.0.0-py3-none-any.whl"
HASH = sha256(b"wheel").hexdigest()


class Files(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.logins.append(self.headers["Authorization"])
        self.send_response(404 if "gone" in self.path else 200)
        self.end_headers()
        self.wfile.write(b"wheel")

    def log_message(self, *_):
        pass


@pytest.fixture
def index(tmp_path, monkeypatch):
    monkeypatch.setenv("no_proxy", "*")
    with HTTPServer(("127.0.0.1", 0), Files) as server:
        host = f"127.0.0.1:{server.server_port}"

        def get(url, digest=HASH, scheme="http"):
            wheel = f'url = "{url.format(host=host, folder=tmp_path.as_uri())}", hashes = {{sha256 = "{digest}"}}'
            monkeypatch.setattr(fetch, "run_uv", lambda *_, **__: f"[[packages]]\nwheels = [{{{wheel}}}]")
            config = Config.parse({"index": f"{scheme}://me:secret@{host}/simple"}, tmp_path / "skills.toml")
            return fetch.fetch_wheel(Request.parse("demo", config), None, tmp_path)

        server.logins, server.get = [], get
        threading.Thread(target=server.serve_forever, args=(0.005,)).start()
        yield server
        server.shutdown()


def test_the_password_of_an_https_index_is_not_sent_in_the_clear(index):
    for scheme in ("http", "https"):
        assert index.get(f"http://{{host}}/{NAME}", scheme=scheme).read_bytes() == b"wheel"
    assert index.logins == ["Basic bWU6c2VjcmV0", None]


@pytest.mark.parametrize(
    ("url", "digest", "reason"),
    [
        (f"http://{{host}}/{NAME}", "0" * 64, "does not have the hash"),
        (f"http://{{host}}/gone/{NAME}", HASH, "failed: HTTP Error 404"),
        ("http://{host}/demo-1.0.0-cp27-cp27m-win32.whl", HASH, "for this Python and platform"),
        (f"{{folder}}/{NAME}", HASH, "a file of this machine"),
    ],
)
def test_a_wheel_that_is_not_as_listed_is_refused(index, url, digest, reason):
    with pytest.raises(ManifestError, match=reason) as raised:
        index.get(url, digest)
    assert "secret" not in str(raised.value)


def test_a_misnamed_wheel_and_one_without_metadata_are_refused(tmp_path):
    with zipfile.ZipFile(tmp_path / NAME, "w") as archive:
        archive.writestr("demo.py", "")
    with pytest.raises(ManifestError, match="no metadata"):
        inspect_wheel(tmp_path / NAME)
    with pytest.raises(ManifestError, match="not named like a wheel"):
        Request.parse("demo.whl", Config.parse({}, tmp_path / "skills.toml"))


def test_a_wheel_of_several_packages_is_told_apart_by_name(tmp_path):
    environment = Environment(tmp_path, "demo", "1.0.0", [], HASH, "", "", 0, {"mail": "a", "mail_out": "b"}, {})
    assert [environment.entry_point(name) for name in ("mail_v1", "mail_out_v1")] == ["mail", "mail_out"]
    with pytest.raises(ManifestError, match="one of their names: mail, mail_out"):
        environment.entry_point("mailer")
