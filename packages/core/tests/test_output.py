import dataclasses
import json
import re
from collections import deque
from collections.abc import Sequence
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from enum import Enum, Flag, IntEnum
from ipaddress import IPv4Address
from pathlib import Path
from typing import Annotated, Any, Generic, Literal, NamedTuple, NotRequired, TypeVar
from uuid import UUID

import pydantic as p
import pytest
from agent_skills_core import ErrorKind, File, Output, SkillError
from agent_skills_core.call import Call
from agent_skills_core.filestore import FileStore
from agent_skills_core.schemas import input_schema, output_schema
from agent_skills_core.validation import InputCheck, OutputCheck
from hypothesis import given, settings
from hypothesis import strategies as st
from jsonschema import Draft202012Validator
from pydantic import BaseModel, ConfigDict, Field, create_model
from pydantic_core import MISSING
from typing_extensions import TypedDict

T = TypeVar("T")


class Color(Enum):
    RED = "red"
    BLUE = "blue"


class Access(Flag):
    READ = 1
    WRITE = 2


class Level(IntEnum):
    LOW = 1


class Cat(BaseModel):
    kind: Literal["cat"] = Field("cat", alias="Kind")
    lives: int = Field(9, le=9)


class Dog(BaseModel):
    kind: Literal["dog", "pup"] = Field("dog", alias="Kind")


class Tree(BaseModel):
    size: int = Field(ge=0)
    children: list["Tree"] = []


class Box(BaseModel, Generic[T]):
    item: T


@dataclasses.dataclass
class Point:
    x: Annotated[int, Field(ge=0)]
    scale: dataclasses.InitVar[int] = 1


class Row(TypedDict):
    n: Annotated[int, Field(alias="N", ge=0)]
    note: NotRequired[str]


class Pair(NamedTuple):
    left: int
    right: str


class Valued(BaseModel):
    model_config = ConfigDict(use_enum_values=True, strict=True, extra="forbid", str_max_length=3)
    color: Color
    word: str = "a"


class Extras(BaseModel):
    model_config = ConfigDict(extra="allow")
    __pydantic_extra__: dict[str, int]
    known: int = 0


class Computed(BaseModel):
    n: Any
    hidden: str = Field("h", exclude=True)
    sparse: int = Field(0, exclude_if=lambda v: v == 0)
    absent: int | MISSING = MISSING

    @p.computed_field
    def twice(self) -> int:
        return self.n * 2


class Counting(BaseModel):
    n: int

    @p.model_validator(mode="after")
    def bump(self):
        self.n += 1
        return self

    @p.model_validator(mode="before")
    @classmethod
    def from_text(cls, value):
        return {"n": int(value)}


class Terse(BaseModel):
    a: int | None = None

    @p.model_serializer(mode="wrap")
    def drop_none(self, handler):
        return {k: v for k, v in handler(self).items() if v is not None}


def pet_tag(value):
    return "cat" if isinstance(value, Cat) else "box"


Pet = Annotated[Cat | Dog, Field(discriminator="kind")]
Called = Annotated[Annotated[Cat, p.Tag("cat")] | Annotated[Extras, p.Tag("box")], p.Discriminator(pet_tag)]
NOON = datetime(2026, 1, 1, 12, tzinfo=UTC)
NAIVE = NOON.replace(tzinfo=None)

# A type, a valid input, and then values that are invalid in its place.
CASES = [
    (int, 1, "many", "5", None, 1.5),
    (bool, True, 1),
    (float, 1, float("nan"), float("inf")),
    (float | None, None, float("nan")),
    (str, "é", 5, "\ud800"),
    (Annotated[int, Field(gt=0, multiple_of=2)], 2, 0, 3),
    (Annotated[str, Field(pattern="^a", max_length=2)], "ab", "b", "abc"),
    (Annotated[str, Field(pattern=re.compile("^(?!x)"))], "a", "x"),
    (Annotated[int, p.BeforeValidator(lambda v: int(v.strip())), Field(gt=1)], " 2", 1),
    (Annotated[int, p.AfterValidator(abs), Field(gt=1)], 2, 1),
    (Annotated[int | float, Field(ge=0)], 1, -1),
    (Annotated[str | list[int], Field(max_length=1)], "a", "ab"),
    (Annotated[int, p.WrapValidator(lambda v, h: h(v.strip()))], " 2", "x"),
    (Annotated[int, p.PlainValidator(lambda v: len(v))], "abc", "x"),
    (Annotated[date, p.PlainSerializer(lambda d: d.year)], "2026-01-01"),
    (Annotated[int, p.PlainSerializer(str, return_type=str)], 1),
    (Annotated[Any, p.WithJsonSchema({"type": ["string", "null"]})], None, 1),
    (p.Base64Str, "aGk/"),
    (p.Json[list[int]], "[1]", ["a"]),
    (datetime, NOON, NAIVE, "noon"),
    (p.NaiveDatetime, NAIVE),
    (time, time(12)),
    (timedelta, 5),
    (Decimal, "1.50", [1]),
    (UUID, UUID(int=1), 5),
    (Path, "a/b", 5),
    (p.HttpUrl, "https://example.com/a", 5),
    (IPv4Address, "192.0.2.1"),
    (Annotated[p.SecretStr, Field(max_length=7)], "hunter2"),
    (p.Secret[int], 5),
    (p.conbytes(min_length=2), "é".encode()),
    (p.constr(to_upper=True, pattern="^[a-z]+$"), "ab"),
    (Access, Access.READ | Access.WRITE),
    (p.JsonValue, {"a": [1, None]}, object()),
    (Color, "red", "green"),
    (Level, 1, 7),
    (Literal["a", 1], 1, "b"),
    (Pet, {"Kind": "pup"}, Cat.model_construct(lives=10), Tree(size=1)),
    (Called, Cat(), Cat.model_construct(lives=10)),
    (Cat | Tree | None, {"size": 1}, Tree.model_construct(size=-1)),
    (Tree, {"size": 1, "children": [{"size": 0}]}, Tree.model_construct(), {"size": 1}),
    (Box[int], Box(item=1), Box[int].model_construct(item="x")),
    (Point, {"x": 1}, Point(-1)),
    (Row, {"N": 1}, {"n": -1}, {}),
    (Pair, (1, "a"), Pair("a", 1)),
    (tuple[int, str], (1, "a"), (1,)),
    (set[int], [1, 2], {"a"}),
    (deque[int], [1], deque("a")),
    (Sequence[int], (1, 2), ["a"]),
    (dict[int, Color], {1: "red"}, {1: "green"}),
    (dict[Color, int], {"red": 1}, {"green": 1}),
    (dict[Level, int], {1: 1}),
    (dict[Annotated[str, Field(pattern="^a")], int], {"a": 1}, {"a": "x"}),
    (p.RootModel[list[int]], [1], p.RootModel[list[int]].model_construct(["a"])),
    (Valued, Valued(color=Color.RED), Valued.model_construct(color="red", word="long")),
    (Extras, {"more": 1}, Extras.model_construct(more="x")),
    (Computed, {"n": 1}, Computed(n="a")),
    (Counting, "1"),
    (Terse, {}),
    (File | str, "text", 5),
    (list[File], [File("a.txt", b"a")], ["a.txt"]),
]


