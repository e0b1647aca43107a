import asyncio
import json
import re
from typing import Literal

import pytest
from agent_skills_core import Effect, ErrorKind, File, Input, Output, SkillError, skill
from agent_skills_runtime import BlockingRuntime, Runtime
from agent_skills_runtime.toolset import Tool, definitions, results
from agent_skills_runtime.toolset.flatten import walk
from agent_skills_runtime.toolset.names import distinct_names, tool_name
from jsonschema import validate
from pydantic import Field

TEXT = {"type": "string"}


class Address(Input):
    city: str
    floor: int = Field(default=1, ge=0)


class Order(Input):
    title: str
    type: Literal["c", "f"] = "c"
    address: Address | None = None


class Text(Output):
    text: str


class Paper(Output):
    file: File


@skill(effect=Effect.WRITE)
async def order(given: Order) -> Text:
    """Order."""
    if given.title == "lost":
        raise SkillError(ErrorKind.UNAVAILABLE, "no answer")
    return Text(text=f"{given.title} {given.type} {given.address and given.address.floor}")


@skill(effect=Effect.READ)
async def render(given: Text) -> Paper:
    """Render."""
    return Paper(file=File.from_bytes("a.bin", given.text.encode()))


@skill(effect=Effect.READ)
async def scan(given: Paper) -> Text:
    """Scan."""
    return Text(text=given.file.read_text())


@pytest.fixture
async def shop(tmp_path):
    async with Runtime([order, render, scan], config={"state": str(tmp_path)}) as runtime:
        yield runtime


def shape(**fields):
    return {"type": "object", "properties": fields}


async def test_strict_objects_are_closed_and_their_nulls_are_defaults(shop):
    function = shop.toolset().definitions("openai")[0]["function"]
    objects = [node for node in walk(function["parameters"]) if "properties" in node]
    assert function["strict"] and len(objects) == 2
    assert all(o["additionalProperties"] is False and o["required"] == list(o["properties"]) for o in objects)
    sent = {"title": "a", "type": None, "address": {"city": "Oslo", "floor": None}}
    validate(sent, function["parameters"])
    assert (await shop.toolset().dispatch("order", json.dumps(sent))).text == '{"text":"a c 1"}'
    assert not any("minimum" in node for node in walk(shop.toolset().definitions("anthropic")[0]["input_schema"]))


@pytest.mark.parametrize(
    "field",
    [
        {"type": "object", "additionalProperties": TEXT},
        {"type": "array"},
        {"type": "array", "prefixItems": [TEXT]},
        {"type": ["integer", "null"], "default": 10},
        {"type": "integer", "enum": list(range(1001))},
    ],
)
def test_a_tool_that_cannot_be_strict_leaves_the_others_strict(field):
    tools = [Tool("odd", "", shape(a=field)), Tool("plain", "", shape(a=TEXT))]
    assert [tool["strict"] for tool in definitions(tools, "openai-responses")] == [False, True]


def test_requests_stay_within_each_providers_limits():
    def strict(schema):
        return sum("strict" in tool for tool in definitions([Tool("t", "", schema)] * 50, "anthropic"))

    assert strict(shape()) == 20
    assert strict(shape(a=TEXT, b=TEXT)) == 12
    assert strict(shape(a={"type": ["string", "null"]})) == 16
    with pytest.raises(ValueError, match="128 tools"):
        definitions([Tool("t", "", shape())] * 129, "openai")
    with pytest.raises(ValueError, match="unknown provider"):
        definitions([], "other")


def test_references_are_inlined_and_root_unions_flattened():
    city = {**shape(city={"$ref": "#/$defs/City", "title": "Home"}), "required": ["city"]}
    schema = {"anyOf": [city, {**shape(lat=TEXT), "required": ["lat"]}], "$defs": {"City": {**TEXT, "title": "City"}}}
    flat = Tool("t", "", schema).parameters
    assert flat["properties"] == {"city": {**TEXT, "title": "Home"}, "lat": TEXT}
    assert flat["required"] == [] and "anyOf" not in flat


def test_recursion_is_kept_only_where_it_is_taken():
    tools = [Tool("t", "", {"$ref": "#/$defs/N", "$defs": {"N": shape(next={"$ref": "#/$defs/N"})}})]
    validate({"next": {"next": {"next": None}}}, tools[0].openai_strict)
    assert "strict" not in definitions(tools, "anthropic")[0]
    assert "$ref" not in json.dumps(definitions(tools, "gemini"))


