"""Does every valid call stay valid through each provider's export, and reach the skill unchanged?

Give a JSON Lines file whose rows have `tools` and a `call`, a JSON list of tools, or nothing for generated schemas.
"""

import json
import random
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any, get_args

from agent_skills_core import Effect, skill
from agent_skills_core.repair import branches
from agent_skills_runtime import BlockingRuntime
from agent_skills_runtime.toolset import Provider, Tool, definitions
from agent_skills_runtime.toolset.names import field_name, tool_name
from jsonschema import Draft202012Validator
from pydantic import BaseModel


def generate(rng: random.Random, depth: int) -> tuple[dict[str, Any], Any]:
    """A schema, and a value that it accepts."""
    if depth == 0 or (depth < 3 and rng.random() < 0.6):
        leaves: list[tuple[dict[str, Any], Any]] = [
            ({"type": "integer", "minimum": 1}, 3),
            ({"type": "string", "enum": ["c", "f"]}, "c"),
            ({"type": "array", "items": {"type": "string", "maxLength": 4}}, ["a"]),
            ({"oneOf": [{"type": "string"}, {"type": "boolean"}]}, True),
            ({"type": "object"}, {"any": None}),
        ]
        return rng.choice(leaves)
    fields = {name: generate(rng, depth - 1) for name in rng.sample(["title", "type", "items", "default"], 2)}
    required = [name for name in fields if rng.random() < 0.5]
    value = {name: field[1] for name, field in fields.items() if name in required or rng.random() < 0.5}
    return {"type": "object", "properties": {k: v[0] for k, v in fields.items()}, "required": required}, value


def rows() -> Iterator[dict[str, Any]]:
    """The cases to check."""
    if sys.argv[1:]:
        text = Path(sys.argv[1]).read_text("utf-8")
        if text.startswith("["):
            yield from ({"tools": [tool]} for tool in json.loads(text))
        else:
            yield from map(json.loads, text.splitlines())
        return
    for seed in range(300):
        schema, value = generate(random.Random(seed), 3)
        tool = {"name": "made", "description": "", "parameters": schema}
        yield {"tools": [tool], "call": {"name": "made", "arguments": value}}


def filled(value: Any, schema: dict[str, Any]) -> Any:
    """`value` as OpenAI's strict mode sends it, with null for each field left out."""
    for shape in branches(schema, schema):
        if isinstance(value, dict) and "properties" in shape:
            return value | {name: filled(value.get(name), field) for name, field in shape["properties"].items()}
        if isinstance(value, list) and "items" in shape:
            return [filled(item, shape["items"]) for item in value]
    return value


class Received(BaseModel):
    """What reached a skill."""

    arguments: dict[str, Any]


def delivered(schema: dict[str, Any], sent: Any) -> Any:
    """What a skill that declares `schema` receives when a toolset dispatches `sent`."""

    class Declared(BaseModel, extra="allow"):
        @classmethod
        def model_json_schema(cls, *args: Any, **options: Any) -> dict[str, Any]:
            return schema

    @skill(effect=Effect.READ)
    async def echo(given: Declared) -> Received:
        """Return the arguments."""
        return Received(arguments=given.model_dump())

    with BlockingRuntime([echo]) as runtime:
        data = runtime.toolset().dispatch("echo", json.dumps(sent)).outcome.data
    return data and data["arguments"]


def main() -> None:
    """Print the counts for each provider."""
    counts: dict[str, Counter[str]] = {provider: Counter() for provider in get_args(Provider)}
    for row in rows():
        tools = [Tool(tool_name(t["name"]), t["description"], t["parameters"]) for t in row["tools"]]
        call = row.get("call") or {}
        for provider in get_args(Provider):
            count = counts[provider]
            for source, export in zip(row["tools"], definitions(tools, provider), strict=True):
                body = export.get("function", export)
                schema = body.get("parameters") or body.get("input_schema") or body["parametersJsonSchema"]
                Draft202012Validator.check_schema(schema)
                count.update(schemas=1, strict=int(body.get("strict", False)))
                given = call.get("arguments", {})
                if source["name"] != call.get("name") or not Draft202012Validator(source["parameters"]).is_valid(given):
                    continue
                sent = {field_name(name): value for name, value in given.items()}
                if provider.startswith("openai") and body["strict"]:
                    sent = filled(sent, schema)
                kept = Draft202012Validator(schema).is_valid(sent) and delivered(source["parameters"], sent) == given
                count.update(calls=1, kept=int(kept))
                if not kept:
                    print(f"  lost by {provider}: {row.get('id', '')} {json.dumps(given)[:200]}")
    for provider, count in counts.items():
        verdict = "met   " if count["kept"] == count["calls"] else "MISSED"
        print(
            f"  {verdict} {provider}: {count['kept']} of {count['calls']} valid calls kept; "
            f"{count['strict']} of {count['schemas']} schemas strict"
        )


if __name__ == "__main__":
    main()
