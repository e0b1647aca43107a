"""Writes a chain of skills as a flow's YAML."""

import json
import re
from collections.abc import Container, Sequence
from dataclasses import dataclass
from itertools import count
from typing import Any

import yaml
from agent_skills_core.spec import SkillSpec

from agent_skills_flows.checking import schemas
from agent_skills_flows.planning.links import Link, fields, reference


@dataclass(frozen=True)
class Stop:
    """One step of a chain."""

    id: str
    spec: SkillSpec
    source: str | None = None
    """The id of the step whose result it takes."""
    link: Link | None = None


class _Dumper(yaml.SafeDumper):  # type: ignore[misc]
    def choose_scalar_style(self) -> Any:
        return '"' if "\n" in self.event.value else super().choose_scalar_style()


def unused(name: str, taken: Container[str]) -> str:
    """A legal name like `name` that is not in `taken`."""
    stem = re.sub(r"^(?![a-z])", "x", re.sub(r"[^a-z0-9_]", "_", name.lower()))[:60]
    return next(each for n in count(1) if (each := stem if n == 1 else f"{stem}_{n}") not in taken)


def draft(request: str, chain: Sequence[Stop], skills: Container[str]) -> str:
    """The flow, under a name that none of `skills` has."""
    properties: dict[str, Any] = {}
    required: list[str] = []
    steps: list[dict[str, Any]] = []
    skippable: set[str] = set()
    for stop in chain:
        step: dict[str, Any] = {"id": stop.id, "skill": stop.spec.name}
        if steps and stop.source != steps[-1]["id"]:
            step["after"] = steps[-1]["id"]
        if when := (stop.link and stop.link.when) or (stop.source in skippable and f"$.{stop.source} != null"):
            step["when"] = when
            skippable.add(stop.id)
        arguments = dict(stop.link.arguments) if stop.link else {}
        for later in chain:
            if later.link and later.source == stop.id:
                arguments |= later.link.asks
        for key, (schema, needed) in _open_to_people(stop.spec).items():
            if key not in arguments:
                name = unused(f"{stop.id}_{key}" if key in properties else key, properties)
                properties[name] = schema
                required += [name] * needed
                arguments[key] = reference(f"$.input.{name}")
        steps.append(step | {"input": arguments})
    last = chain[-1].id
    flow = {
        "name": unused("planned_" + "_".join(stop.id for stop in chain), skills),
        "description": " ".join(request.split()),
        "input": {"type": "object", "properties": properties, "required": required},
        "steps": steps,
        "output": {"result": reference(f"$.{last} ?? null")} if last in skippable else reference(f"$.{last}"),
    }
    # Through JSON, so that no part is shared and written as an anchor.
    return str(yaml.dump(json.loads(json.dumps(flow)), Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=120))


def _open_to_people(spec: SkillSpec) -> dict[str, tuple[Any, bool]]:
    """The required arguments, and the optional ones that its examples use: all of them if it has no examples."""
    required = schemas.inlined(spec.input_schema).get("required", ())
    shown = {key for example in spec.examples for key in example.input}
    known: dict[str, Any] = fields(spec.input_schema)
    known |= {key: {} for key in required if key not in known}
    return {
        key: (_short(schema), key in required)
        for key, schema in known.items()
        if key in required or key in shown or not spec.examples
    }


def _short(schema: dict[str, Any]) -> Any:
    if schema.get("x-file"):
        return {key: schema[key] for key in ("type", "x-file", "description") if key in schema}
    return schemas.without(schema, frozenset({"title", "default"}))
