import base64
import json
from contextlib import AsyncExitStack
from types import SimpleNamespace

import pytest
from agent_skills_core import ErrorKind, SkillError
from agent_skills_runtime import Runtime
from agent_skills_runtime.config import Config, ConfigError
from aiohttp import web
from jsonschema import Draft202012Validator

TEXT, BINARY = {"type": "string"}, {"type": "string", "format": "binary"}
NODE = {"$ref": "#/components/schemas/Node"}
COMPONENTS = {
    "schemas": {
        "Node": {
            "type": "object",
            "required": ["id", "name"],
            "properties": {
                "id": {"type": "integer", "readOnly": True},
                "name": {"type": "string", "nullable": True, "pattern": "(", "required": True},
                "size": {"type": "number", "minimum": 0, "exclusiveMinimum": True, "default": 5},
                "next": {**NODE, "nullable": True},
                "tag": {"oneOf": [TEXT, {"type": "file"}]},
            },
        },
        "Loop": {"$ref": "#/components/schemas/Loop"},
    },
    "securitySchemes": {
        "login": {"type": "http", "scheme": "Basic"},
        "apiKey": {"type": "apiKey", "in": "query", "name": "key"},
        "session": {"type": "apiKey", "in": "cookie", "name": "sid"},
        "token": {"type": "oauth2"},
        "lost": {"$ref": "#/nothing"},
    },
}


def body(schema, media="application/json", required=True, **entry):
    return {"requestBody": {"required": required, "content": {media: {"schema": schema, **entry}}}}


def one(method="post", path="/x", **operation):
    return {path: {method: {"operationId": "op", **operation}}}


@pytest.fixture
async def api(tmp_path):
    mock = SimpleNamespace(seen=[], reply={"text": "{}", "content_type": "application/json"})

    async def handle(request):
        content = dict(await request.post()) if "multipart" in request.content_type else await request.read()
        for name, part in content.items() if isinstance(content, dict) else ():
            if isinstance(part, web.FileField):
                with part.file:
                    content[name] = part.filename, part.file.read()
        mock.seen.append(SimpleNamespace(target=request.raw_path, headers=request.headers, content=content))
        return web.Response(**mock.reply)

    async def mount(paths, extra="", text=None):
        spec = {"openapi": "3.0.3", "paths": paths, "components": COMPONENTS}
        (tmp_path / "spec").write_bytes((text or json.dumps(spec)).encode())
        url = f"http://127.0.0.1:{runner.addresses[0][1]}/v1/"
        (tmp_path / "skills.toml").write_text(
            f'enable = ["api_*"]\n[package.api]\nopenapi = "spec"\nbase_url = "{url}"\n{extra}'
        )
        return await stack.enter_async_context(Runtime.from_file(tmp_path / "skills.toml"))

    await (runner := web.ServerRunner(web.Server(handle))).setup()
    await web.TCPSite(runner, "127.0.0.1", 0).start()
    mock.mount = mount
    async with AsyncExitStack() as stack:
        yield mock
    await runner.cleanup()


async def failure(runtime, arguments=None):
    with pytest.raises(SkillError) as caught:
        await runtime.call("api_op", arguments or {})
    return caught.value


@pytest.mark.parametrize(
    ("place", "how", "value", "sent"),
    [
        ("path", {}, "../a b?#", "/..%2Fa%20b%3F%23"),
        ("path", {"explode": True}, {"a": 1, "b": True}, "/a=1,b=true"),
        ("path", {"style": "label", "explode": True}, [1, 2], "/.1.2"),
        ("path", {"style": "matrix"}, [1, 2], "/;p=1,2"),
        ("query", {}, ["a&b", "c"], "/x?p=a%26b&p=c"),
        ("query", {}, None, "/x"),
        ("query", {"explode": False}, {"a": "1,2"}, "/x?p=a,1%2C2"),
        ("query", {"style": "pipeDelimited"}, [1, 2], "/x?p=1%7C2"),
        ("query", {"style": "deepObject"}, {"a": {"b": 1}}, "/x?p%5Ba%5D%5Bb%5D=1"),
        ("query", {"content": {"application/json": {}}}, [1], "/x?p=%5B1%5D"),
    ],
)
async def test_styles(api, place, how, value, sent):
    parameter = {"name": "p", "in": place, "schema": {}, "description": "P.", **how}
    runtime = await api.mount(one("get", "/{p}" if place == "path" else "/x", parameters=[parameter]))
    await runtime.call("api_op", {"p": value})
    assert api.seen[0].target == f"/v1{sent}"


