import base64
import json

import agent_skill_http
import httpx
import pytest
from agent_skill_http import HttpSettings, Request, http_get, http_request
from agent_skills_core import SkillError
from agent_skills_core.testing import check_manifest
from agent_skills_runtime import Runtime
from aiohttp import web
from aiohttp.test_utils import RawTestServer

SECRETS = {"token": "t0ken/abc", "headers": {"X-Key": "k3y-def"}, "query": {"key": "qu3ry ghi"}}


class Api:
    """Echoes each request, unless `reply` is set."""

    def __init__(self):
        self.seen, self.reply = [], None
        self.server = RawTestServer(self.answer)

    @property
    def url(self):
        return str(self.server.make_url("/v1"))

    async def answer(self, request):
        self.seen.append((request, await request.read()))
        if self.reply == "drop":
            request.transport.abort()
        elif self.reply:
            return web.Response(**self.reply)
        return web.json_response([request.raw_path, dict(request.headers)], headers={"Set-Cookie": "session=1"})


@pytest.fixture
async def api():
    api = Api()
    async with api.server:
        yield api


@pytest.fixture
async def runtime(api):
    package = {"network": ["127.0.0.1"], "settings": {"credentials": {f"127.0.0.1:{api.server.port}": SECRETS}}}
    async with Runtime([http_get, http_request], config={"package": {"http": package}}) as runtime:
        yield runtime


def test_manifest():
    check_manifest(agent_skill_http)


@pytest.mark.parametrize("as_file", [False, True])
async def test_credentials_are_sent_and_never_shown(api, runtime, as_file):
    arguments = {"query": {"q": "a&b", "n": [1, True]}, "headers": {"X-KEY": "mine", "X-N": 2}, "as_file": as_file}
    result = await runtime.call("http_get", {"url": api.url + "?s=a%20b&key=mine", **arguments})
    [(request, _)] = api.seen
    assert request.raw_path.startswith("/v1?s=a%20b&q=a%26b&n=1&n=true&key=qu3ry")
    assert request.headers["Authorization"] == "Bearer t0ken/abc"
    assert (request.headers.getall("X-Key"), request.headers["X-N"]) == (["k3y-def"], "2")
    shown = json.dumps(result) + (base64.b64decode(result["file"]["base64"]).decode() if as_file else "")
    assert "Bearer ***" in shown
    assert not any(secret in shown for secret in ("t0ken", "k3y", "qu3ry", "session"))


async def test_credentials_stay_behind_at_a_redirect(api, runtime):
    other = Api()
    async with other.server:
        api.reply = {"status": 307, "headers": {"Location": other.url}}
        assert (await runtime.call("http_get", {"url": api.url}))["url"] == other.url
        written = await runtime.call("http_request", {"url": api.url})
        assert (written["status"], written["headers"]["location"]) == (307, other.url)
    [(request, _)] = other.seen
    assert not {"authorization", "x-key"} & set(map(str.lower, request.headers)) and not request.query


@pytest.mark.parametrize(
    ("key", "url", "sent"),
    [
        ("API.example.com", "https://api.example.com/x", True),
        ("example.com:443", "https://example.com/", True),
        ("example.com:443", "https://example.com:8443/", False),
        ("example.com", "http://example.com/", False),
        ("example.com", "https://api.example.com/", False),
        ("http://intranet", "http://intranet/", True),
        ("http://intranet", "http://intranet:81/", False),
    ],
)
def test_which_host_gets_a_credential(key, url, sent):
    settings = HttpSettings(credentials={key: {"username": "ada", "password": "s3cret"}})
    assert bool(settings.credential_for(httpx.URL(url))) == sent
    assert settings.credentials[key].all_headers() == {"authorization": "Basic YWRhOnMzY3JldA=="}
    assert settings.mask("YWRhOnMzY3JldA== s3cret") == "*** ***"


@pytest.mark.parametrize(
    "credentials",
    [{key: {}} for key in ("*.example.com", "example.com/v1", "a:port")]
    + [{"a": bad} for bad in ({"username": "a"}, {"token": "a\nb"}, {"token": "a", "username": "a", "password": "b"})],
)
def test_bad_settings(credentials):
    with pytest.raises(ValueError, match="credentials"):
        HttpSettings(credentials=credentials)


