"""The flows of examples/, through the command line, with a web and a mail server on loopback."""

import json
import socket
import subprocess
import sys
import threading
from email import message_from_bytes, policy
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from io import BytesIO
from pathlib import Path

import pytest
from aiosmtpd.controller import Controller
from openpyxl import load_workbook

EXAMPLES = Path(__file__).parents[1] / "examples"


class Inbox(list):
    async def handle_DATA(self, server, session, envelope):
        self.append(message_from_bytes(envelope.content, policy=policy.default))
        return "250 OK"


@pytest.fixture
def inbox(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    mails = Inbox()
    controller = Controller(mails, hostname="127.0.0.1", port=port, ready_timeout=30)
    controller.start()
    settings = f'host = "127.0.0.1", port = {port}, security = "none", sender = "flows@example.com"'
    (tmp_path / "skills.toml").write_text(f"[package.email]\nsettings = {{ {settings} }}\n")
    yield mails
    controller.stop()


@pytest.fixture
def site(tmp_path):
    (tmp_path / "tides.html").write_text("<title>Tides</title><p>High water is at {{ noon }}.</p>")
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield f"127.0.0.1:{server.server_port}"
        server.shutdown()


def run(folder, name, arguments, *options):
    flow = EXAMPLES / "flows" / f"{name}.yaml"
    command = [Path(sys.executable).with_name("skctl"), "flow", "run", flow, "--json", "--input", json.dumps(arguments)]
    done = subprocess.run([*command, *options], cwd=folder, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    assert done.stdout, done.stderr
    return json.loads(done.stdout)


def test_the_digest_holds_the_pages_and_names_the_failures(tmp_path, inbox, site):
    with (tmp_path / "skills.toml").open("a") as config:
        config.write(f'[package.web]\nnetwork = ["{site}"]\n')
    urls = [f"http://{site}/tides.html", f"http://{site}/gone.html"]
    outcome = run(tmp_path, "digest", {"urls": urls, "to": ["reader@example.com"]})
    assert outcome["error"] is None
    assert [failure["item"] for failure in outcome["data"]["failed"]] == urls[1:]
    (mail,) = inbox
    assert mail["Subject"] == "Your digest"
    assert "High water is at {{ noon }}." in mail.get_content()
    assert f"Could not read {urls[1]}" in mail.get_content()


def test_the_tables_are_mailed_only_after_approval(tmp_path, inbox):
    arguments = {"file": str(EXAMPLES / "report.pdf"), "to": ["reader@example.com"]}
    assert run(tmp_path, "mail_tables", arguments, "--run-id", "q1")["error"]["kind"] == "approval_required"
    assert inbox == []
    assert run(tmp_path, "mail_tables", arguments, "--run-id", "q1", "--yes")["error"] is None
    (mail,) = inbox
    (attachment,) = mail.iter_attachments()
    book = load_workbook(BytesIO(attachment.get_content()))
    assert [sheet["A1"].value for sheet in book] == ["Region", "Warehouse"]
