"""A tool's name and schemas as a skill's."""

import re
from collections.abc import Mapping, Sequence
from hashlib import sha256
from typing import Any

from agent_skills_core import File
from agent_skills_core.spec import Schema, SkillSpec
from pydantic import TypeAdapter

from agent_skills_bridges.mcp_in.section import McpConfig

Tool = dict[str, Any]
"""As it is on the wire."""
Tools = dict[str, Tool]
"""By skill name."""

_FILES = {"type": "array", "items": TypeAdapter(File).json_schema(mode="serialization")}
_CONTENT = {
    "type": "object",
    "properties": {"text": {"type": "string"}, "files": _FILES, "data": {"description": "Structured content, if any."}},
    "required": ["text", "files"],
}


def slug(text: str) -> str:
    """`getUser` and `get-user` as `get_user`."""
    return re.sub(r"[^a-z0-9]+", "_", re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "_", text).lower()).strip("_")


def named(package: str, listed: Sequence[Tool], earlier: Mapping[str, Tool]) -> Tools:
    """A tool keeps its earlier name. Otherwise the order of the list does not matter."""
    names = {tool["name"]: name for name, tool in earlier.items()}
    taken, by_name = set(earlier), {tool["name"]: tool for tool in listed}
    for own in sorted(by_name.keys() - names.keys(), key=lambda own: (slug(own) != own, own)):
        name = plain = f"{slug(package)}_{slug(own)}"
        digest, lossy = own, not (own.isascii() and slug(own))
        while lossy or len(name) > 64 or name in taken:
            digest, lossy = sha256(digest.encode(errors="replace")).hexdigest(), False
            name = f"{plain[:55].rstrip('_')}_{digest[:8]}"
        names[own] = name
        taken.add(name)
    return dict(sorted((names[own], tool) for own, tool in by_name.items()))


def spec_of(name: str, tool: Tool, section: McpConfig, settings: Schema | None) -> SkillSpec:
    """The skill that stands for `tool`."""
    return SkillSpec(
        name=name,
        description=tool.get("description") or tool.get("title") or tool["name"],
        effect=section.effect(name, tool),
        # Defaults are filled in, and many servers refuse the null that they give as one.
        input_schema=_without(tool["inputSchema"], "default", type(None)),
        output_schema=_output(tool),
        settings_schema=settings,
        metadata={"mcp_tool": tool["name"]},
    )


def is_wrapped(declared: Schema) -> bool:
    """Whether a result of this schema goes under `result`, since a skill's is an object."""
    return declared.get("type") != "object"


def files_key(declared: Schema) -> str:
    """Where files go beside a result of this schema."""
    return "mcp_files" if "files" in declared.get("properties", ()) else "files"


def _output(tool: Tool) -> Schema:
    if (declared := tool.get("outputSchema")) is None:
        return _CONTENT
    # To MCP a format is a remark: a time without a zone must not fail a call that has had its effect.
    schema: Schema = _without(declared, "format", str)
    if is_wrapped(schema):
        shared: Schema = {key: schema.pop(key) for key in ("$schema", "$defs", "definitions") if key in schema}
        schema = {**shared, "type": "object", "properties": {"result": schema}, "required": ["result"]}
    return {**schema, "properties": {**schema.get("properties", {}), files_key(declared): _FILES}}


def _without(node: Any, keyword: str, of_type: type) -> Any:
    if isinstance(node, list):
        return [_without(child, keyword, of_type) for child in node]
    if not isinstance(node, dict):
        return node
    return {
        key: child if key in ("const", "enum", "default") else _without(child, keyword, of_type)
        for key, child in node.items()
        if not (key == keyword and isinstance(child, of_type))
    }
