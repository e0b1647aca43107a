"""The skills on offer, by name and major."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase

import importlib_metadata
from agent_skills_core import ErrorKind, SkillError
from agent_skills_core.suggest import did_you_mean

from agent_skills_runtime.config import Config, ConfigError, SkillConfig
from agent_skills_runtime.package import Grants, Package, Problem
from agent_skills_runtime.route import Route
from agent_skills_runtime.routing.table import check_tables, contract_routes


def matches(name: str, patterns: Iterable[str]) -> bool:
    """Whether `name` is one of these names or patterns."""
    return any(fnmatchcase(name, pattern) for pattern in patterns)


def named_skills(config: Config) -> dict[str, str]:
    """The skills that the config names in full, by the place that names them."""
    named = {f"[skill.{name}]": name for name in config.skill}
    return named | {f'enable = "{name}"': name for name in config.enable if not set(name) & set("*?[")}


class Registry:
    """An immutable table of routes."""

    def __init__(self, config: Config, packages: Sequence[Package], problems: Sequence[Problem]) -> None:
        self.config = config
        self.packages = tuple(packages)
        self.problems = tuple(problems)
        self._known = {spec.name for package in packages for spec in package.manifest.skills}
        self._check_names(config, check_tables(config, packages))
        default = SkillConfig()
        routes = [
            Route(p.info(s), p, config.skill.get(s.name, default))
            for p in packages
            for s in p.manifest.skills
            if matches(s.name, config.enable)
        ]
        routes.sort(key=lambda route: (route.name, route.info.major))
        contracts, self.misfits = contract_routes(config, {route.name: route for route in routes})
        self.contracts = sorted((c for c in contracts if matches(c.name, config.enable)), key=lambda c: c.name)
        self.routes = sorted([*routes, *self.contracts], key=lambda route: route.name)
        self.by_name: dict[str, Route] = {}
        for route in self.routes:
            _check_clash(self.by_name.get(route.name), route)
            self.by_name[route.name] = self.by_name[route.info.pin] = route
        self._imported = _imported_majors(config, self.routes)
        if config.slash:
            from agent_skills_runtime.slash.table import check

            check(config, lambda name: self.resolve(name).info)

    def typed(self, name: str) -> str:
        """The name to call for a `Skill` object, whose models are those of the major that the host has installed."""
        return self._imported.get(name, name)

    def resolve(self, name: str, may_call: Grants | None = None) -> Route:
        """The route for `name` or `name@major`. A bare name means the highest major that the caller may use."""
        route = self.by_name.get(name)
        if route and (may_call is None or may_call(route.info)):
            return route
        if may_call is not None:  # The error must not tell of skills that are not the caller's.
            own = {route.name: route for route in self.routes if may_call(route.info)}
            if name in own:
                return own[name]
            message = f'there is no skill "{name[:80]}"{did_you_mean(name, own)}'
            raise SkillError(ErrorKind.NOT_FOUND, message, applied=False)
        bare = name.partition("@")[0]
        if versions := [route.info.version for route in self.routes if route.name == bare]:
            reason = f". The versions of {bare} are {', '.join(versions)}; pin a major, such as {bare}@1."
        elif bare in self._known:
            reason = ". It is installed, but `enable` in skills.toml leaves it out."
        else:
            reason = did_you_mean(bare, (route.name for route in self.routes)) + self._broken_packages()
        raise SkillError(ErrorKind.NOT_FOUND, f'there is no skill "{name[:80]}"{reason}', applied=False)

    def succeed(self, earlier: "Registry") -> None:
        """Carry each skill's state over from the registry that this one replaces."""
        for route in self.routes:
            same = earlier.by_name.get(route.info.pin)
            replaced = (r for r in earlier.routes if (r.name, r.package.name) == (route.name, route.package.name))
            if (predecessor := same or next(replaced, None)) and type(predecessor) is type(route):
                route.succeed(predecessor)

    def _broken_packages(self) -> str:
        names = ", ".join(problem.package for problem in self.problems)
        return names and f". These packages failed to load: {names}. Run `skctl doctor`."

    def _check_names(self, config: Config, contracts: set[str]) -> None:
        for name in sorted((contracts - self._known) & config.skill.keys()):
            raise ConfigError(f"[skill.{name}] names a contract. Set limits on the skills that implement it.")
        self._known |= contracts
        # Nobody knows the skills of a mounted server that is down, only how their names begin.
        down = tuple(f"{p.package.lower().replace('-', '_')}_" for p in self.problems if p.package in config.package)
        for place, name in named_skills(config).items():
            if name not in self._known and not name.startswith(down):
                hint = did_you_mean(name, self._known) + self._broken_packages()
                raise ConfigError(f"{config.file or 'config'}: {place} names no skill{hint}")


def _imported_majors(config: Config, routes: Sequence[Route]) -> dict[str, str]:
    elsewhere = {name for name, section in config.package.items() if section.install}
    pins = {}
    for info in (route.info for route in routes if route.package.name in elsewhere):
        if installed := next(iter(importlib_metadata.distributions(name=info.distribution)), None):
            pins[info.name] = f"{info.name}@{replace(info, version=installed.version).major}"
    return pins


def _check_clash(earlier: Route | None, route: Route) -> None:
    if earlier is None:
        return
    first, second = earlier.package, route.package
    if (
        first.distribution is None
        or first.distribution != second.distribution
        or earlier.info.major == route.info.major
    ):
        raise ConfigError(
            f"the skill {route.name} is in both {first.label} and {second.label}. "
            "Rename one, or turn one package off with enabled = false under its [package.NAME]."
        )
