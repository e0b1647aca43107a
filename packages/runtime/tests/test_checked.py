"""The guarantees that `Checked` gives to an executor without a kernel."""

import socket
from types import SimpleNamespace

import pytest
from agent_skills_core import File, SkillError
from agent_skills_core.call import Call
from agent_skills_core.filestore import FileStore
from agent_skills_core.manifest import Manifest
from agent_skills_core.spec import SkillSpec
from agent_skills_runtime.executors.checked import Checked
from agent_skills_runtime.executors.checked_settings import CheckedSettings
from agent_skills_runtime.host import Collateral

FILE = {"type": "object", "x-file": True}
INPUT = {
    "type": "object",
    "additionalProperties": False,
    "$defs": {"Address": {"type": "object", "properties": {"city": {"type": "string"}, "zip": {"default": "0150"}}}},
    "properties": {
        "addr": {"anyOf": [{"$ref": "#/$defs/Address"}, {"type": "null"}]},
        "limit": {"type": "integer", "default": 10},
        "region": {"type": "string", "default": None},
        "pin": {"type": "string", "format": "password"},
        "pair": {"prefixItems": [{"format": "email"}], "unevaluatedItems": False},
        "files": {"type": "array", "items": FILE},
        "free": {},
    },
}
ROWS = {"type": "array", "items": {"type": "object", "required": ["n"]}}
OUTPUT = {"type": "object", "properties": {"count": {"type": "integer"}, "file": FILE, "items": ROWS}}


def checked(result=None, given=None, **fields):
    spec = SkillSpec(**{"name": "s", "effect": "write", "input_schema": INPUT, "output_schema": OUTPUT, **fields})
    manifest = Manifest(format=1, skills=[spec])
    settings, seen = CheckedSettings("p", manifest, lambda: given or {}), []

    async def body(call):
        call.started = True
        seen.append(call.arguments)
        if isinstance(result, Exception):
            raise result
        for item in result["items"] if call.on_item else ():
            await call.on_item(item)
        return result or {}

    handler = Checked(SimpleNamespace(handler=lambda _: body), manifest, settings).handler(spec)

    async def run(arguments=None, **state):
        call = Call("s", arguments, FileStore())
        vars(call).update(state)
        try:
            return await handler(call)
        except SkillError as error:
            return error
        finally:
            assert call.arguments is arguments

    return SimpleNamespace(run=run, seen=seen, settings=lambda: settings.of(spec))


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ("", {"limit": 10}),
        ({"limit": None}, {"limit": 10}),
        ({"limit": "3", "region": "7"}, {"limit": 3, "region": "7"}),
        ({"addr": '{"city": "Oslo"}'}, {"addr": {"city": "Oslo", "zip": "0150"}, "limit": 10}),
        (
            {"files": [File.from_bytes("a", b"1"), {"name": "b", "text": "2"}]},
            {"files": [File.from_bytes("a", b"1"), File.from_bytes("b", b"2")], "limit": 10},
        ),
    ],
)
async def test_arguments_are_repaired_and_completed(given, expected):
    skill = checked()
    assert await skill.run(given) == {}
    assert skill.seen == [expected]


@pytest.mark.parametrize(
    ("given", "fault"),
    [
        ({"region": ["private"]}, 'region: it is not of type "string"'),
        ({"regoin": "private"}, 'regoin: unknown field (did you mean "region"?)'),
        ({"addr": {"city": ["private"]}}, "addr.city: "),
        ({"addr": "private"}, "addr: it is not of type object or null"),
        ({"pair": ["private", "private"]}, "pair[0]: "),
        ({"files": [{"name": "a", "base64": "private!"}]}, "files[0]: the file's base64 is not valid"),
        ({"free": File.from_bytes("a", b"")}, "takes none"),
        ({"free": float("nan")}, "JSON cannot carry"),
        ({"free": "\ud800"}, "JSON cannot carry"),
    ],
)
async def test_a_fault_names_the_field_and_not_the_value(given, fault):
    skill = checked()
    error = await skill.run(given)
    assert (error.kind, error.applied, skill.seen) == ("invalid_input", False, [])
    assert fault in error.message and "private" not in error.message


@pytest.mark.parametrize("result", [{"count": "private"}, {"x": float("inf")}])
async def test_a_broken_result_leaves_the_effect_unknown(result):
    error = await checked(result).run()
    assert (error.kind, error.applied) == ("invalid_output", None)
    assert "private" not in error.message


async def test_a_whole_number_arrives_as_an_integer():
    skill = checked()
    await skill.run({"limit": 3.0})
    assert repr(skill.seen) == "[{'limit': 3}]"


async def test_an_error_that_is_not_the_skills_fault_stays_so():
    assert isinstance(await checked(Collateral("crashed", "gone")).run(), Collateral)


async def test_a_broken_item_never_reaches_the_caller():
    items = []

    async def take(item):
        items.append(item)

    error = await checked({"items": [{"n": 1}, {}]}, stream=True).run(on_item=take)
    assert (error.kind, items) == ("invalid_output", [{"n": 1}])


async def test_inspection_and_dry_runs_never_reach_the_body():
    skill = checked()
    first, same, other = [
        await skill.run(given, mode="inspect") for given in ({"pin": "1"}, {"limit": 10, "pin": "1"}, {"pin": "2"})
    ]
    assert first == same and first["digest"] != other["digest"]
    assert first["arguments"] == {"pin": "**********", "limit": 10}
    assert await skill.run(mode="preview") is None
    assert skill.seen == []


async def test_settings_are_checked_and_their_secrets_masked():
    fields = {"token": {"type": "string", "writeOnly": True}, "port": {"type": "integer"}, "tls": {"default": True}}
    schema = {"type": "object", "properties": fields, "required": ["token"]}
    assert "SKILL_P_TOKEN" in (await checked(settings_schema=schema).run()).message
    error = await checked(given={"token": "t", "port": "private"}, settings_schema=schema).run()
    assert (error.kind, error.applied) == ("misconfigured", False) and "private" not in error.message
    skill = checked(SkillError("rejected", "bad hunter22"), {"token": "hunter22", "port": "25"}, settings_schema=schema)
    assert (await skill.run()).message == "s: bad ***"
    assert skill.settings() == {"token": "hunter22", "port": 25, "tls": True}


async def test_a_remote_reference_is_refused_unfetched_before_the_body_runs():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setblocking(False)
        skill = checked(output_schema={"$ref": f"http://127.0.0.1:{listener.getsockname()[1]}/s.json"})
        error = await skill.run()
        assert (error.kind, error.applied, skill.seen) == ("misconfigured", False, [])
        with pytest.raises(BlockingIOError):
            listener.accept()
