"""A flow's file, under a config that may or may not list it."""

from pathlib import Path

from agent_skills_runtime import Runtime
from agent_skills_runtime.config import Config

from agent_skills_flows.catalog import Catalog
from agent_skills_flows.kind import FlowsConfig


def without_flows(config: Config) -> Config:
    """A config that loads even if one of its flows is broken."""
    packages = {name: table for name, table in config.package.items() if not isinstance(table, FlowsConfig)}
    return config.model_copy(update={"package": packages, "skill": {}, "enable": tuple(map(_lenient, config.enable))})


def survey(path: Path, runtime: Runtime, config: Config) -> Catalog:
    """Check the flows at `path` against a runtime `without_flows`. They may call those that `config` lists."""
    infos = runtime.skills()
    skills = {name: info.spec for info in infos for name in (info.name, info.pin)}
    return Catalog(path, skills, _places(config))


def with_flow(file: Path, name: str, config: Config) -> Config:
    """A config under which the flow in `file` is a skill."""
    whole, packages = file.resolve(), dict(config.package)
    if not {place.resolve() for place in _places(config)} & {whole, whole.parent, file.parent.resolve()}:
        packages[f"flow_{name}"] = FlowsConfig(flows=file.absolute())
    return config.model_copy(update={"package": packages, "enable": (*config.enable, name)})


def _places(config: Config) -> list[Path]:
    return [table.flows for table in config.package.values() if isinstance(table, FlowsConfig) and table.enabled]


def _lenient(name: str) -> str:
    """As a pattern, since a plain name must be a skill's."""
    return f"[{name[0]}]{name[1:]}" if name[:1].isalpha() else name
