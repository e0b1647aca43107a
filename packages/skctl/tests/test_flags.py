import pytest
from hypothesis import given
from hypothesis import strategies as st
from skctl.arguments import read_input, with_files
from skctl.console import Console
from skctl.exits import CommandError
from skctl.flags import Flags, attach_dashed_values
from skctl.options import Parser
from skctl.shapes import Shape

TEXT, NUMBER, SWITCH, FILE = {"type": "string"}, {"type": "number"}, {"type": "boolean"}, {"x-file": True}


def many(items):
    return {"type": "array", "items": items}


def parse(fields, *argv):
    parser, shape = Parser("skctl run", "", Console(1, 2)), Shape({"type": "object", "properties": fields})
    flags = Flags(parser, shape)
    return with_files(flags.arguments(parser.read(attach_dashed_values(list(argv)))), shape)


@pytest.mark.parametrize(
    ("field", "values", "expected"),
    [
        (TEXT, ["1e3"], "1e3"),
        (TEXT, ["-very good"], "-very good"),
        (TEXT, ["---\ntitle"], "---\ntitle"),
        (NUMBER, ["-1e3"], -1000),
        ({"enum": ["1", "2"]}, ["1"], "1"),
        ({"enum": [1, 2]}, ["1"], 1),
        ({"type": ["integer", "null"]}, ["null"], None),
        ({}, ["007"], "007"),
        ({"type": "object"}, ['{"a": 1}'], {"a": 1}),
        (many(TEXT), ["1", "a,b"], ["1", "a,b"]),
        (many(TEXT), ["[1]"], ["[1]"]),
        (many(TEXT), ['["a", "b"]'], ["a", "b"]),
        (many(many(NUMBER)), ["[1, 2]"], [[1, 2]]),
        ({"anyOf": [TEXT, many(NUMBER)]}, ["1-3"], "1-3"),
        ({"anyOf": [TEXT, many(NUMBER)]}, ["1", "3"], [1, 3]),
        ({"type": "array", "prefixItems": [TEXT, NUMBER]}, ["1", "1"], ["1", 1]),
    ],
)
def test_a_value_is_read_as_its_schema_says(field, values, expected):
    assert parse({"my_x": field}, *(word for value in values for word in ("--my-x", value))) == {"my_x": expected}


@given(st.text())
def test_text_arrives_unchanged(text):
    assert parse({"my_x": TEXT}, f"--my_x={text}") == {"my_x": text}


@given(st.dictionaries(st.sampled_from(["a", "no_a", "no-a", "help", "arg_help", "a=b", "", "config"]), st.booleans()))
def test_every_field_has_a_flag_of_its_own(switches):
    parser = Parser("skctl run", "", Console(1, 2))
    before = parser.flags
    flags = Flags(parser, Shape({"properties": {name: SWITCH if on else TEXT for name, on in switches.items()}}))
    reached = set()
    for flag in parser.flags - before:
        reached |= flags.arguments(parser.parse_known_args([flag, "x"])[0]).keys()
    assert reached == switches.keys()


def test_a_switch_goes_both_ways():
    assert parse({"a": SWITCH, "b": SWITCH, "c": SWITCH}, "--a", "--no-b") == {"a": True, "b": False}


@pytest.mark.parametrize(
    ("field", "argv", "said"),
    [
        (TEXT, ["--my-x", "a", "--my-x", "b"], "takes one value"),
        (TEXT, ["--my-x", "a", "b"], "quote a value"),
        (TEXT, ["--my-y", "a"], "did you mean"),
        ({"type": "object"}, ["--my-x", "{a}"], "--my-x is not valid JSON"),
        (FILE, ["--my-x", "absent.pdf"], 'cannot read "absent.pdf"'),
        (FILE, ["--my-x", "."], "not a regular file"),
    ],
)
def test_a_bad_flag_names_its_cause(field, argv, said):
    with pytest.raises(CommandError, match=said):
        parse({"my_x": field}, *argv)


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("[]", "JSON object"),
        ('{"a": NaN}', "NaN"),
        ('{"a": 1, "a": 2}', "twice"),
        pytest.param("[" * 100_000, "too deeply", id="deep"),
        ("@absent", "cannot read"),
        ("in.json", "@in.json"),
    ],
)
def test_bad_input_names_its_cause(text, said):
    with pytest.raises(CommandError, match=said):
        read_input(text)
