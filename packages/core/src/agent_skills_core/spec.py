"""What a host knows about a skill without importing it."""

from enum import StrEnum
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field

from agent_skills_core.errors import ErrorKind

NAME_PATTERN = r"^[a-z][a-z0-9_]{0,63}$"
Seconds = Annotated[float, Field(gt=0, allow_inf_nan=False)]
Schema = dict[str, Any]


class Effect(StrEnum):
    """What running a skill twice does. Retry, cache and resume all obey it."""

    READ = "read"
    IDEMPOTENT = "idempotent"
    WRITE = "write"


class Retry(BaseModel):
    """How a transient failure is retried: the wait starts near `delay` and doubles up to `max_delay`."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    retries: int = Field(default=2, ge=0, le=100)
    delay: Seconds = 0.1
    max_delay: Seconds = 5.0


class Example(BaseModel):
    """One call worth showing, and optionally fields that its result must hold."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    input: dict[str, Any]
    output: dict[str, Any] | None = None
    description: str = ""


class Traits(BaseModel):
    """The part of a skill's description that its author declares."""

    # Unknown keys are ignored so that a package built on a newer core still loads.
    model_config = ConfigDict(frozen=True, defer_build=True)

    name: str = Field(pattern=NAME_PATTERN)
    description: str = ""
    effect: Effect
    timeout: Seconds | None = None
    retry: Retry | None = None
    cache_ttl: Seconds | None = None
    tags: tuple[str, ...] = ()
    examples: tuple[Example, ...] = ()
    errors: tuple[ErrorKind, ...] = ()
    implements: str | None = None
    # Factories, since pydantic would deep-copy a plain default for every skill at start-up.
    capabilities: dict[str, str] = Field(default_factory=dict, json_schema_extra={"default": {}})
    deprecated: str | None = Field(default=None, description="The successor's name, or a sentence.")
    metadata: dict[str, Any] = Field(default_factory=dict, json_schema_extra={"default": {}})


class ContractSpec(BaseModel):
    """The contract that a skill implements. A schema is left out where it is the skill's own."""

    model_config = ConfigDict(frozen=True, defer_build=True)

    description: str = ""
    effect: Effect
    input_schema: Schema | None = None
    output_schema: Schema | None = None


class SkillSpec(Traits):
    """One skill's entry in a manifest."""

    stream: bool = Field(default=False, description="The skill yields the `items` of its output one by one.")
    preview: bool = Field(default=False, description="A dry run describes what would happen.")
    input_schema: Schema
    output_schema: Schema
    settings_schema: Schema | None = None
    contract: ContractSpec | None = None

    @property
    def summary(self) -> str:
        """The description's first paragraph, on one line."""
        return " ".join(self.description.partition("\n\n")[0].split())
