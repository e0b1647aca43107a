import random
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from itertools import permutations
from typing import Annotated, Any, Literal
from uuid import UUID

import pytest
from agent_skills_compat import compare, fits
from jsonschema import Draft202012Validator
from pydantic import UUID4, AnyUrl, BaseModel, Field, Json, TypeAdapter


class Cat(BaseModel):
    kind: Literal["cat"]


class Dog(BaseModel):
    kind: Literal["dog"]
    friends: list["Dog"] = []


def limited(base, **limits):
    return Annotated[base, Field(**limits)]


TYPES = [
    *(Any, int, float, str, bool, int | None, date, datetime, time, timedelta, UUID, AnyUrl, Decimal),
    *(limited(Decimal, max_digits=5, decimal_places=2), limited(int, gt=0, multiple_of=3), limited(float, lt=1)),
    *(limited(float, multiple_of=0.5), limited(str, max_length=12), limited(str, pattern=r"^[a-z]+$")),
    *(limited(str, pattern=r"^\w{2,}$"), Literal["a", 1], set[int], list[int], tuple[int, str], tuple[int, int]),
    *(limited(set[bool], min_length=2), dict[str, int], dict[Literal["a"], int], limited(dict[str, int], max_length=1)),
    *(dict[limited(str, pattern="^a"), int], Dog, limited(Cat | Dog, discriminator="kind")),
]
VALUES = [None, True, 0, 1, 2, 3, -1, 0.5, 1.5, "", "a", "b", "ab", "1", "2000-01-01", [], [1], [1, 1], [1, "a"], ["a"]]
VALUES += [{}, *({key: value} for key in "abc" for value in (1, "a", None, {})), {"a": 1, "b": "a"}, [[]], [0, 1, 2]]


def validator(schema):
    return Draft202012Validator(schema, format_checker=Draft202012Validator.FORMAT_CHECKER)


def checked(old, new):
    result, before, after = compare(old, new), validator(old), validator(new)
    if result.breaking:
        assert any(change.breaking for change in result.changes)
        assert before.is_valid(result.witness) and not after.is_valid(result.witness)
    elif result.breaking is False:
        assert not [value for value in VALUES if before.is_valid(value) and not after.is_valid(value)], (old, new)
    return result.breaking


def random_schema(rng, depth):
    def part():
        return random_schema(rng, depth - 1)

    def inner():
        return {"$ref": "#"} if rng.random() < 0.15 else part()

    rules = {"type": lambda: rng.sample(["string", "integer", "number", "array", "object", "null"], rng.randint(1, 2))}
    for keyword in ("Length", "Items", "Properties", "imum"):
        rules["min" + keyword] = rules["max" + keyword] = lambda: rng.randint(0, 2)
    rules |= {
        "enum": lambda: rng.sample(VALUES, 3),
        "exclusiveMinimum": lambda: rng.randint(0, 2),
        "multipleOf": lambda: rng.choice([0.5, 2, 3]),
        "pattern": lambda: rng.choice(["^a", "b$", r"^\d*$", "^(?!a).", "a|[^b]"]),
        "format": lambda: "date",
        "uniqueItems": lambda: True,
        "required": lambda: [rng.choice("ab")],
        "dependentRequired": lambda: {"a": ["b"]},
    }
    if depth:
        rules |= dict.fromkeys(("items", "additionalProperties"), inner)
        rules |= dict.fromkeys(("not", "propertyNames", "if", "then"), part)
        rules |= dict.fromkeys(("anyOf", "oneOf", "allOf", "prefixItems"), lambda: [part(), part()])
        rules |= dict.fromkeys(("properties", "patternProperties"), lambda: {rng.choice("ab"): inner()})
    return (
        rng.random() < 0.3
        if rng.random() < 0.1
        else {k: rules[k]() for k in rng.sample(list(rules), rng.randint(1, 3))}
    )


def test_every_pair_of_pydantic_types_is_decided_soundly():
    schemas = [TypeAdapter(annotation).json_schema() for annotation in TYPES]
    undecided = [pair for pair in permutations(schemas, 2) if checked(*pair) is None]
    assert undecided == []


def test_random_schemas_are_judged_soundly():
    rng, verdicts = random.Random(1), []
    for _ in range(700):
        old, new = random_schema(rng, 2), random_schema(rng, 2)
        near = old | new if isinstance(old, dict) and isinstance(new, dict) else new
        verdicts += [checked(old, near), checked(near, old)]
    assert verdicts.count(None) < 30 < verdicts.count(False)


def test_each_change_has_its_own_path_and_verdict():
    old = {"properties": {"a": {"items": {"maximum": 5}}, "b": {"type": "integer"}}}
    new = {"properties": {"a": {"items": {"maximum": 4}}, "b": {"type": "number"}}}
    assert {c.path: c.breaking for c in compare(old, new).changes} == {"$.a[*]": True, "$.b": False}
    assert {c.path: c.breaking for c in compare(old, new, "output").changes} == {"$.a[*]": False, "$.b": True}


@pytest.mark.parametrize("new", [{"$ref": "other.json"}, {"format": "colour"}, {"pattern": r"\p{L}"}])
def test_what_cannot_be_checked_is_undecidable(new):
    assert compare({"type": "string"}, new).breaking is None


def test_very_deep_schemas_are_undecidable():
    old, new = {"type": "number"}, {"type": "integer"}
    for _ in range(3000):
        old, new = {"items": old}, {"items": new}
    assert compare(old, new).breaking is None


def test_files_fit_each_other():
    sent = {"type": "object", "x-file": True}
    assert fits(sent, sent | {"additionalProperties": False}).breaking is False
    assert fits({"type": "string"}, sent).breaking


def test_a_closed_source_holds_only_its_declared_fields():
    source = {"type": "object", "properties": {"a": {"type": "string"}}}
    target = source | {"additionalProperties": False}
    assert fits(source, target).breaking
    assert fits(source, target, closed=True).breaking is False


def test_bad_arguments_are_named():
    with pytest.raises(ValueError, match="role"):
        compare({}, {}, "sideways")
    with pytest.raises(TypeError, match="Decode"):
        compare("{}", {})
    with pytest.raises(ValueError, match="not a valid JSON Schema"):
        compare({}, {"properties": 3})


@pytest.mark.parametrize(
    ("old", "new", "breaking"),
    [
        (Json[list[int]], Json[list[str]], None),
        (str, Json[int], None),
        (Json[int] | None, Json[str] | None, None),
        (Json[int], Json[float], False),
        (Json[int], str, False),
        (tuple[Json[Dog], int], tuple[Json[Dog], float], False),
    ],
)
def test_json_inside_a_string_may_only_widen(old, new, breaking):
    assert compare(TypeAdapter(old).json_schema(), TypeAdapter(new).json_schema()).breaking is breaking


def test_a_versioned_uuid_is_still_a_uuid():
    assert compare(TypeAdapter(UUID).json_schema(), TypeAdapter(UUID4).json_schema(), "output").breaking is False
