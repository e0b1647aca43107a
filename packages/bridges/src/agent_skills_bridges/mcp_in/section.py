"""`[package.NAME]` for an MCP server."""

import os
import re
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from agent_skills_core import Effect
from agent_skills_core.spec import Seconds
from agent_skills_runtime.config import PackageConfig
from pydantic import BeforeValidator, Field, model_validator


def _target(value: Any) -> Any:
    if isinstance(value, str) and re.fullmatch(r"(?i)https?://[^\s/@]+(/\S*)?", value.strip()):
        return value.strip()
    if isinstance(value, (list, tuple)) and value and all(isinstance(w, str) and "\0" not in w for w in value):
        return tuple(value)
    raise ValueError('write a command as a list, like ["node", "server.js"], or a URL, with credentials in settings')


class McpConfig(PackageConfig):
    """The server, and what the host believes of its tools."""

    mcp: Annotated[str | tuple[str, ...], BeforeValidator(_target)] = Field(repr=False)
    effects: dict[str, Annotated[Effect, BeforeValidator(lambda value: str(value).strip().lower())]] = Field(default={})
    trust_hints: bool = False
    start_timeout: Seconds = 20.0
    isolation: Literal["process", "sandbox"] = "process"

    @property
    def kind(self) -> str:
        return "mcp"

    @property
    def confinable(self) -> bool:
        """A server at a URL runs elsewhere."""
        return not isinstance(self.mcp, str)

    @model_validator(mode="after")
    def _check_confinement(self) -> Self:
        if isinstance(self.mcp, str) and (self.isolation == "sandbox" or self.wrap):
            raise ValueError("a server at a URL runs elsewhere, so it cannot be sandboxed or wrapped")
        return self

    def argv(self, folder: Path) -> list[str]:
        """The command. Its relative paths start at `folder`, since the working folder stays the host's."""

        def is_path(word: str) -> bool:
            return word.partition("/")[0] in (".", "..") or os.path.isfile(folder / word)  # noqa: PTH113 - never raises

        return [str(folder / word) if is_path(word) else word for word in self.mcp]

    def effect(self, name: str, tool: dict[str, Any]) -> Effect:
        """The host's word first: an exact name, then the first pattern that fits."""
        names = (tool["name"], name)
        for key in (*names, *(key for key in self.effects if any(fnmatchcase(each, key) for each in names))):
            if key in self.effects:
                return self.effects[key]
        hints = tool.get("annotations", {}) if self.trust_hints else {}
        if hints.get("readOnlyHint"):
            return Effect.READ
        return Effect.IDEMPOTENT if hints.get("idempotentHint") else Effect.WRITE
