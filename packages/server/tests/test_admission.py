"""Who gets in: faults in the `[server]` table, in tokens, and in what an issuer publishes."""

import json
import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer

import jwt
import pytest
from agent_skills_runtime import Config, ConfigError
from agent_skills_server.access import oidc
from agent_skills_server.access.denial import DeniedError
from agent_skills_server.access.enrolling import enrol
from agent_skills_server.access.tokens import ensure_token, token_hash
from agent_skills_server.config import OidcConfig, ServerConfig
from cryptography.hazmat.primitives.asymmetric import ec, ed25519

KEY = ec.generate_private_key(ec.SECP256R1())
KEYS = [
    jwt.algorithms.OKPAlgorithm.to_jwk(ed25519.Ed25519PrivateKey.generate().public_key(), as_dict=True),
    jwt.algorithms.ECAlgorithm.to_jwk(KEY.public_key(), as_dict=True),
]


class Documents(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps(self.server.document).encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def issuer(monkeypatch):
    monkeypatch.setenv("no_proxy", "*")
    with HTTPServer(("127.0.0.1", 0), Documents) as server:
        url = f"http://127.0.0.1:{server.server_port}"
        config = OidcConfig.model_validate({"issuer": url, "audience": "us", "group": {"*": {"skills": ["*"]}}})
        callers = oidc.JwtCallers(config, None, None)

        async def identify(subject):
            claims = {"iss": url, "aud": "us", "sub": subject, "exp": int(time.time()) + 600}
            return await callers.identify(jwt.encode(claims, KEY, "ES256").encode(), subject)

        server.document, server.identify = {"issuer": url, "jwks_uri": url, "keys": KEYS}, identify
        threading.Thread(target=server.serve_forever, args=(0.005,)).start()
        yield server
        server.shutdown()


async def test_a_token_that_names_no_key_is_checked_and_remembered_while_there_is_room(issuer, monkeypatch):
    monkeypatch.setattr(oidc, "_REMEMBERED", 1)
    first = await issuer.identify("one")
    assert first.name.endswith("#one") and await issuer.identify("one") is first
    assert (await issuer.identify("two")).name.endswith("#two")
    assert await issuer.identify("one") is not first


@pytest.mark.parametrize(("key", "size", "reason"), [("issuer", 1, "calls itself"), ("more", 1 << 20, "than 1 MB")])
async def test_keys_are_not_taken_from_a_faulty_issuer(issuer, caplog, key, size, reason):
    issuer.document[key] = "x" * size
    with pytest.raises(DeniedError):
        await issuer.identify("one")
    assert reason in caplog.text


@pytest.mark.parametrize(
    ("table", "reason"),
    [
        ({"hosts": ["https://example.com"]}, "write names like"),
        ({"origins": ["https://example.com/app"]}, "with no path"),
        ({"oidc": {"issuer": "example.com", "audience": "us"}}, "write an address like"),
    ],
)
def test_an_address_in_the_wrong_form_is_refused(tmp_path, table, reason):
    with pytest.raises(ConfigError, match=reason):
        ServerConfig.of(Config.parse({"server": table}, tmp_path / "skills.toml"))


def test_a_callers_token_cannot_also_be_the_admins(tmp_path, monkeypatch):
    file = tmp_path / "skills.toml"
    token, lines = enrol("bot", {"role": "viewer"}, file, write=False)
    assert not file.exists() and token not in lines and token_hash(token.encode()) in lines
    file.write_text(lines)
    monkeypatch.setenv("SKCTL_TOKEN", token)
    with pytest.raises(ConfigError, match="bot's too"):
        ensure_token(Config.load(file))


def test_no_token_is_given_out_that_could_not_be_stored(tmp_path, monkeypatch):
    monkeypatch.delenv("SKCTL_TOKEN", raising=False)
    (tmp_path / "file").touch()
    with pytest.raises(ConfigError, match="Make the state folder writable"):
        ensure_token(Config.parse({"state": "file"}, tmp_path / "skills.toml"))
