"""Hand-written schemas as a model sees them, and results that are awkward to show."""

import json

import pytest
from agent_skills_core import SkillError
from agent_skills_runtime.toolset.flatten import flatten, without_references
from agent_skills_runtime.toolset.messages import ToolCall, tool_calls
from agent_skills_runtime.toolset.results import Pages

TEXT = {"type": "string"}


def test_all_of_joins_fields_and_requirements():
    base = {"properties": {"a": TEXT}, "required": ["a"]}
    more = {"properties": {"a": {"maxLength": 3}, "b": TEXT}, "required": ["b", "a"]}
    assert flatten({"allOf": [base, more]}) == {
        "type": "object",
        "properties": {"a": TEXT | {"maxLength": 3}, "b": TEXT},
        "required": ["a", "b"],
    }


def test_a_wrapped_reference_keeps_its_own_description():
    field = {"allOf": [{"$ref": "#/definitions/name"}], "description": "Own."}
    schema = {"properties": {"a": field}, "definitions": {"name": TEXT | {"description": "Shared."}}}
    assert flatten(schema)["properties"] == {"a": TEXT | {"description": "Own."}}


def test_a_reference_to_an_anchor_accepts_anything():
    assert flatten({"properties": {"a": {"$ref": "#name"}}})["properties"] == {"a": {}}


def test_choices_that_need_the_same_fields_become_one_object_as_open_as_any_of_them():
    closed = {"properties": {"id": TEXT}, "required": ["id"], "additionalProperties": False}
    opened = closed | {"properties": {"id": TEXT, "note": TEXT}, "additionalProperties": True}
    assert flatten({"oneOf": [closed, opened]}) == opened | {"type": "object"}


def test_recursion_is_cut_and_the_object_stays_closed():
    flat = flatten({"type": "object", "properties": {"next": {"$ref": "#"}}, "additionalProperties": False})
    cut = without_references(flat)
    assert "$ref" not in json.dumps(cut)
    assert cut["additionalProperties"] is False
    assert cut["properties"]["next"]["properties"]["next"] == {"description": "Nested as above."}


def test_a_page_too_short_for_its_note_is_refused():
    with pytest.raises(ValueError, match="at least 500"):
        Pages(499)


def test_reading_past_the_end_tells_the_length():
    pages = Pages(500)
    key = pages.first("x" * 600).split('"result_id":"')[1].partition('"')[0]
    assert pages.read({"result_id": key, "offset": 599}) == "x"
    with pytest.raises(SkillError, match="less than 600"):
        pages.read({"result_id": key, "offset": 600})


def test_another_providers_message_is_not_taken_for_one_without_calls():
    with pytest.raises(ValueError, match="not a message from gemini"):
        tool_calls("gemini", {"output": [{"type": "function_call"}]})


def test_words_beside_a_call_are_passed_over():
    parts = [{"text": "Let me see."}, {"functionCall": {"name": "go", "args": {}}}]
    assert tool_calls("gemini", {"role": "model", "parts": parts}) == [ToolCall(None, "go", {})]