async def test_text_stays_in_its_place(api):
    parameters = [{"name": "id", "in": place} for place in ("header", "cookie", "query")]
    runtime = await api.mount(one(path="/x/{id}", parameters=parameters, **body({"properties": {"id": TEXT}})))
    for arguments in ({"id": ".."}, {"id": ""}, {"id": "1", "header_id": "a\r\nX: 1"}):
        error = await failure(runtime, arguments)
        assert (error.kind, error.applied, api.seen) == (ErrorKind.INVALID_INPUT, False, [])
    await runtime.call("api_op", {"id": "1", "query_id": "2", "header_id": "上海", "cookie_id": "a;b", "body_id": "5"})
    [seen] = api.seen
    assert (seen.target, seen.content) == ("/v1/x/1?id=2", b'{"id":"5"}')
    assert (seen.headers["id"], seen.headers["cookie"]) == ("上海", "id=a%3Bb")


async def test_recursive_3_0_schemas_and_no_defaults_sent(api):
    replies = {"200": {"content": {"application/json": {"schema": NODE}}}}
    runtime = await api.mount(one("patch", responses=replies, **body({"allOf": [NODE]}, required=False)))
    spec = runtime.describe("api_op").spec
    Draft202012Validator.check_schema(spec.input_schema)
    Draft202012Validator.check_schema(spec.output_schema)
    given = {"name": None, "next": {"name": "b", "next": None}, "tag": "t"}
    assert (await runtime.call("api_op", given))["body"] == {}
    await runtime.call("api_op", {})
    assert [json.loads(api.seen[0].content), api.seen[1].content] == [given, b""]
    for wrong in ({"name": "a", "size": 0}, {"name": "a", "id": 1}, {"size": 1}, {"name": "a", "next": {}}):
        assert (await failure(runtime, wrong)).kind is ErrorKind.INVALID_INPUT


FILE = {"name": 'a".txt', "text": "hi"}
FORM = {"properties": {"a": {}, "b": {}, "c": {}}}
PARTS = {"properties": {"f": BINARY, "g": {"items": BINARY}, "a": {}, "b": {}}}


@pytest.mark.parametrize(
    ("declared", "given", "sent"),
    [
        (body({"type": "array"}, "*/*"), {"body": [1]}, b"[1]"),
        (body(BINARY, "image/*"), {"body": FILE}, b"hi"),
        (body({}, "application/xml"), {"body": "<a/>"}, b"<a/>"),
        (
            body(FORM, "application/x-www-form-urlencoded", encoding={"c": {"explode": False}}),
            {"a": ["+", 2], "b": {}, "c": [1, 2]},
            b"a=%2B&a=2&b=%7B%7D&c=1,2",
        ),
        (
            body(PARTS, "multipart/form-data"),
            {"f": FILE, "g": [FILE], "a": 1, "b": None},
            {"f": ("a%22.txt", b"hi"), "g": ("a%22.txt", b"hi"), "a": "1"},
        ),
        (
            body(PARTS | {"additionalProperties": True}, "multipart/form-data"),
            {"body": {"f": FILE}},
            {"f": ("a%22.txt", b"hi")},
        ),
    ],
)
async def test_bodies(api, declared, given, sent):
    await (await api.mount(one(**declared))).call("api_op", given)
    assert api.seen[0].content == sent


async def test_replies_are_read_as_they_came(api):
    runtime = await api.mount(one(), 'max_reply = "1KB"')
    for text in ("{oops", "[1e999]", ""):
        api.reply = {"text": text, "content_type": "application/json"}
        assert (await runtime.call("api_op", {}))["body"] == (text or None)
    for headers, name in (({}, "reply.png"), ({"content-disposition": 'attachment; filename="../a.png"'}, "a.png")):
        api.reply = {"body": b"\xff", "content_type": "image/png", "headers": headers}
        assert (await runtime.call("api_op", {}))["file"] == {"name": name, "size": 1, "base64": "/w=="}
    moved = {"status": 307, "headers": {"location": "/y"}}
    for reply, applied in (
        ({"text": "x" * 2000}, True),
        ({"status": 503}, None),
        ({"status": 400}, False),
        (moved, None),
    ):
        api.reply, api.seen = reply, []
        assert ((await failure(runtime)).applied, len(api.seen)) == (applied, 1)


async def test_credentials(api):
    paths = one(security=[{"token": []}, {"login": [], "apiKey": [], "session": []}])
    basic = base64.b64encode(b"ada:s3cret").decode()
    api.reply = {"status": 401, "text": f"bad {basic} k3y-k3y"}
    assert "SKILL_API_TOKEN" in (await failure(await api.mount(paths))).message
    settings = 'login_username="ada"\nlogin_password="s3cret"\napi_key="k3y-k3y"\nsession="a=="\nheaders={X-Org="o"}'
    error = await failure(await api.mount(paths, f"[package.api.settings]\n{settings}"))
    assert error.message.endswith("bad *** ***")
    assert api.seen[1].target == "/v1/x?key=k3y-k3y"
    assert [api.seen[1].headers[h] for h in ("authorization", "cookie", "x-org")] == [f"Basic {basic}", "sid=a==", "o"]