def test_names_are_legal_and_distinct():
    assert tool_name("mail.send") == "mail_send"
    names = distinct_names(["x" * 75, "x" * 76, "发送", "接收", "3d", "listPets"])
    assert all(re.fullmatch(r"[a-z][a-z0-9_]{0,63}", name) for name in names)
    with pytest.raises(ValueError, match="both be named mail_send"):
        distinct_names(["mail.send", "mail_send"])
    tool = Tool("t", "", shape(año=TEXT))
    [field] = tool.parameters["properties"]
    assert field.isascii() and tool.arguments({field: "x"}) == {"año": "x"}


async def test_errors_tell_a_model_what_to_do(shop):
    tools = shop.toolset(exclude=["scan"], may_call=lambda info: info.name != "render")
    assert "whole JSON object" in (await tools.dispatch("order", '{"title": ')).text
    assert "title" in (await tools.dispatch("order", "")).text
    assert "Do not repeat" in (await tools.dispatch("order", {"title": "lost"})).text
    for hidden in ("scan", "render", "order@0"):
        assert (await tools.dispatch(hidden, {})).outcome.error.kind is ErrorKind.NOT_FOUND
    with pytest.raises(ValueError, match="order"):
        shop.toolset(exclude="ordre")


@pytest.mark.parametrize(("call_id", "replayed"), [("call_" + "aB3" * 8, True), ("call_0", False), (None, False)])
async def test_only_a_random_call_id_is_an_idempotency_key(shop, call_id, replayed):
    runs = [await shop.toolset().dispatch("order", {"title": "a"}, call_id=call_id) for _ in range(2)]
    assert runs[1].outcome.cached is replayed


async def test_files_travel_by_a_reference_of_the_callers_own(shop):
    tools = shop.toolset(caller="ada")
    made = json.loads((await tools.dispatch("render", {"text": "hi"})).text)
    assert made["file"].keys() == {"name", "size", "ref"}
    assert (await tools.dispatch("scan", made)).outcome.data == {"text": "hi"}
    assert (await shop.toolset(caller="bob").dispatch("scan", made)).is_error


async def test_a_cut_result_can_be_read_to_its_end_until_it_is_displaced(shop, monkeypatch):
    monkeypatch.setattr(results, "KEPT_CHARACTERS", 3000)
    tools, whole = shop.toolset(max_result_chars=500), ""
    page = (await tools.dispatch("order", {"title": "é" * 2000})).text
    while cut := re.search(r"\n\[Cut.* with (.*)\.\]$", page):
        assert len(page) <= 500
        whole, ask = whole + page[: cut.start()], cut[1]
        page = (await tools.dispatch(results.PAGER, ask)).text
    assert json.loads(whole + page) == {"text": "é" * 2000 + " c None"}
    await tools.dispatch("order", {"title": "x" * 2000})
    assert "not_found" in (await tools.dispatch(results.PAGER, ask)).text
    assert "invalid_input" in (await tools.dispatch(results.PAGER, {})).text


def test_each_providers_calls_run_together_and_get_its_own_messages():
    barrier = asyncio.Barrier(2)

    @skill(effect=Effect.READ)
    async def meet(given: Text) -> Text:
        """Meet."""
        await barrier.wait()
        return given

    args, text = {"text": "a"}, '{"text":"a"}'
    call = {"name": "meet", "arguments": text}
    with BlockingRuntime([meet]) as runtime:
        respond = runtime.toolset().respond
        chat = {"choices": [{"message": {"tool_calls": [{"id": "1", "function": call}] * 2}}]}
        assert respond("openai", chat) == [{"role": "tool", "tool_call_id": "1", "content": text}] * 2
        items = [{"type": "function_call", "call_id": "1", **call}] * 2
        assert respond("openai-responses", items)[1] == {"type": "function_call_output", "call_id": "1", "output": text}
        [reply] = respond("anthropic", [{"type": "tool_use", "id": "1", "name": "meet", "input": args}] * 2)
        assert reply["content"] == [{"type": "tool_result", "tool_use_id": "1", "content": text, "is_error": False}] * 2
        [reply] = respond("gemini", {"parts": [{"functionCall": {"name": "meet", "args": args}}] * 2})
        assert reply["parts"] == [{"functionResponse": {"name": "meet", "response": {"output": text}}}] * 2
        assert respond("anthropic", {"role": "assistant", "content": "hello"}) == []


async def test_a_toolset_follows_swaps(tmp_path):
    config = tmp_path / "skills.toml"
    config.write_text('enable = ["read_pdf"]')
    async with Runtime.from_file(config) as runtime:
        tools = runtime.toolset(max_result_chars=None)
        assert [tool.name for tool in tools.tools()] == ["read_pdf"]
        config.write_text('enable = ["send_email"]')
        await runtime.reload()
        assert [tool.name for tool in tools.tools()] == ["send_email"]
        assert "not_found" in (await tools.dispatch("read_pdf")).text
