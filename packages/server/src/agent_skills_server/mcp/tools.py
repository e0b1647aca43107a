"""Skills as tools: their names, their definitions, and each caller's list."""

import re
from functools import cached_property
from importlib.metadata import version as version_of
from typing import Any

from agent_skills_core import Effect, SkillError
from agent_skills_runtime import SkillInfo
from agent_skills_runtime.toolset.compact import SPECS
from mcp.shared.inbound import x_mcp_header_map
from mcp_types.methods import serialize_server_result
from pydantic_core import to_json

from agent_skills_server.access.principal import Principal
from agent_skills_server.gateway import Gateway

PRIVATE = {"resultType": "complete", "ttlMs": 0, "cacheScope": "private"}
"""For results that depend on the caller, and may change at any reload."""

# No skill's name has a hyphen, so this spelling collides with none.
_PINNED = re.compile(r"-v(\d+)$")


def skill_name(tool: str) -> str:
    """What the runtime calls a tool: `send-v1` is `send@1`, since clients refuse an at sign."""
    return _PINNED.sub(r"@\1", tool)


class Tool:
    """What is worked out once for a skill."""

    def __init__(self, info: SkillInfo) -> None:
        self.info = info
        self.pinned = f"{info.name}-v{info.major}"
        self._encoded: dict[tuple[str, str], bytes] = {}

    @cached_property
    def mirrors_arguments(self) -> bool:
        """Whether its schema asks clients to copy arguments into headers."""
        return bool(x_mcp_header_map(self.info.spec.input_schema))

    def definition(self, name: str) -> dict[str, Any]:
        """The tool as the newest revision describes it."""
        spec = self.info.spec
        notice = f"Deprecated: {spec.deprecated}\n\n" if spec.deprecated else ""
        tool = {
            "name": name,
            "description": notice + spec.description,
            "inputSchema": {**spec.input_schema, "type": "object"},
            "annotations": {
                "readOnlyHint": spec.effect is Effect.READ,
                "destructiveHint": spec.effect is not Effect.READ,
                "idempotentHint": spec.effect is not Effect.WRITE,
            },
            "_meta": {"agent-skills/version": self.info.version},
        }
        return tool | {"outputSchema": spec.output_schema} if spec.output_schema.get("type") == "object" else tool

    def encoded(self, name: str, version: str) -> bytes:
        """The definition as JSON, with only the fields that this revision knows."""
        if (name, version) not in self._encoded:
            listing = serialize_server_result("tools/list", version, {**PRIVATE, "tools": [self.definition(name)]})
            self._encoded[name, version] = to_json(listing["tools"][0])
        return self._encoded[name, version]


class Tools:
    """The tools in service."""

    def __init__(self, gateway: Gateway) -> None:
        self._gateway = gateway
        self._known: dict[int, Tool] = {}
        own = version_of("agent-skills-server")
        self._compact = {name: Tool(SkillInfo(spec, "server", None, own, "none")) for name, spec in SPECS.items()}

    def forget(self) -> None:
        """Drop what a reload has replaced."""
        self._known.clear()

    def find(self, principal: Principal, name: str) -> Tool | None:
        """The tool that this caller knows by this name."""
        if self._gateway.config.compact and name in self._compact:
            return self._compact[name]
        try:
            return self._tool(self._gateway.describe(principal, skill_name(name)))
        except SkillError:
            return None

    def listing(self, principal: Principal, version: str) -> bytes:
        """A JSON array of the caller's tools. The highest major of a skill has the plain name."""
        if self._gateway.config.compact:
            return b"[%b]" % b",".join(tool.encoded(name, version) for name, tool in self._compact.items())
        skills = self._gateway.skills(principal)
        highest = {info.name: info for info in skills}
        tools = map(self._tool, skills)
        return b"[%b]" % b",".join(
            tool.encoded(tool.info.name if highest[tool.info.name] is tool.info else tool.pinned, version)
            for tool in tools
        )

    def _tool(self, info: SkillInfo) -> Tool:
        # A tool holds its info, so the id is not reused while the entry lasts.
        return self._known.get(id(info)) or self._known.setdefault(id(info), Tool(info))
