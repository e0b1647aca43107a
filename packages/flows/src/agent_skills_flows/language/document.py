"""The keys of a flow's file."""

from typing import Annotated, Any, Literal

from agent_skills_core.spec import NAME_PATTERN, Seconds
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

FORMAT = 1
MAX_STEPS = 1000


def _listed(value: Any) -> Any:
    return [value] if isinstance(value, str) else value


Names = Annotated[list[str], BeforeValidator(_listed, json_schema_input_type=list[str] | str)]


class _Keys(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, defer_build=True)


class CallKeys(_Keys):
    """A call of a skill."""

    skill: str = Field(description="A skill or flow, such as send_email. send_email@1 pins a major version.")
    input: dict[str, Any] | str | None = Field(None, description="Its arguments, which may hold {{ $.references }}.")
    timeout: Seconds | None = Field(None, description="A number of seconds for each call, such as 30.")
    retry: int | None = Field(
        None, ge=0, le=100, description="A number of retries, for failures that are safe to retry."
    )


class FallbackKeys(_Keys):
    """What stands in for the result of a call that failed."""

    value: Any


class StepKeys(CallKeys):
    """A step. It starts once the steps that it refers to have ended."""

    id: str = Field(pattern=NAME_PATTERN, description="Lower-case letters, digits and _, such as first_page.")
    when: str | None = Field(None, description='A condition, such as $.page.title != "".')
    after: Names = Field([], description="Ids of more steps to wait for.")
    for_each: list[Any] | dict[str, Any] | str | None = Field(None, description="A list, with one call per $.item.")
    max_items: int = Field(100, ge=1, le=100_000, description="A number. A longer list fails before any call is made.")
    concurrency: int = Field(8, ge=1, le=1000, description="A number: how many items are called at once.")
    on_error: Literal["fail", "continue", "collect"] | FallbackKeys = Field(
        "fail", description="One of fail, continue, collect and {value: ...}."
    )
    approval: bool = Field(False, description="true or false. With true, a person must approve each call.")
    undo: CallKeys | None = Field(None, description="The skill and input that take it back if the flow fails.")


class FlowKeys(_Keys):
    """A flow of skills."""

    model_config = ConfigDict(title="Flow")

    format: Literal[1] = Field(1, description="The version of this language: 1.")
    name: str = Field(pattern=NAME_PATTERN, description="Lower-case letters, digits and _, such as mail_digest.")
    description: str | None = Field(None, description="What it does, for people and models.")
    version: str = Field("1.0.0", pattern=r"^\d+\.\d+\.\d+$", description="Three numbers, such as 1.2.0.")
    input: dict[str, Any] | None = Field(None, description="The JSON Schema of an object: the flow's arguments.")
    steps: list[StepKeys] = Field(min_length=1, max_length=MAX_STEPS, description="A list, each with id and skill.")
    output: dict[str, Any] | str | None = Field(None, description="The fields of the result, or one reference.")
    durable: bool | None = Field(None, description="true or false. By default, true if it writes or waits.")
    tags: Names = Field([], description="Words to find it by.")


def editor_schema() -> dict[str, Any]:
    """What `flow.schema.json` holds."""
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **FlowKeys.model_json_schema()}
