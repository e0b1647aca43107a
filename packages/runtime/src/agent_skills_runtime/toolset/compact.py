"""Three tools that stand for a whole catalog: search, describe and call."""

from dataclasses import dataclass
from typing import Any, Protocol

from agent_skills_core import Effect, ErrorKind, SkillError
from agent_skills_core.repair import repair
from agent_skills_core.spec import Schema, SkillSpec

from agent_skills_runtime.executors.schema_check import SchemaCheck
from agent_skills_runtime.package import Grants, SkillInfo
from agent_skills_runtime.search import Match

SEARCH, DESCRIBE, CALL = "search_skills", "describe_skill", "call_skill"
_NAME = {"type": "string", "description": f"A skill's name, from {SEARCH}."}


class Catalog(Protocol):
    """What these tools need of a runtime."""

    def describe(self, name: str, may_call: Grants | None = None) -> SkillInfo:
        """See `Runtime.describe`."""

    async def search(self, query: str, limit: int = 5, may_call: Grants | None = None) -> list[Match]:
        """See `Runtime.search`."""


def _spec(name: str, effect: Effect, description: str, /, **fields: Schema) -> SkillSpec:
    schema = {"type": "object", "properties": fields, "required": [*fields][:1], "additionalProperties": False}
    return SkillSpec(name=name, description=description, effect=effect, input_schema=schema, output_schema={})


SPECS = {
    SEARCH: _spec(
        SEARCH,
        Effect.READ,
        f"Find the skills that can do a task, best first. Then read one's arguments with {DESCRIBE}.",
        query={"type": "string", "description": "The task, in plain words."},
        limit={"type": "integer", "minimum": 1, "maximum": 50, "description": "The most skills to list. 5 by default."},
    ),
    DESCRIBE: _spec(
        DESCRIBE,
        Effect.READ,
        f"Get a skill's description, effect and the JSON Schemas of its input and output. Run it with {CALL}.",
        name=_NAME,
    ),
    CALL: _spec(
        CALL,
        Effect.WRITE,
        "Run a skill. One whose effect is write changes something each time it runs, so do not repeat it.",
        name=_NAME,
        arguments={"type": "object", "additionalProperties": True, "description": "As the skill's input_schema says."},
    ),
}
_CHECKS = {name: SchemaCheck(spec.input_schema) for name, spec in SPECS.items()}


@dataclass(frozen=True)
class Forward:
    """The call inside a `call_skill`. The interface runs it as if the model had made it directly."""

    name: str
    arguments: dict[str, Any]


async def answer(catalog: Catalog, tool: str, sent: Any, may_call: Grants | None) -> dict[str, Any] | Forward:
    """The result of one of `SPECS`, or the call to make. Raises `SkillError`."""
    given = repair(sent, SPECS[tool].input_schema)
    if fault := _CHECKS[tool].fault(given):
        raise SkillError(ErrorKind.INVALID_INPUT, f"{tool}: invalid input: {fault}", applied=False)
    if tool == CALL:
        return Forward(given["name"], given.get("arguments", {}))
    if tool == DESCRIBE:
        info = catalog.describe(given["name"], may_call)
        shown = {"description", "effect", "deprecated", "examples", "input_schema", "output_schema"}
        return {"name": info.name, **info.spec.model_dump(mode="json", include=shown, exclude_defaults=True)}
    found = await catalog.search(given["query"], int(given.get("limit", 5)), may_call)
    note = {} if found else {"note": "No skill fits. Try other words, or tell the user that there is none."}
    return {"skills": [match.to_json() for match in found], **note}
