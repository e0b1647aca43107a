"""JWTs, from an issuer on loopback."""

import json
import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

import jwt
import pytest
from agent_skills_core import Effect, Input, Output, skill
from agent_skills_server.access import issuer as fetching
from cryptography.hazmat.primitives.asymmetric import ec, rsa


class Ask(Input):
    pass


class Told(Output):
    pass


@skill(effect=Effect.READ)
async def job(ask: Ask) -> Told:
    """Do nothing."""
    return Told()


@pytest.fixture
def issuer():
    state = SimpleNamespace(keys={}, up=True, fetches=0)

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            state.fetches += 1
            found = {"issuer": state.url, "jwks_uri": f"{state.url}/keys"}
            self.send_response(200 if state.up else 500)
            self.end_headers()
            self.wfile.write(json.dumps({"keys": published} if self.path == "/keys" else found).encode())

        def log_message(self, *_):
            pass

    def add(name, key, algorithm):
        state.keys[name] = key, algorithm
        published.append(jwt.get_algorithm_by_name(algorithm).to_jwk(key.public_key(), as_dict=True) | {"kid": name})

    def sign(kid="one", by=None, **changes):
        claims = {"iss": state.url, "aud": "skills", "sub": "admin", "exp": time.time() + 600, "groups": ["devs"]}
        claims = {key: value for key, value in (claims | changes).items() if value is not None}
        return jwt.encode(claims, *(by or state.keys[kid]), headers={"kid": kid})

    published = [{"kty": "unknown"}, {"kty": "oct", "k": "a" * 44, "kid": "shared"}]
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        state.url, state.add, state.sign = f"http://127.0.0.1:{server.server_port}", add, sign
        add("one", ec.generate_private_key(ec.SECP256R1()), "ES256")
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield state
        server.shutdown()


@pytest.fixture
async def server(serve, issuer):
    groups = {"devs": {"skills": ["other"]}, "eyes": {"role": "viewer", "skills": "*"}, "users": {"skills": "job"}}
    oidc = {"issuer": issuer.url, "audience": "skills", "scopes": ["skills"], "group": groups}
    started = await serve([job], {"server": {"oidc": oidc}})
    started.me = lambda token: started.client.get("/v1/me", headers={"Authorization": f"Bearer {token}"})
    return started


async def test_claims_become_a_name_and_grants(server, issuer):
    me = (await server.me(issuer.sign())).json()
    assert (me["name"], me["role"]) == (f"{issuer.url}#admin", "developer")
    for groups, status in [(["devs"], 404), (["devs", "eyes"], 403), ("users", 200), (["nobody"], 403), (None, 403)]:
        headers = {"Authorization": f"Bearer {issuer.sign(groups=groups)}"}
        assert (await server.client.post("/v1/skills/job", json={}, headers=headers)).status_code == status
    assert issuer.fetches == 2


async def test_bad_tokens_are_refused(server, issuer):
    changes = [{"aud": "x"}, {"iss": "x"}, {"exp": 1}, {"nbf": time.time() + 500}, {"sub": ""}]
    changes += [{claim: None} for claim in ("aud", "iss", "exp", "sub")]
    stranger = ec.generate_private_key(ec.SECP256R1()), "ES256"
    changes += [{"by": by} for by in (stranger, (None, "none"), ("k" * 32, "HS256"))]
    changes.append({"kid": "shared", "by": (jwt.utils.base64url_decode("a" * 44), "HS256")})
    for token in ["junk", "a.b.c", *(issuer.sign(**change) for change in changes)]:
        reply = await server.me(token)
        assert reply.status_code == 401, reply.text
        assert 'error="invalid_token"' in reply.headers["www-authenticate"]


async def test_keys_rotate_and_outlive_an_outage(server, issuer, monkeypatch):
    monkeypatch.setattr(fetching, "PAUSE", -1)
    issuer.up = False
    assert (await server.me(issuer.sign())).status_code == 503
    issuer.up = True
    assert (await server.me(issuer.sign())).status_code == 200
    issuer.add("two", rsa.generate_private_key(65537, 2048), "RS256")
    assert (await server.me(issuer.sign("two"))).status_code == 200
    issuer.up = False
    assert (await server.me(issuer.sign("three", issuer.keys["one"]))).status_code == 401
    assert (await server.me(issuer.sign(sub="other"))).status_code == 200


async def test_the_challenge_leads_an_mcp_client_to_the_issuer(server, issuer):
    del server.client.headers["Authorization"]
    address = f"{server.url}/.well-known/oauth-protected-resource/mcp"
    assert f'resource_metadata="{address}"' in (await server.client.post("/mcp")).headers["www-authenticate"]
    metadata = (await server.client.get(address)).json()
    assert (metadata["resource"], metadata["authorization_servers"]) == (f"{server.url}/mcp", [issuer.url])


async def test_a_session_lasts_only_as_long_as_its_jwt(server, issuer, monkeypatch):
    token = issuer.sign()
    session = (await server.client.post("/v1/session", json={"token": token})).json()["session"]
    assert (await server.me(session)).json()["name"] == f"{issuer.url}#admin"
    stored = b"".join(file.read_bytes() for file in server.runtime.config.state.iterdir() if file.is_file())
    assert b"session:" in stored and token.encode() not in stored and session.encode() not in stored
    monkeypatch.setattr("agent_skills_server.access.oidc._LEEWAY", -3600)  # As if an hour had passed.
    monkeypatch.setattr("agent_skills_server.access.oidc.time", SimpleNamespace(time=lambda: time.time() + 3600))
    assert (await server.me(session)).status_code == 401
