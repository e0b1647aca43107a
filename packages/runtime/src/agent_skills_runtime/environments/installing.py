"""What `skctl install` does: build, check, and only then record."""

import asyncio
import os
import re
from dataclasses import dataclass
from pathlib import Path

from agent_skills_core.manifest import ManifestError
from filelock import FileLock
from packaging.version import Version

from agent_skills_runtime.config import FILE_NAME, Config, ConfigError
from agent_skills_runtime.diagnosis import check_package
from agent_skills_runtime.discovery import Discovery
from agent_skills_runtime.environments.editing import document_of, save, with_install
from agent_skills_runtime.environments.receipt import Environment
from agent_skills_runtime.environments.request import Request
from agent_skills_runtime.environments.store import Store
from agent_skills_runtime.installed import find_installed
from agent_skills_runtime.kinds.lookup import Services
from agent_skills_runtime.package import Package
from agent_skills_runtime.permissions import Review, review
from agent_skills_runtime.registry import Registry
from agent_skills_runtime.runtime import Runtime
from agent_skills_runtime.succession import losses


@dataclass(frozen=True)
class Installation:
    """What was recorded. `previous` is the value that rolls it back, and `needs` what it needs before a call."""

    name: str
    distribution: str
    version: str
    skills: list[str]
    install: str
    previous: str | None
    config: str
    environment: str
    needs: str | None
    permissions: Review | None
    breaks: list[str]
    """What the callers of the previous version lose."""


def install(what: str, file: Path | None = None, name: str | None = None) -> Installation:
    """Install a requirement, or a wheel whose path starts at the working folder. Raises `ConfigError`."""
    file = (file or Path(FILE_NAME)).absolute()
    if name is not None and not re.fullmatch(r"[A-Za-z][A-Za-z0-9_-]{0,63}", name):
        raise ConfigError("a package's name starts with a letter, and holds only letters, digits, _ and -")
    config = _load(file)
    try:
        request = Request.parse(what, config, Path.cwd())
        environment = Store(config.state).ensure(request, refresh=True)
        point = environment.entry_point(name)
        with FileLock(config.state / "install.lock"):
            return _record(file, name or point, _pinned(request, environment, file.parent), environment, point)
    except (ManifestError, ConfigError) as error:
        raise ConfigError(f"nothing was installed: {error}") from error


def prune(file: Path | None = None) -> list[str]:
    """Delete the environments that the config does not use, and return their names. Raises `ConfigError`."""
    config = Config.load(file or FILE_NAME)
    store = Store(config.state)
    try:
        requests = [Request.parse(section.install, config) for section in config.package.values() if section.install]
    except ManifestError as error:
        raise ConfigError(f"nothing was deleted: {error}") from error
    return store.prune({found.folder for found in map(store.find, requests) if found})


def _load(file: Path) -> Config:
    return Config.load(file) if os.path.lexists(file) else Config.parse({}, file)


def _text(file: Path) -> str:
    return file.read_bytes().decode() if file.exists() else ""


def _pinned(request: Request, environment: Environment, folder: Path) -> str:
    if request.path:
        return (request.path.relative_to(folder) if request.path.is_relative_to(folder) else request.path).as_posix()
    extras = f"[{','.join(request.extras)}]" if request.extras else ""
    return f"{environment.distribution}{extras}=={environment.version}"


def _record(file: Path, name: str, value: str, environment: Environment, point: str) -> Installation:
    config, before = _load(file), _text(file)
    previous = _previous(config, name, environment.distribution)
    old = Store(config.state).find(Request.parse(previous, config)) if previous else None
    breaks = _breaks(old, environment, name) if old else []
    after = with_install(before, name, value)
    needs, permissions = _check(Config.parse(document_of(after), file), name)
    if _text(file) != before:
        raise ConfigError(f"{file} was edited meanwhile. Run the command again.")
    if after != before:
        save(file, after)
    skills = [spec.name for spec in environment.manifest(environment.modules[point]).skills]
    distribution, version, folder = environment.distribution, environment.version, str(environment.folder)
    return Installation(
        name, distribution, version, skills, value, previous, str(file), folder, needs, permissions, breaks
    )


def _breaks(old: Environment, new: Environment, name: str) -> list[str]:
    """Refuse what a reload would, since a host that starts afresh has no earlier version to compare with."""
    breaks, _ = losses(*(each.manifest(each.modules[each.entry_point(name)]) for each in (old, new)))
    before, after = Version(old.version), Version(new.version)
    if breaks and after >= before and after.major == before.major:
        lead = f"{after} breaks the callers of {before} without a new major. Release it as {before.major + 1}.0.0."
        raise ConfigError("\n".join([lead, *breaks]))
    return breaks


def _previous(config: Config, name: str, distribution: str) -> str | None:
    """A name carries settings and secrets, so it never passes to another distribution."""
    previous = config.package[name].install if name in config.package else None
    owners = [Request.parse(previous, config)] if previous else find_installed()[0].get(name, [])
    for owner in (owner.distribution for owner in owners if owner.distribution != distribution):
        raise ConfigError(f"the package name {name} belongs to {owner}. Choose another with --name.")
    return previous


def _check(config: Config, name: str) -> tuple[str | None, Review | None]:
    services = Services(runtime=Runtime([]))  # Flows are checked but never called, so an empty one will do.
    discovery = Discovery(config, services, {})
    discovery.add_all()
    Registry(config, discovery.packages, discovery.problems)
    package = next((package for package in discovery.packages if package.name == name), None)
    if package is None:
        return "it is turned off by enabled = false, and was not started", None
    reason = asyncio.run(_start(package, services))
    # A new package cannot have settings yet: the config refuses them for a package that it cannot find.
    if reason and not (package.settings.empty and reason.startswith('setting "')):
        raise ConfigError(f"{package.label} does not start: {reason}")
    return reason, review(package, config)


async def _start(package: Package, services: Services) -> str | None:
    try:
        return await check_package(package)
    finally:
        await package.executor.aclose()
        services.lifeline.close()
