import dataclasses
import json
from base64 import b64encode
from typing import Literal
from uuid import UUID, uuid4

from agent_skills_core import File, Input
from agent_skills_core.repair import repair
from agent_skills_core.schemas import input_schema
from agent_skills_core.values import as_arguments, digest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import AliasChoices, AliasPath, Base64Bytes, Base64UrlStr, Field, Json, RootModel, SecretStr


class Address(Input):
    city: str
    floor: int = 0


class Order(Input):
    addr: Address | None = None
    note: str = ""
    limit: int = 10
    ratio: float = 1
    unit: Literal["c", "f"] = "c"
    stops: list[Address] = Field(default_factory=list)
    pair: tuple[int, str] = (0, "")
    counts: dict[str, int] = Field(default={})


SCHEMA = input_schema(Order)
TEXT = st.sampled_from(["", "a", "1", "null", "{}", '{"city": "Oslo"}', "[1]"])
JSON = st.recursive(
    st.none() | st.booleans() | st.integers(0, 3) | TEXT,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from([*Order.model_fields, "city"]), inner),
    max_leaves=6,
)
ADDRESS = st.fixed_dictionaries({"city": TEXT}, optional={"floor": st.integers(0, 1)})
ORDERS = st.fixed_dictionaries(
    {},
    optional={
        "addr": st.none() | ADDRESS,
        "note": TEXT,
        "limit": st.integers(9, 10),
        "ratio": st.integers(1, 2),
        "unit": st.sampled_from("cf"),
        "stops": st.lists(ADDRESS, max_size=2),
        "pair": st.tuples(st.integers(0, 1), TEXT).map(list),
        "counts": st.dictionaries(TEXT, st.integers(0, 1), max_size=2),
    },
)


def test_null_is_dropped_only_where_a_default_takes_its_place():
    sent = {"limit": None, "addr": None, "stops": [{"city": None, "floor": None}]}
    assert repair(sent, SCHEMA) == {"addr": None, "stops": [{"city": None}]}


@given(ORDERS)
def test_repair_undoes_json_in_strings_and_leaves_valid_arguments_alone(order):
    quoted = {key: value if isinstance(value, str) else json.dumps(value) for key, value in order.items()}
    assert repair(order, SCHEMA) == repair(quoted, SCHEMA) == repair(json.dumps(order), SCHEMA) == order


@given(st.dictionaries(st.sampled_from(list(Order.model_fields)), JSON))
def test_repair_never_mutates_nor_invents(sent):
    before = json.dumps(sent)
    repaired = repair(sent, SCHEMA)
    assert json.dumps(sent) == before and repaired.keys() <= sent.keys()
    assert all(key in repaired for key, value in sent.items() if value is not None)


@given(ORDERS, ORDERS)
def test_digests_are_equal_exactly_when_the_arguments_are(one, other):
    first, second = Order(**one), Order(**other)
    assert (digest(first) == digest(second)) == (first == second)
    assert digest(first) == digest(Order(**dict(reversed(first.model_dump().items()))))


def test_digest_tells_union_members_apart_by_their_defaults():
    class Keep(Input):
        action: Literal["keep"] = "keep"

    class Delete(Input):
        action: Literal["delete"] = "delete"

    class Job(Input):
        step: Keep | Delete
        id: UUID = Field(default_factory=uuid4)
        blob: bytes = b""

    assert digest(Job(step=Keep())) == digest(Job(step=Keep())) != digest(Job(step=Delete()))
    assert digest(Job(step=Keep(), blob=b"\xff")) != digest(Job(step=Keep(), blob=b"\\xff"))


def test_arguments_rebuild_the_model():
    @dataclasses.dataclass
    class Point:
        x: int

    class Mixed(Input):
        token: SecretStr = Field(validation_alias=AliasChoices("key", "apiKey"))
        tags: set[int]
        point: Point
        ids: RootModel[list[UUID]]
        file: File

    model = Mixed(key="hunter2", tags={2, 1}, point=Point(1), ids=[UUID(int=1)], file=File("a", b"a"))
    assert Mixed(**as_arguments(model, lambda file: file)) == model


class Packed(Input):
    blob: Base64Bytes
    texts: dict[str, list[Base64UrlStr | None]]
    anything: Json
    address: Json[Address] | None
    first: str = Field(validation_alias=AliasPath("names", 0))
    last: str = Field(validation_alias=AliasPath("names", -1))
    city: str = Field(validation_alias=AliasChoices(AliasPath("home", "city")))


@given(st.binary(), st.none() | st.text() | st.lists(st.integers()))
def test_encoded_fields_and_alias_paths_survive_as_arguments(blob, anything):
    model = Packed(
        blob=b64encode(blob),
        texts={"a": ["w6k_", None]},
        anything=json.dumps(anything),
        address='{"city": "Oslo"}',
        names=["Ada", "King", "Lovelace"],
        home={"city": "London"},
    )
    assert Packed.model_validate_json(json.dumps(as_arguments(model, lambda file: file))) == model
