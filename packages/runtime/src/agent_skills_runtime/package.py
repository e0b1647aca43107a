"""A package that was found, and what the runtime tells others about its skills."""

import asyncio
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from time import monotonic
from typing import Any, Protocol

from agent_skills_core.call import Handler
from agent_skills_core.manifest import Manifest
from agent_skills_core.spec import SkillSpec

from agent_skills_runtime.settings import SettingsSource
from agent_skills_runtime.trust.section import TrustConfig

UNVERSIONED = "0.0.0"
Vet = Callable[[TrustConfig], None]
"""Raises `ManifestError` if a package that was found may not run under this `[trust]`."""


class Executor(Protocol):
    """Runs the skills of one package. It starts nothing before the first call or check."""

    def handler(self, spec: SkillSpec) -> Handler:
        """The function that runs one skill, in any of a call's modes."""

    async def check(self) -> None:
        """Start the package, and raise `SkillError` if its skills could not run."""

    async def aclose(self) -> None:
        """Stop whatever was started."""


@dataclass(frozen=True)
class Terms:
    """Where one skill differs from the rest of its package, or from the runtime's defaults."""

    version: str | None = None
    timeout: float | None = None
    """The deadline when nobody sets one."""
    keeps_keys: bool = False
    """The executor itself answers a repeat under an idempotency key."""


@dataclass(eq=False)
class Package:
    """Skills that share a version, settings and an executor."""

    name: str
    distribution: str | None
    version: str
    manifest: Manifest
    settings: SettingsSource
    executor: Executor
    isolation: str = "none"
    fingerprint: str = ""
    """Changes whenever the code, the version or the package's table does."""
    active: int = 0
    """Calls in flight."""
    terms: Mapping[str, Terms] = field(default_factory=dict)
    vet: Vet | None = None
    updated: float | None = None
    """When its files last changed, in seconds since the epoch. None if they are elsewhere."""
    warnings: tuple[str, ...] = ()

    @cached_property
    def names(self) -> frozenset[str]:
        """The names of its skills."""
        return frozenset(spec.name for spec in self.manifest.skills)

    def terms_of(self, skill: str) -> Terms:
        """The terms of one of its skills."""
        return self.terms.get(skill) or Terms()

    def info(self, spec: SkillSpec) -> "SkillInfo":
        """One of its skills, as callers see it."""
        version = self.terms_of(spec.name).version or self.version
        return SkillInfo(spec, self.name, self.distribution, version, self.isolation)

    @property
    def label(self) -> str:
        """How errors name the package."""
        return f"{self.name} ({self.distribution} {self.version})" if self.distribution else self.name


async def drained(packages: Sequence[Package], seconds: float) -> bool:
    """Wait until no call is in flight in these packages, and say whether that happened in time."""
    limit = monotonic() + seconds
    while any(package.active for package in packages):
        if monotonic() >= limit:
            return False
        await asyncio.sleep(0.01)
    return True


@dataclass(frozen=True)
class Problem:
    """Why a package cannot be used."""

    package: str
    reason: str
    unconfigured: bool = False
    """The package is installed, but nobody has set it up."""


@dataclass(frozen=True)
class SkillInfo:
    """A skill that a runtime offers."""

    spec: SkillSpec
    package: str
    distribution: str | None
    version: str
    isolation: str

    @property
    def name(self) -> str:
        """The skill's name, without a major."""
        return self.spec.name

    @property
    def major(self) -> int:
        """What `name@major` pins."""
        digits = re.match(r"(?:\d+!)?v?(\d+)", self.version)
        return int(digits[1]) if digits else 0

    @property
    def pin(self) -> str:
        """`name@major`."""
        return f"{self.name}@{self.major}"

    def to_json(self) -> dict[str, Any]:
        """The manifest's entry, with where it comes from."""
        origin = {"version": self.version, "package": self.package, "distribution": self.distribution}
        return {"name": self.name, **origin, "isolation": self.isolation, **self.spec.model_dump(mode="json")}


Grants = Callable[[SkillInfo], bool]
"""Whether a caller may use a skill."""
