"""PostgreSQL's types. What JSON has no exact form for stays the server's own text."""

import json
import re
from decimal import Decimal
from typing import Any

import psycopg
from psycopg.abc import Buffer
from psycopg.adapt import AdaptersMap, Loader
from psycopg.types.json import set_json_loads
from psycopg.types.numeric import Int4
from psycopg.types.string import TextLoader

_NATIVE = {"bool", "int2", "int4", "int8", "oid", "float4", "float8", "bytea", "json", "jsonb"}
_WHOLE_HOURS = re.compile(r"[+-]\d\d$")


class _TimestampLoader(Loader):
    def load(self, data: Buffer) -> str:
        return _WHOLE_HOURS.sub(r"\g<0>:00", bytes(data).decode().replace(" ", "T", 1))


def _exact(number: str) -> float | str:
    return float(number) if Decimal(repr(float(number))) == Decimal(number) else number


def adapters() -> AdaptersMap:
    """Loaders whose values are JSON, bytes or floats."""
    found = AdaptersMap(psycopg.adapters)
    for info in found.types:
        if info.name not in _NATIVE:
            found.register_loader(info.oid, _TimestampLoader if info.name.startswith("timestamp") else TextLoader)
    set_json_loads(lambda text: json.loads(text, parse_float=_exact), found)
    return found


def typed(value: Any) -> Any:
    """The value with the type that it would have as a literal: 0.1 is a numeric, and 200 no smallint."""
    if isinstance(value, list):
        return [None if item is None else str(item) for item in value]  # The server infers the array's type.
    if isinstance(value, float):
        return Decimal(repr(value))
    return Int4(value) if type(value) is int and abs(value) < 2**31 else value