def holder(hint, base=Output):
    return create_model("Holder", __base__=base, value=(hint, Field(serialization_alias="Value")))


def send(model, result):
    return OutputCheck(model)(result, Call("s", {}, FileStore()))[0]


@pytest.mark.parametrize("base", [Output, BaseModel])
@pytest.mark.parametrize("case", CASES, ids=lambda case: str(case[0])[:60])
def test_valid_output_is_sent_unchanged_and_fits_its_schema(case, base):
    model = holder(case[0], base)
    result = model(value=case[1])
    expected = result.model_dump(mode="json", by_alias=True)
    assert send(model, result) == expected
    Draft202012Validator(output_schema(model)).validate(expected)
    assert '"additionalProperties": false' not in json.dumps(output_schema(model))


@pytest.mark.parametrize("case", [case for case in CASES if case[2:]], ids=lambda case: str(case[0])[:60])
def test_invalid_output_is_refused(case):
    model = holder(case[0])
    for value in case[2:]:
        with pytest.raises(SkillError) as caught:
            print(send(model, model.model_construct(value=value)))
        assert caught.value.kind == ErrorKind.INVALID_OUTPUT


@pytest.mark.parametrize("case", CASES, ids=lambda case: str(case[0])[:60])
def test_valid_instance_is_taken_as_input_unchanged(case):
    model = holder(case[0])
    request = model(value=case[1])
    before = repr(request)
    assert InputCheck(model)(Call("s", request, FileStore())) is request
    assert repr(request) == before
    Draft202012Validator.check_schema(input_schema(model))


@pytest.mark.parametrize(
    ("hint", "value"),
    [(int, "5"), (Point, Point(-1)), (Pet, Cat.model_construct(lives=10)), (Row, {"n": -1}), (File, "a.txt")],
)
def test_invalid_instance_is_refused_as_input(hint, value):
    model = holder(hint)
    with pytest.raises(SkillError, match="invalid input: value"):
        InputCheck(model)(Call("s", model.model_construct(value=value), FileStore()))


def test_fault_names_the_field_and_not_the_value():
    with pytest.raises(SkillError, match="size: Input should be a valid integer") as caught:
        send(Tree, Tree.model_construct(size="many"))
    assert "many" not in str(caught.value)


def test_result_may_be_a_dict_a_subclass_or_a_bare_generic():
    class Secretive(Tree):
        token: str = "t"

    assert send(Tree, {"size": 1}) == send(Tree, Secretive(size=1)) == {"size": 1, "children": []}
    assert send(Box[int], Box(item=1)) == {"item": 1}
    with pytest.raises(SkillError, match="NoneType, not a Tree"):
        send(Tree, None)


def test_cyclic_result_is_refused():
    tree = Tree(size=1)
    tree.children.append(tree)
    with pytest.raises(SkillError, match="contract"):
        send(Tree, tree)


MODELS = [holder(case[0]) for case in CASES]
CHECKS = [(model, OutputCheck(model), Draft202012Validator(output_schema(model))) for model in MODELS]
VALUES = st.recursive(
    st.sampled_from([value for case in CASES for value in case[1:]]) | st.integers() | st.floats() | st.text("abx"),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(["a", "n", "red", 1]), inner),
    max_leaves=3,
)


@settings(max_examples=150)
@given(VALUES)
def test_whatever_is_sent_fits_the_output_schema(value):
    for model, check, schema in CHECKS:
        try:
            data, _ = check(model.model_construct(value=value), Call("s", {}, FileStore()))
        except SkillError as error:
            assert error.kind == ErrorKind.INVALID_OUTPUT
        else:
            schema.validate(json.loads(json.dumps(data, allow_nan=False)))
