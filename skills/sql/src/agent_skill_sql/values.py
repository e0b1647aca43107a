"""Values on their way to the database, and rows on their way back."""

import base64
import math
from collections.abc import Sequence
from typing import Any

from agent_skills_core import Input
from pydantic import Field, FiniteFloat, StrictBool, StrictInt, field_validator
from pydantic_core import to_json

PAGE_BYTES = 1_000_000


class Binary(Input):
    """Bytes."""

    base64: str = Field(description="The bytes, in standard base64.")

    @field_validator("base64")
    @classmethod
    def _decodes(cls, text: str) -> str:
        base64.b64decode(text, validate=True)
        return text


Scalar = str | StrictBool | StrictInt | FiniteFloat | None
Parameter = Scalar | Binary | list[Scalar]


def from_parameter(value: Parameter) -> Any:
    """The value as a driver takes it."""
    return base64.b64decode(value.base64) if isinstance(value, Binary) else value


def to_cell(value: Any) -> Any:
    """A driver's value as JSON."""
    if isinstance(value, bytes):
        return {"base64": base64.b64encode(value).decode()}
    if isinstance(value, float) and not math.isfinite(value):
        return "NaN" if math.isnan(value) else "Infinity" if value > 0 else "-Infinity"
    return [to_cell(item) for item in value] if isinstance(value, list) else value


class Page:
    """Collects a statement's rows until there are too many or they are too large."""

    def __init__(self, limit: int) -> None:
        self.columns: list[str] = []
        self.rows: list[list[Any]] = []
        self.truncated = False
        self.affected = 0
        self._limit = limit
        self._room = PAGE_BYTES

    def add(self, row: Sequence[Any]) -> None:
        """Keep the row, or set `truncated`. Not to be called once that is set."""
        cells = [to_cell(value) for value in row]
        self._room -= len(to_json(cells))
        if self._room < 0 or len(self.rows) == self._limit:
            self.truncated = True
        else:
            self.rows.append(cells)