@pytest.mark.parametrize(
    ("body", "kind", "sent"),
    [
        ({"json": {"a": None}}, "application/json", b'{"a":null}'),
        ({"json": "[1]"}, "application/json", b"[1]"),
        ({"json": {}}, "application/json", b"{}"),
        ({"form": {"a": ["é&", 2]}}, "application/x-www-form-urlencoded", b"a=%C3%A9%26&a=2"),
        ({"text": "<a/>", "headers": {"Content-Type": "text/xml"}}, "text/xml", b"<a/>"),
        ({"file": {"name": "a.png", "base64": "AP8="}}, "image/png", b"\0\xff"),
        ({"form": {"a": 1}, "files": {"f": {"name": "a.txt", "text": "hi"}}}, "multipart/form-data", b"\r\n\r\nhi\r\n"),
    ],
)
async def test_bodies(api, runtime, body, kind, sent):
    await runtime.call("http_request", {"url": api.url, "method": "put", **body})
    [(request, content)] = api.seen
    assert (request.method, request.content_type) == ("PUT", kind) and sent in content


async def test_a_typed_call_and_a_dry_run(api, runtime):
    draft = (await runtime.run("http_request", {"url": api.url, "json": [1]}, dry_run=True)).data
    assert (draft["url"], draft["body"], draft["authenticated"], api.seen) == (api.url, "[1]", True, [])
    assert (await runtime.call(http_request, Request(url=api.url, json=[1]))).status == 200
    assert api.seen[0][1] == b"[1]"


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("http_get", {"url": "ftp://127.0.0.1/"}),
        ("http_get", {"url": "http://a:b@127.0.0.1/"}),
        ("http_get", {"headers": {"Host": "other"}}),
        ("http_get", {"headers": {"A": "b\r\nC: d"}}),
        ("http_get", {"headers": {"X-HTTP-Method-Override": "DELETE"}}),
        ("http_get", {"query": {"a": "b" * 70_000}}),
        ("http_request", {"json": {}, "text": ""}),
        ("http_request", {"files": {"f": {"name": "a", "text": ""}}, "headers": {"Content-Type": "a/b"}}),
    ],
)
async def test_bad_input(api, runtime, name, arguments):
    assert (await runtime.run(name, {"url": api.url, **arguments})).error.kind == "invalid_input"
    assert not api.seen


@pytest.mark.parametrize(
    ("headers", "name"),
    [
        ({"Content-Type": "image/png"}, "v1.png"),
        ({"Content-Type": "text/plain"}, "v1.txt"),
        ({"Content-Disposition": "attachment; filename*=UTF-8''..%2F%E5%AD%A3.pdf"}, "季.pdf"),
    ],
)
async def test_binary_replies(api, runtime, headers, name):
    api.reply = {"body": b"\0\xff", "headers": headers}
    result = await runtime.call("http_get", {"url": api.url})
    assert (result["text"], result["file"]) == ("", {"name": name, "size": 2, "base64": "AP8="})


async def test_long_replies(api, runtime):
    text = '<meta charset="gbk">季度报告'
    api.reply = {"body": text.encode("gbk"), "content_type": "text/html"}
    first = await runtime.call("http_get", {"url": api.url, "limit": 22})
    rest = await runtime.call("http_get", {"url": api.url, "offset": first["next_offset"]})
    assert (first["text"] + rest["text"], rest["next_offset"], len(api.seen)) == (text, None, 1)
    cut = await runtime.call("http_request", {"url": api.url, "limit": 5})
    assert (cut["text"], cut["truncated"], cut["file"]["size"]) == ("<meta", True, 28)


async def test_an_error_quotes_the_reply(api, runtime):
    api.reply = {"status": 401, "text": "t0ken/abc has expired"}
    with pytest.raises(SkillError, match=r"\*\*\* has expired") as caught:
        await runtime.call("http_request", {"url": api.url})
    assert (caught.value.kind, caught.value.applied) == ("upstream_auth", False)


@pytest.mark.parametrize("method", ["POST", "DELETE"])
async def test_a_dropped_write_is_not_repeated(api, runtime, method):
    api.reply = "drop"
    outcome = await runtime.run("http_request", {"url": api.url, "method": method})
    assert (outcome.error.applied, len(api.seen)) == (None, 1)
