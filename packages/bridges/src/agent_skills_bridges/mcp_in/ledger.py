"""The tools that callers were promised under one major, kept in the state folder, and how a server differs."""

import json
import logging
import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from agent_skills_core.manifest import Manifest, ManifestError
from agent_skills_core.spec import Schema
from agent_skills_runtime.executors.schema_check import SchemaCheck
from agent_skills_runtime.package import UNVERSIONED

from agent_skills_bridges.mcp_in.section import McpConfig
from agent_skills_bridges.mcp_in.specs import Tool, Tools, named, slug, spec_of

FORMAT = 1
_logger = logging.getLogger("agent_skills")


@dataclass(frozen=True)
class Drift:
    """How a server's list differs from what was promised."""

    live: Tools
    kept: Tools
    """`live`, except that a broken tool is as it was promised."""
    broken: dict[str, list[str]] = field(default_factory=dict)


class Ledger:
    """One package's record. `stamp` differs once the server may be another."""

    def __init__(self, package: str, section: McpConfig, state: Path, settings: Schema | None, stamp: str) -> None:
        self._package, self._section, self._settings, self._stamp = package, section, settings, stamp
        self._major = int((section.version or UNVERSIONED).partition(".")[0])
        self._file = state / "mcp" / f"{slug(package)}.{self._major}.json"

    def read(self) -> tuple[Tools | None, bool]:
        """The tools on record, and whether they are from this very server."""
        try:
            record = json.loads(self._file.read_bytes())
            if record["format"] <= FORMAT:
                return dict(record["tools"]), record["stamp"] == self._stamp
        except (OSError, ValueError, KeyError, TypeError):
            return None, False
        raise ManifestError(f"{self._file} has a newer format than this host reads. Upgrade agent-skills-bridges.")

    def manifest(self, tools: Tools) -> Manifest:
        """These tools as skills."""
        specs = (spec_of(name, tool, self._section, self._settings) for name, tool in sorted(tools.items()))
        return Manifest(format=1, skills=tuple(specs))

    def review(self, promised: Tools, listed: Sequence[Tool]) -> Drift:
        """Compare, log the contract diff, and record whatever breaks no caller. This may be slow."""
        from agent_skills_compat import compare_manifests

        live = {n: t for n, t in named(self._package, listed, promised).items() if self._is_usable(t)}
        broken: dict[str, list[str]] = {}
        if promised and live != promised:
            for change in compare_manifests(self.manifest(promised).to_json(), self.manifest(live).to_json()).changes:
                line = f"{change.skill} {change.path}".rstrip() + f": {change.message}"
                _logger.warning("the server of package %s has changed: %s", self._package, line)
                if change.bump == "major" and not change.undecidable:
                    broken.setdefault(change.skill, []).append(line)
        drift = Drift(live, live | {name: promised[name] for name in broken}, broken)
        self._write(drift.kept)
        return drift

    def refusal(self, lines: Sequence[str]) -> str:
        """What to say of breaking changes."""
        fix = f'set version = "{self._major + 1}.0.0" under [package.{self._package}]'
        return "\n".join([f"the server has changed in a way that breaks callers. To accept that, {fix}.", *lines])

    def _is_usable(self, tool: Tool) -> bool:
        try:
            SchemaCheck(tool["inputSchema"])
            SchemaCheck(tool.get("outputSchema", {}))
        except ValueError as error:
            _logger.warning("package %s leaves out %r for its schema: %s", self._package, tool["name"], error)
            return False
        return True

    def _write(self, tools: Tools) -> None:
        with suppress(OSError):  # A read-only host asks the server at each start.
            self._file.parents[1].mkdir(mode=0o700, parents=True, exist_ok=True)
            self._file.parent.mkdir(exist_ok=True)
            draft = self._file.with_suffix(f".{os.urandom(8).hex()}")
            draft.write_text(json.dumps({"format": FORMAT, "stamp": self._stamp, "tools": tools}), "utf-8")
            draft.replace(self._file)
