"""`Skill`: a typed function with a declared side effect."""

import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

from pydantic import BaseModel

from agent_skills_core import schemas
from agent_skills_core.contract import Contract
from agent_skills_core.errors import ErrorKind
from agent_skills_core.models import Items
from agent_skills_core.signature import Body, read_body
from agent_skills_core.spec import Effect, SkillSpec, Traits

InputT = TypeVar("InputT", bound=BaseModel)
OutputT = TypeVar("OutputT", bound=BaseModel)
FunctionT = TypeVar("FunctionT", bound=Callable[..., Any])


@dataclass(frozen=True, eq=False, repr=False)
class Skill(Generic[InputT, OutputT]):
    """What `@skill` returns. Call it through a runtime, or in tests through `testing.Harness`."""

    traits: Traits
    body: Body
    errors: Mapping[type[BaseException], ErrorKind]
    contract: Contract[Any, Any] | None = None
    _previews: list[Body] = field(default_factory=list)

    @property
    def name(self) -> str:
        """The name that callers use."""
        return self.traits.name

    @property
    def description(self) -> str:
        """What a model reads to choose the skill."""
        return self.traits.description

    @property
    def effect(self) -> Effect:
        """What running it twice does."""
        return self.traits.effect

    @property
    def input(self) -> type[InputT]:
        """The model of the arguments."""
        return self.body.input  # type: ignore[return-value]

    @property
    def output(self) -> type[OutputT]:
        """The model of the result: `Items[T]` for a stream of `T`."""
        model: Any = self.body.output
        return Items[model] if self.body.kind == "stream" else model  # type: ignore[return-value]

    @property
    def preview_body(self) -> Body | None:
        """What a dry run calls."""
        return self._previews[0] if self._previews else None

    def preview(self, function: FunctionT) -> FunctionT:
        """Decorate the function that a dry run calls: it takes the same input, and returns any model."""
        body = read_body(function, sys._getframe(1).f_locals)
        if self._previews:
            raise TypeError(f"{self.name}: it already has a preview. Keep one.")
        if body.input is not self.input or body.kind == "stream":
            raise TypeError(f"{self.name}: its preview must take {self.input.__name__} and return one model.")
        self._previews.append(body)
        return function

    def spec(self) -> SkillSpec:
        """The skill's entry in a manifest."""
        needs = [need for body in (self.body, *self._previews) for need in body.needs]
        takes, gives = schemas.input_schema(self.input), schemas.output_schema(self.output)
        return SkillSpec(
            **dict(self.traits),
            stream=self.body.kind == "stream",
            preview=bool(self._previews),
            input_schema=takes,
            output_schema=gives,
            contract=self.contract.spec(takes, gives) if self.contract else None,
            settings_schema=schemas.settings_schema([model for need in needs for model in need.settings()]),
        )

    def __repr__(self) -> str:
        return f"<Skill {self.name}>"
