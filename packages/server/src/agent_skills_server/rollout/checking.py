"""Validates a config where production's secrets are not. It runs no package's code and fetches nothing."""

from pathlib import Path

from agent_skills_runtime import Config, ConfigError

from agent_skills_server.config import ServerConfig
from agent_skills_server.rollout.environments import environments


def check_config(file: Path) -> Config:
    """The config in `file`, which is fit for comparing but not for running. Raises `ConfigError`."""
    config = Config.load(file, secrets=False)
    ServerConfig.of(config)
    environments(config)
    for name, package in config.package.items():
        place = getattr(package, package.kind) if package.kind and package.enabled else None
        # What lies outside the config's folder may exist only on the servers.
        if isinstance(place, Path) and place.is_relative_to(config.folder) and not place.exists():
            raise ConfigError(f"{config.file}: package.{name}.{package.kind}: {place} does not exist")
    return config
