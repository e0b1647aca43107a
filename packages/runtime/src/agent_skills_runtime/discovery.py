"""Turns a config, and what is installed, into packages."""

import importlib
import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from agent_skills_core import Skill
from agent_skills_core.loading import import_path, skills_in, source_hash
from agent_skills_core.manifest import Manifest, ManifestError, manifest_path
from agent_skills_core.suggest import did_you_mean

from agent_skills_runtime.config import Config, ConfigError, PackageConfig
from agent_skills_runtime.executors.in_process import InProcess, Loader
from agent_skills_runtime.installed import Installed, find_installed
from agent_skills_runtime.package import UNVERSIONED, Package, Problem
from agent_skills_runtime.settings import SettingsSource


class Discovery:
    """One look at the config and the environment."""

    def __init__(self, config: Config, settings: Mapping[str, Mapping[str, Any]], overrides: Mapping[Any, Any]) -> None:
        self.packages: list[Package] = []
        self._config = config
        self._settings = settings
        self._overrides = overrides
        self._installed, unreadable = find_installed()
        self.problems = [Problem(name, reason) for name, reason in unreadable.items()]
        self._names = sorted({*self._installed, *config.package})

    def add_all(self) -> None:
        """Add every installed or configured package."""
        for name in self._names:
            self._add(name, partial(self._load, name))
        self._check_names()

    def add_given(self, skills: Iterable[Skill[Any, Any]]) -> None:
        """Add these skills, grouped by the module that defines them, and the packages that the config locates."""
        groups: dict[str, list[Skill[Any, Any]]] = defaultdict(list)
        points = {point.name: point for points in self._installed.values() for point in points}
        for skill in dict.fromkeys(skills):
            if not isinstance(skill, Skill):
                raise TypeError(f"{skill!r} is not a skill. Decorate it with @skill(effect=...).")
            module = skill.body.function.__module__
            owners = (name for name, point in points.items() if f"{module}.".startswith(f"{point.module}."))
            groups[next(owners, module.rpartition(".")[2].strip("_"))].append(skill)
        self.problems.clear()
        for name, members in groups.items():
            self._add(name, partial(self._given, name, members, points.get(name)), required=True)
        for name, section in self._config.package.items():
            if name not in groups and section.path:
                self._add(name, partial(self._load, name))
        self._names = sorted({*groups, *self._installed, *(package.name for package in self.packages)})
        self._check_names()

    def _check_names(self) -> None:
        for name in (self._settings.keys() | self._config.package.keys()) - set(self._names):
            raise ConfigError(f"there is no package {name}{did_you_mean(name, self._names)}")

    def _add(self, name: str, load: Callable[[], Package], required: bool = False) -> None:
        if not self._section(name).enabled:
            return
        try:
            self.packages.append(load())
        except ConfigError:
            raise
        except Exception as error:  # A damaged package may fail in any way, and must not take the others with it.
            if required or name in self._config.package:
                raise ConfigError(f"package {name} cannot be loaded: {error}") from error
            self.problems.append(Problem(name, str(error)))

    def _section(self, name: str) -> PackageConfig:
        return self._config.package.get(name) or PackageConfig()

    def _load(self, name: str) -> Package:
        if path := self._section(name).path:
            return self._package(name, self._path_manifest(name, path), lambda: skills_in(*import_path(path)))
        points = self._installed.get(name)
        if not points:
            hint = did_you_mean(name, self._installed)
            raise ManifestError(f'it is not installed{hint}. Install it, or say where it is with path = "...".')
        if len(points) > 1:
            owners = " and ".join(point.distribution for point in points)
            raise ManifestError(f"{owners} both use this entry point name, and would share settings. Uninstall one.")
        point = points[0]
        manifest = Manifest.read(manifest_path(point.module))
        return self._package(name, manifest, lambda: skills_in(importlib.import_module(point.module)), point)

    def _given(self, name: str, skills: list[Skill[Any, Any]], point: Installed | None) -> Package:
        return self._package(name, Manifest.of(skills), {skill.name: skill for skill in skills}, point)

    def _package(self, name: str, manifest: Manifest, skills: Loader, point: Installed | None = None) -> Package:
        configured = {**self._section(name).settings, **self._settings.get(name, {})}
        settings = SettingsSource(name, manifest, configured, self._config.folder, self._names)
        executor = InProcess(name, manifest, skills, settings, self._overrides)
        distribution, version = (point.distribution, point.version) if point else (None, UNVERSIONED)
        return Package(name, distribution, version, manifest, settings, executor)

    def _path_manifest(self, name: str, path: Path) -> Manifest:
        if not path.exists():
            raise ManifestError(f"{path} does not exist")
        folder = self._config.state / "manifests"
        try:
            cached = folder / f"{name}.{source_hash(path)}.json"
            with suppress(ManifestError):
                return Manifest.read(cached)
            manifest = Manifest.of(skills_in(*import_path(path)).values())
        except (Exception, SystemExit) as error:
            raise ManifestError(f"importing {path} failed: {type(error).__name__}: {error}") from error
        if not manifest.skills:
            raise ManifestError(f"{path} has no skills. Decorate a function with @skill(effect=...).")
        with suppress(OSError):  # Without the cache, a read-only host only starts more slowly.
            self._config.state.mkdir(mode=0o700, parents=True, exist_ok=True)
            folder.mkdir(exist_ok=True)
            for old in folder.glob(f"{name}.*.json"):
                old.unlink()
            draft = cached.with_suffix(f".{os.getpid()}")
            draft.write_text(manifest.model_dump_json(exclude_defaults=True), "utf-8")
            draft.replace(cached)
        return manifest
