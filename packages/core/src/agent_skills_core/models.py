"""Base classes for what a skill takes, gives and is configured with."""

from typing import Generic, TypeVar

from pydantic import BaseModel, ConfigDict

ItemT = TypeVar("ItemT", bound=BaseModel)


class Input(BaseModel):
    """A skill's arguments. Unknown fields are refused, and errors never echo values."""

    model_config = ConfigDict(extra="forbid", hide_input_in_errors=True, defer_build=True)


class Output(BaseModel):
    """A skill's result. Its schema is open, so adding a field is a compatible change."""

    model_config = ConfigDict(hide_input_in_errors=True, defer_build=True)


class Settings(BaseModel):
    """What the host configures for a package. Declare secrets as `SecretStr`."""

    model_config = ConfigDict(frozen=True, hide_input_in_errors=True, defer_build=True, coerce_numbers_to_str=True)


class Items(Output, Generic[ItemT]):
    """Everything that a streaming skill yielded, in order."""

    items: list[ItemT]
