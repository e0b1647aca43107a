"""`Contract`: an interface that several skills implement."""

import re
from dataclasses import KW_ONLY, dataclass
from typing import Generic, TypeVar

from pydantic import BaseModel

from agent_skills_core import schemas
from agent_skills_core.spec import NAME_PATTERN, ContractSpec, Effect, Schema

InputT = TypeVar("InputT", bound=BaseModel)
OutputT = TypeVar("OutputT", bound=BaseModel)


@dataclass(frozen=True)
class Contract(Generic[InputT, OutputT]):
    """Give it to `@skill(implements=...)`, and call it like a skill. `effect` is the most that one of them may do."""

    name: str
    input: type[InputT]
    output: type[OutputT]
    _: KW_ONLY
    effect: Effect
    description: str = ""

    def __post_init__(self) -> None:
        if not re.fullmatch(NAME_PATTERN, self.name):
            raise TypeError(f"{self.name!r}: a contract's name is up to 64 lower-case letters, digits and _.")
        if not all(isinstance(model, type) and issubclass(model, BaseModel) for model in (self.input, self.output)):
            raise TypeError(f"{self.name}: give the contract an Input subclass and an Output subclass.")

    def spec(self, own_input: Schema, own_output: Schema) -> ContractSpec:
        """The contract as it stands in the manifest of a skill that has these schemas."""
        takes, gives = schemas.input_schema(self.input), schemas.output_schema(self.output)
        return ContractSpec(
            description=self.description,
            effect=self.effect,
            input_schema=None if takes == own_input else takes,
            output_schema=None if gives == own_output else gives,
        )
