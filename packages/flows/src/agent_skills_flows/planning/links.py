"""Which outputs of one skill can be the inputs of the next."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from agent_skills_compat import fits
from agent_skills_core import Effect
from agent_skills_core.spec import Schema, SkillSpec

from agent_skills_flows.checking import schemas
from agent_skills_flows.checking.fitting import VALUES

_PROSE = ("text", "body", "content", "message")
_CONTENT = {*_PROSE, "rows", "columns", "items"}


@dataclass(frozen=True)
class Link:
    """How a step takes the result of an earlier one."""

    strength: float
    """From 0 to 1: how surely this is what a person would hand over."""
    arguments: dict[str, Any]
    asks: dict[str, Any] = field(default_factory=dict)
    """Arguments that the earlier step needs in order to give this."""
    when: str | None = None


def fields(schema: Schema) -> dict[str, Schema]:
    """The properties of an object's schema, each standing alone."""
    found = schemas.inlined(schema).get("properties", {})
    return {name: part for name, part in found.items() if isinstance(part, dict)}


def link(step: str, source: SkillSpec, target: SkillSpec) -> Link | None:
    """The best way to hand the result of `step`, a call of `source`, to `target`."""
    return max(_links(step, source, target), key=lambda each: each.strength, default=None)


def reference(path: str) -> str:
    """The template for the value at `path`."""
    return f"{{{{ {path} }}}}"


def _links(step: str, source: SkillSpec, target: SkillSpec) -> Iterator[Link]:
    given, taken, wanted = fields(source.output_schema), fields(source.input_schema), fields(target.input_schema)
    sure = schemas.inlined(source.output_schema).get("required", ())
    given = {name: schema for name, schema in given.items() if name in sure}
    # A field that the source also takes, such as a path or an offset, tells of that call and is not its result.
    shared = {
        name: reference(_path(step, name))
        for name, schema in given.items()
        if name in wanted and (name in _CONTENT or name not in taken) and _fits(schema, wanted[name])
    }
    for name, schema in given.items():
        if not _is_file(schema):
            continue
        path = _path(step, name)
        for slot, holder in wanted.items():
            if _is_file(holder) or _is_file(schemas.element(holder)):
                arguments = {slot: reference(path) if _is_file(holder) else [reference(path)]}
                if "null" not in schemas.kinds(schema):
                    yield Link(1, arguments)
                elif "as_file" in taken:
                    yield Link(0.8, arguments, {"as_file": True}, f"{path} != null")
    if shared:
        yield Link(1, shared)
    prose = next((name for name in _PROSE if name in wanted and _fits({"type": "string"}, wanted[name])), None)
    if prose is None:
        return
    for name, schema in given.items():
        if name in _PROSE and schemas.kinds(schema) == {"string"}:
            yield Link(1, shared | {prose: reference(_path(step, name))})
        elif schemas.kinds(schema) == {"array"} and "text" in schemas.element(schema).get("required", ()):
            pieces = {"$each": reference(_path(step, name)), "$give": reference("$.item.text"), "$join": "\n\n"}
            yield Link(1, shared | {prose: pieces})
    if source.effect is Effect.READ:  # A write's receipt is seldom what a person wants passed on.
        yield Link(0.7, {prose: reference(f"$.{step}") + "\n"})


def _path(step: str, name: str) -> str:
    return f"$.{step}.{name}" if name.isidentifier() else f"$.{step}[{json.dumps(name)}]"


def _is_file(schema: Schema) -> bool:
    return any(choice.get("x-file") for choice in schemas.choices(schema))


def _fits(source: Schema, target: Schema) -> bool:
    return fits(source, schemas.without(target, VALUES), closed=True).breaking is False
