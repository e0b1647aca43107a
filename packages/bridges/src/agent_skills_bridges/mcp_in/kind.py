"""The entry point of `mcp = ...`."""

import asyncio
import logging
from concurrent.futures import ThreadPoolExecutor
from hashlib import sha256
from typing import Any
from weakref import WeakKeyDictionary

from agent_skills_core import Effect, SkillError
from agent_skills_core.manifest import Manifest, ManifestError
from agent_skills_core.spec import SkillSpec
from agent_skills_runtime.executors.checked import Checked
from agent_skills_runtime.executors.checked_settings import CheckedSettings
from agent_skills_runtime.kinds.lookup import Found, Lookup, Unreachable
from agent_skills_runtime.package import UNVERSIONED, Executor
from agent_skills_runtime.plugins import Kind
from agent_skills_runtime.settings import SettingsSource, WorkerSettings
from agent_skills_runtime.stamps import file_stamp

from agent_skills_bridges.mcp_in.executor import Mounted
from agent_skills_bridges.mcp_in.ledger import Ledger
from agent_skills_bridges.mcp_in.section import McpConfig
from agent_skills_bridges.mcp_in.specs import Tool, slug

_SETTING = {"type": ["string", "number", "boolean"], "writeOnly": True}
_BRIEF_WAIT = 2.0
_seen: WeakKeyDictionary[object, set[str]] = WeakKeyDictionary()
"""The packages that each runtime has looked for, which tells a reload from a start."""
_logger = logging.getLogger("agent_skills")


def find(lookup: Lookup) -> Found:
    """The server's tools. A start takes those of an unchanged command from the record, and a reload always asks."""
    name, section = lookup.name, lookup.section
    assert isinstance(section, McpConfig)
    if not slug(name)[:1].isalpha():
        raise ManifestError("its name begins the names of its skills, so it must begin with a letter from a to z")
    remote = isinstance(section.mcp, str)
    argv = [] if remote else section.argv(lookup.config.folder)
    schema = {"type": "object", "properties": dict.fromkeys(lookup.settings, _SETTING)} if lookup.settings else None
    stamp = _hash(section.mcp, sorted(lookup.settings), [file_stamp(word) for word in argv])
    ledger = Ledger(name, section, lookup.config.state, schema, stamp)
    # Settings are needed before any tool is known.
    blank = SkillSpec(name="server", effect=Effect.READ, input_schema={}, output_schema={}, settings_schema=schema)
    outline = Manifest(format=1, skills=(blank,))
    source = SettingsSource(name, outline, lookup.settings, lookup.config.folder, lookup.config.package)

    seen = _seen.setdefault(lookup.services.runtime, set())
    reloading, (tools, same) = name in seen, ledger.read()
    seen.add(name)
    if tools is None or reloading or remote or not same:
        wait = min(_BRIEF_WAIT, section.start_timeout) if remote and same else section.start_timeout
        try:
            listed = _ask(lookup, CheckedSettings(name, outline, source), blank, wait)
        except SkillError as error:
            if tools is None:
                raise Unreachable(error.message) from error
            _logger.warning("package %s offers the tools that it last had: %s", name, error.message)
        else:
            drift = ledger.review(tools or {}, listed)
            tools = drift.live if reloading else drift.kept  # A reload judges breaks itself.
    offered, manifest = tools, ledger.manifest(tools)

    def executor(values: WorkerSettings) -> Executor:
        settings = CheckedSettings(name, outline, values)
        return Checked(Mounted(lookup, settings, blank, ledger, offered), manifest, settings)

    if not offered and lookup.settings:
        raise Unreachable("the server lists no tools")
    return Found(manifest, section.version or UNVERSIONED, None, _hash(stamp, manifest.to_json()), executor)


def _ask(lookup: Lookup, settings: CheckedSettings, spec: SkillSpec, wait: float) -> list[Tool]:
    from agent_skills_bridges.mcp_in.link import Link
    from agent_skills_bridges.mcp_in.transports import opener

    listed: list[Tool] = []

    async def ask() -> None:
        link = Link(opener(lookup, settings.of(spec), settings.redact), listed.extend, wait)
        await link.settled.wait()
        failure = link.failure
        await link.aclose()
        if failure:
            raise SkillError(failure.kind, settings.redact(failure.message))

    with ThreadPoolExecutor(1) as thread:  # Discovery blocks, and may run inside an event loop.
        thread.submit(asyncio.run, ask()).result()
    return listed


def _hash(*parts: Any) -> str:
    return sha256(ascii(parts).encode()).hexdigest()


KIND = Kind(McpConfig, find)
