"""`flows = "folder"`: each flow is a skill."""

import math
from hashlib import sha256
from pathlib import Path
from typing import Literal

from agent_skills_core.manifest import Manifest, ManifestError
from agent_skills_runtime.config import LocalPath, PackageConfig
from agent_skills_runtime.kinds.lookup import Found, Lookup, last_change
from agent_skills_runtime.package import UNVERSIONED, Executor, Terms
from agent_skills_runtime.plugins import Kind
from agent_skills_runtime.settings import WorkerSettings


class FlowsConfig(PackageConfig):
    """`[package.NAME]` for flows. Each step runs under the isolation of its own package."""

    flows: LocalPath
    isolation: Literal["none"] = "none"

    @property
    def kind(self) -> str:
        return "flows"


def find(lookup: Lookup) -> Found:
    """The flows, checked against the other skills. On a reload, that is what refuses a swap that would break one."""
    from agent_skills_runtime.executors.checked_settings import CheckedSettings

    from agent_skills_flows.catalog import Catalog
    from agent_skills_flows.engine.executor import FlowPackage
    from agent_skills_flows.engine.live import is_durable

    section, runtime = lookup.section, lookup.services.runtime
    assert isinstance(section, FlowsConfig)
    assert runtime is not None
    if not section.flows.exists():
        raise ManifestError(f"{section.flows} does not exist. Name the folder that holds the flows' YAML files.")
    catalog = Catalog(section.flows, lookup.skills)
    if catalog.errors:
        names = {flow.file: f"flow {name}: " for name, flow in catalog.flows.items()}
        lines = (f"{names.get(error.file, '')}{error}" for error in catalog.errors)
        raise ManifestError("\n".join(["its flows would not work.", *lines]))
    manifest = Manifest(format=1, skills=tuple(catalog.specs.values()))
    # Each step has a deadline of its own.
    terms = {s.name: Terms(catalog.flows[s.name].version, math.inf, is_durable(s)) for s in manifest.skills}
    identity = repr(([flow.text for flow in catalog.flows.values()], manifest.to_json()))

    def executor(settings: WorkerSettings) -> Executor:
        return FlowPackage(runtime, catalog.flows, manifest, CheckedSettings(lookup.name, manifest, settings))

    fingerprint = sha256(identity.encode()).hexdigest()
    updated = last_change(Path(flow.file) for flow in catalog.flows.values())
    return Found(manifest, section.version or UNVERSIONED, None, fingerprint, executor, terms, updated=updated)


KIND = Kind(FlowsConfig, find, composes=True)
