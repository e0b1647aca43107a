"""Gathers the skills that implement each contract into one route."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from agent_skills_core import Effect
from agent_skills_core.spec import NAME_PATTERN, Schema
from agent_skills_core.suggest import did_you_mean

from agent_skills_runtime.config import Config, ConfigError, ContractConfig, SkillConfig
from agent_skills_runtime.package import Grants, Package, Problem, SkillInfo
from agent_skills_runtime.route import Route
from agent_skills_runtime.routing.conformity import REQUIRES, declared, faults
from agent_skills_runtime.stages.cache import Memory


@dataclass(frozen=True)
class ContractInfo:
    """A contract, and its implementations in the configured order."""

    info: SkillInfo
    implementations: tuple[SkillInfo, ...]

    @property
    def name(self) -> str:
        """The name that callers use."""
        return self.info.name


class ContractRoute(Route):
    """A contract. Its version and package are those of `source`, the skill whose declaration counts."""

    def __init__(self, source: Route, members: Sequence[Route], policy: ContractConfig) -> None:
        spec, timeouts = declared(source.info.spec), [member.timeout for member in members]
        if policy.stale and (spec.effect is not Effect.READ or spec.stream):
            raise ConfigError(f"contract.{spec.name}.stale: only a read that is no stream can be answered from memory")
        offered = {
            # A repeat may go to another skill, so whoever repeats calls must take an idempotent contract for a write.
            "effect": Effect.READ if spec.effect is Effect.READ else Effect.WRITE,
            "input_schema": _with_requires(spec.input_schema, members),
            "timeout": sum(timeouts) if policy.fallback else max(timeouts),
            "tags": tuple(dict.fromkeys(tag for member in members for tag in member.info.spec.tags)),
            "preview": all(member.info.spec.preview for member in members),
        }
        super().__init__(replace(source.info, spec=spec.model_copy(update=offered)), source.package, SkillConfig())
        self._declared_input = spec.input_schema
        self._views = {tuple(members): self.info}
        self.members = members
        self.policy = policy
        self.memory = Memory()

    def succeed(self, earlier: Route) -> None:
        """Keep the remembered answers, if they came from the same code under the same policy."""
        if isinstance(earlier, ContractRoute) and earlier.policy == self.policy:
            before, after = ({member.package for member in route.members} for route in (earlier, self))
            if before == after:
                self.memory = earlier.memory

    @property
    def health(self) -> float:
        """That of its healthiest implementation."""
        return max(member.health for member in self.members)

    def seen_by(self, may_call: Grants | None) -> SkillInfo:
        """Its `requires` offers only the capabilities of implementations that the caller may use."""
        own = tuple(member for member in self.members if may_call is None or may_call(member.info))
        if own not in self._views:  # Interfaces cache by an info's identity, so each view is made once.
            schema = _with_requires(self._declared_input, own)
            self._views[own] = replace(self.info, spec=self.info.spec.model_copy(update={"input_schema": schema}))
        return self._views[own]

    def listing(self, may_call: Grants | None) -> ContractInfo:
        """What a caller with these grants may know of it."""
        own = tuple(member.info for member in self.members if may_call is None or may_call(member.info))
        return ContractInfo(self.seen_by(may_call), own)


def check_tables(config: Config, packages: Iterable[Package]) -> set[str]:
    """The names of all contracts. Raises `ConfigError` if a `[contract.NAME]` names what is not there."""
    known: dict[str, set[str]] = defaultdict(set)
    for spec in (spec for package in packages for spec in package.manifest.skills):
        if spec.implements:
            known[spec.implements].add(spec.name)
    for name, table in config.contract.items():
        place = f"{config.file or 'config'}: [contract.{name}]"
        if name not in known:
            raise ConfigError(f"{place} names no contract{did_you_mean(name, known)}")
        for stranger in sorted(set(table.order) - known[name]):
            raise ConfigError(f"{place} order: {stranger} does not implement it{did_you_mean(stranger, known[name])}")
    return set(known)


def contract_routes(config: Config, skills: Mapping[str, Route]) -> tuple[list[ContractRoute], list[Problem]]:
    """A route for each contract. A misfit raises `ConfigError` if the host chose its package, or else is left out."""
    groups: dict[str, list[Route]] = defaultdict(list)
    for route in skills.values():
        if name := route.info.spec.implements:
            groups[name].append(route)
    contracts, problems = [], []
    for name, claimants in groups.items():
        policy, source, members = config.contract.get(name) or ContractConfig(), _source(claimants), []
        for route in claimants:
            reasons = list(faults(route.info.spec, declared(source.info.spec)))
            if name in skills or not re.fullmatch(NAME_PATTERN, name):
                reasons = ["a contract needs a legal name that no skill has"]
            if not reasons:
                members.append(route)
                continue
            package, message = route.package, f"{route.name} does not implement {name}: {'; '.join(reasons)}"
            if package.distribution is None or package.name in config.package:
                raise ConfigError(message, package.name)
            problems.append(Problem(package.name, message))
        if members:
            rank = {skill: at for at, skill in enumerate(policy.order)}
            members.sort(key=lambda route: rank.get(route.name, len(policy.order)))
            contracts.append(ContractRoute(source, members, policy))
    return contracts, problems


def _source(claimants: list[Route]) -> Route:
    """The first skill with the declaration that most of them share, so that one newcomer cannot redefine it."""
    stating = [route for route in claimants if route.info.spec.contract] or claimants
    shapes = [(s.effect, s.input_schema, s.output_schema) for s in (declared(route.info.spec) for route in stating)]
    return stating[shapes.index(max(shapes, key=shapes.count))]


def _with_requires(schema: Schema, members: Sequence[Route]) -> Schema:
    values: dict[str, set[str]] = defaultdict(set)
    for key, value in (pair for member in members for pair in member.info.spec.capabilities.items()):
        values[key].add(value)
    if not values:
        return schema
    requires = {
        "type": "object",
        "description": "Capabilities that the answering skill must have. Leave it out if any will do.",
        "properties": {key: {"type": "string", "enum": sorted(values[key])} for key in sorted(values)},
        "additionalProperties": False,
    }
    return schema | {"properties": schema.get("properties", {}) | {REQUIRES: requires}}
