"""Validates a config where production's secrets are not. It runs no package's code and fetches nothing."""

from pathlib import Path

from agent_skills_core.manifest import FILE_NAME, Manifest, ManifestError, manifest_path
from agent_skills_core.suggest import did_you_mean
from agent_skills_runtime import Config, ConfigError
from agent_skills_runtime.config import PackageConfig
from agent_skills_runtime.installed import Installed, find_installed
from agent_skills_runtime.kinds.command_manifest import read
from agent_skills_runtime.registry import named_skills
from agent_skills_runtime.settings import SettingsSource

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


def check_names(config: Config) -> None:
    """Compare the names of settings and skills with the manifests that are at hand. Raises `ConfigError`."""
    installed, _ = find_installed()
    known: set[str] = set()
    complete = True
    for name in sorted({*installed, *config.package}):
        section = config.package.get(name) or PackageConfig()
        if not section.enabled:
            continue
        try:
            manifest = _manifest(config, section, installed.get(name, []))
            if manifest:
                SettingsSource(name, manifest, section.settings, config.folder, ())
        except (ConfigError, ManifestError, OSError) as error:
            if name in config.package:
                raise ConfigError(f"{config.file}: package.{name}: {error}") from None
            continue
        if manifest:
            known.update(word for spec in manifest.skills for word in (spec.name, spec.implements) if word)
        else:
            complete = False
    for place, name in named_skills(config).items():
        if complete and name not in known:
            raise ConfigError(
                f"{config.file}: {place} names no skill{did_you_mean(name, known)}\n"
                "If only the servers have its package, give that a [package.NAME] table, which may be empty."
            )


def _manifest(config: Config, section: PackageConfig, points: list[Installed]) -> Manifest | None:
    if section.command and section.command.is_relative_to(config.folder):
        return read(section.command / FILE_NAME)[0]
    return Manifest.read(manifest_path(points[0].module)) if points and not section.kind else None