async def test_a_key_in_a_link_is_masked(api):
    runtime = await api.mount(one(security=[{"apiKey": []}]), 'settings.api_key = "long-k3y"')
    api.reply = {"text": '{"next": "/x?key=long-k3y"}', "headers": {"link": "</x?key=long-k3y>"}}
    result = await runtime.call("api_op", {})
    assert (result["body"], result["headers"]["link"]) == ({"next": "/x?key=***"}, "</x?key=***>")


async def test_names_effects_filters_and_bad_operations(api, caplog):
    paths = {
        "/a/{id}": {"get": {}, "put": {"tags": ["admin"]}, "delete": {}, "post": {"operationId": "findPets"}},
        "/b": {"get": {"operationId": "same"}, "post": {"operationId": "Same"}},
        "/c": {"post": body({"$ref": "other.yaml#/A"}), "put": body({"$ref": "#/components/schemas/Loop"})},
        "/d": {"get": {"parameters": [{"in": "body"}]}, "put": {"parameters": 3}},
        "/e": {"$ref": "#/gone"},
    }
    runtime = await api.mount(paths, 'exclude = "tag:admin"\neffects = { findPets = "read" }')
    effects = {info.spec.name: info.spec.effect for info in runtime.skills()}
    assert sorted(effects.pop(name) for name in list(effects) if name.startswith("api_same_")) == ["read", "write"]
    assert effects == {"api_get_a_by_id": "read", "api_delete_a_by_id": "idempotent", "api_find_pets": "read"}
    assert caplog.text.count("is left out") == 5
    (problem,) = await runtime.diagnose()
    assert problem.reason.count("is left out") == 5 and "POST /c is left out: other.yaml" in problem.reason


async def test_a_left_out_operation_stops_no_reload_and_can_be_excluded(api, tmp_path):
    paths = one() | {"/bad": {"get": {"parameters": 3}}}
    runtime = await api.mount(paths)
    spec = tmp_path / "spec"
    spec.write_text(spec.read_text().replace('"/bad"', '"/new": {"get": {}}, "/bad"'))
    assert (await runtime.reload()).ok and len(runtime.skills()) == 2
    assert "GET /bad" in (await runtime.diagnose())[0].reason
    assert await (await api.mount(paths, 'exclude = "GET /bad"')).diagnose() == []


async def test_credentials_follow_no_redirect_to_another_origin(api):
    seen = []

    async def elsewhere(request):
        seen.append(f"{request.raw_path} {dict(request.headers)}")
        return web.Response(status=404)

    await (runner := web.ServerRunner(web.Server(elsewhere))).setup()
    await web.TCPSite(runner, "127.0.0.1", 0).start()
    other = f"127.0.0.1:{runner.addresses[0][1]}"
    api.reply = {"status": 302, "headers": {"location": f"http://{other}/y"}}
    settings = "".join(f'settings.{name} = "hush-hush"\n' for name in ("api_key", "session", "token", "headers.x-org"))
    paths = one("get", security=[{"apiKey": [], "session": [], "token": []}])
    try:
        errors = [await failure(await api.mount(paths, settings + more)) for more in ("", f'network = ["{other}"]')]
    finally:
        await runner.cleanup()
    assert len(seen) == 1 and "hush" in api.seen[0].target
    assert "hush" not in seen[0] + errors[0].message + errors[1].message


async def test_yaml_as_windows_saves_it(api):
    runtime = await api.mount({}, text="\ufeffopenapi: 3.1.0\r\npaths:\r\n  /x:\r\n    get: {operationId: op}\r\n")
    assert (await runtime.call("api_op", {}))["status"] == 200


@pytest.mark.parametrize(
    ("text", "extra", "said"),
    [
        ('{"swagger": "2.0"}', "", "not OpenAPI 3.0 or 3.1"),
        ('{"openapi": ', "", "line 1"),
        ("openapi: 3.1.0", "", "no usable operation"),
        (None, 'exclude = "typo"', "matches no operation"),
    ],
)
async def test_unusable_packages(api, text, extra, said):
    with pytest.raises(ConfigError, match=said):
        await api.mount(one(), extra, text)


@pytest.mark.parametrize("wrong", [{"base_url": "localhost"}, {"base_url": "http://a:b@c"}, {"openapi": "http://c/a"}])
def test_bad_config(wrong):
    with pytest.raises(ConfigError, match=next(iter(wrong))):
        Config.parse({"package": {"api": {"openapi": "a", "base_url": "http://localhost", **wrong}}})
