"""Turns a config, and what is installed, into packages."""

import importlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import partial
from hashlib import sha256
from typing import Any

from agent_skills_core import Skill
from agent_skills_core.hosting import HostedPackage
from agent_skills_core.manifest import Manifest, ManifestError
from agent_skills_core.spec import SkillSpec
from agent_skills_core.suggest import did_you_mean

from agent_skills_runtime.config import KINDS, Config, ConfigError, PackageConfig, SkillConfig
from agent_skills_runtime.installed import Installed, find_installed
from agent_skills_runtime.kinds import installed
from agent_skills_runtime.kinds.lookup import ExecutorFactory, Found, Lookup, Services, Unreachable
from agent_skills_runtime.package import UNVERSIONED, Package, Problem
from agent_skills_runtime.plugins import load_kind
from agent_skills_runtime.registry import matches
from agent_skills_runtime.route import Route
from agent_skills_runtime.routing.table import contract_routes
from agent_skills_runtime.sandbox.private import private_paths
from agent_skills_runtime.settings import SettingsSource
from agent_skills_runtime.trust.policy import Untrusted, admit_unsigned


class Discovery:
    """One look at the config and the environment."""

    def __init__(self, config: Config, services: Services, settings: Mapping[str, Mapping[str, Any]]) -> None:
        self.packages: list[Package] = []
        self._config = config
        self._settings = settings
        self._services = services
        self._no_section = PackageConfig()
        self._installed, unreadable = find_installed()
        self.problems = [Problem(name, reason) for name, reason in unreadable.items()]
        self._names = sorted({*self._installed, *config.package})

    def add_all(self) -> None:
        """Add every installed or configured package."""
        self._add_named(self._names)
        self._check_names()

    def skills(self) -> dict[str, SkillSpec]:
        """The enabled skills and contracts so far, by `name` and `name@major`."""
        enable, limits = self._config.enable, SkillConfig()
        routes = [
            Route(p.info(s), p, limits) for p in self.packages for s in p.manifest.skills if matches(s.name, enable)
        ]
        routes.sort(key=lambda route: (route.name, route.info.major))
        contracts, _ = contract_routes(self._config, {route.name: route for route in routes})
        ordered = [route.info for route in (*routes, *contracts) if matches(route.name, enable)]
        return {name: info.spec for info in ordered for name in (info.name, info.pin)}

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
        self._add_named([name for name, table in self._config.package.items() if name not in groups and table.kind])
        located = [*(package.name for package in self.packages), *(problem.package for problem in self.problems)]
        self._names = sorted({*groups, *self._installed, *located})
        self._check_names()

    def _add_named(self, names: list[str]) -> None:
        waiting = []
        for name in names:
            if (key := self._section(name).kind) and key not in KINDS and load_kind(key).composes:
                waiting.append(name)
            else:
                self._add(name, partial(self._load, name))
        while waiting:  # One may call another's skills, so those that fail get another turn after any success.
            failed: dict[str, ConfigError] = {}
            for name in waiting:
                try:
                    self._add(name, partial(self._load, name))
                except ConfigError as error:
                    failed[name] = error
            if len(failed) == len(waiting):
                raise ConfigError("\n".join(map(str, failed.values())), waiting[0])
            waiting = list(failed)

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
        except Unreachable as error:
            self.problems.append(Problem(name, str(error)))
        except Exception as error:  # A damaged package may fail in any way, and must not take the others with it.
            if required or name in self._config.package:
                raise ConfigError(f"package {name} cannot be loaded: {error}", name) from error
            self.problems.append(Problem(name, str(error), unconfigured=isinstance(error, Untrusted)))

    def _section(self, name: str) -> PackageConfig:
        section = self._config.package.get(name) or self._no_section
        if self._services.isolation == "sandbox" and section.confinable and "isolation" not in section.model_fields_set:
            return section.model_copy(update={"isolation": "sandbox"})
        return section

    def _lookup(self, name: str) -> Lookup:
        settings = {**self._section(name).settings, **self._settings.get(name, {})}
        private = private_paths(self._config, self._settings) if self._section(name).isolation == "sandbox" else ()
        return Lookup(name, self._section(name), self._config, self._services, settings=settings, private=private)

    def _load(self, name: str) -> Package:
        kind = self._section(name).kind
        if kind in ("install", "command"):  # These verify their own artifact.
            return self._find(name)
        point = None if kind else next(iter(self._installed.get(name, ())), None)
        vet = partial(admit_unsigned, package=name, release=(point.distribution, point.version) if point else None)
        vet(self._config.trust)
        return replace(self._find(name), vet=vet)

    def _find(self, name: str) -> Package:
        lookup = self._lookup(name)
        if (kind := lookup.section.kind) and kind not in KINDS:
            plugin = load_kind(kind)
            return self._package(
                lookup, plugin.find(replace(lookup, skills=self.skills()) if plugin.composes else lookup)
            )
        if kind:
            module = importlib.import_module(f"agent_skills_runtime.kinds.{KINDS[kind]}")
            return self._package(lookup, module.find(lookup))
        points = self._installed.get(name)
        if not points:
            hint = did_you_mean(name, self._installed)
            raise ManifestError(f'it is not installed{hint}. Install it, or say where it is with path = "...".')
        if len(points) > 1:
            owners = " and ".join(point.distribution for point in points)
            raise ManifestError(f"{owners} both use this entry point name, and would share settings. Uninstall one.")
        return self._package(lookup, installed.find(lookup, points[0]))

    def _given(self, name: str, skills: list[Skill[Any, Any]], point: Installed | None) -> Package:
        lookup, manifest = self._lookup(name), Manifest.of(skills)
        if lookup.section.kind not in (None, "path", "install"):
            raise ConfigError(f"[package.{name}] has the name of the module of {skills[0].name}. Rename one of them.")
        executor: ExecutorFactory
        if lookup.isolation == "none":
            by_name = {skill.name: skill for skill in skills}
            executor = partial(HostedPackage, name, manifest.skills, by_name, overrides=lookup.overrides)
        elif point:
            executor = lookup.python(manifest, list, {"module": point.module})
        else:
            raise ManifestError("a worker can only import an installed package, or one with a path")
        distribution, version = (point.distribution, point.version) if point else (None, UNVERSIONED)
        return self._package(lookup, Found(manifest, version, distribution, "", executor))

    def _package(self, lookup: Lookup, found: Found) -> Package:
        name, section = lookup.name, lookup.section
        settings = SettingsSource(name, found.manifest, lookup.settings, self._config.folder, self._names)
        identity = repr((found.fingerprint, found.version, dict(section), *lookup.private)).encode(errors="replace")
        origin = (name, found.distribution, found.version, found.manifest)
        executor, fingerprint = found.executor(settings), sha256(identity).hexdigest()
        return Package(
            *origin,
            settings,
            executor,
            lookup.isolation,
            fingerprint,
            terms=found.terms,
            vet=found.vet,
            updated=found.updated,
            warnings=found.warnings,
        )
