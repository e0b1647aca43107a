"""Works out what a new look at the config would change, and tries the new versions before anything depends on them."""

import asyncio
import sys
from dataclasses import dataclass, field

from agent_skills_runtime.config import Config
from agent_skills_runtime.diagnosis import check_package, is_unconfigured
from agent_skills_runtime.installed import find_installed, normalize
from agent_skills_runtime.package import Package, Problem
from agent_skills_runtime.registry import Registry
from agent_skills_runtime.report import PackageChange, Refusal, ReloadReport
from agent_skills_runtime.succession import is_rollback, judge
from agent_skills_runtime.swap import Generation, History


@dataclass
class Proposal:
    """`found` is everything as it is on disk. `packages` becomes what would run."""

    current: Generation
    found: Generation
    history: History
    packages: dict[str, Package] = field(default_factory=dict)
    problems: list[Problem] = field(default_factory=list)
    refused: list[Refusal] = field(default_factory=list)
    _changes: dict[str, PackageChange] = field(default_factory=dict)
    _rollbacks: set[str] = field(default_factory=set)

    @property
    def config(self) -> Config:
        """The proposed config."""
        return self.found.config

    @property
    def blocked(self) -> bool:
        """A config is applied whole or not at all. Only a package that it never names can be left out."""
        return any(refusal.package in self.config.package for refusal in self.refused)

    def compare(self) -> None:
        """Keep what has not changed, and judge the contract of what has. This may be slow."""
        for name, new in self.found.packages.items():
            old = self.current.packages.get(name)
            same_code = old is not None and old.fingerprint == new.fingerprint
            if old and same_code and self.current.stamps[name] == self.found.stamps[name]:
                self.packages[name] = old
                continue
            rollback = old is not None and is_rollback(old, new, self.history.fingerprints[name])
            verdict = judge(old, new, rollback) if old else PackageChange(name, new.version)
            if isinstance(verdict, Refusal):
                self._refuse(name, verdict.reason)
            elif self._is_stuck(old, new):
                fix = f'Restart, or set isolation = "process" under [package.{name}].'
                self._refuse(name, f"other code of it is already imported in this process. {fix}")
            else:
                self.packages[name], self._changes[name] = new, verdict
                if rollback:
                    self._rollbacks.add(name)
        missing = {problem.package for problem in self.current.problems}
        for problem in self.found.problems:
            if problem.unconfigured:
                self.problems.append(problem)  # Installed, but `[trust]` leaves it out.
            elif problem.package in missing and problem.package in self.config.package:
                self.problems.append(problem)  # A server that is still down holds up no other change.
            else:
                self._refuse(self._owner(problem), problem.reason)

    async def try_out(self) -> None:
        """Start and health-check each new version."""
        fresh = [self.packages[name] for name in self._changes]
        for package, reason in zip(fresh, await asyncio.gather(*map(check_package, fresh)), strict=True):
            old = self.current.packages.get(package.name)
            was_set_up = old is not None and package.name in self.current.config.package
            if reason and (was_set_up or not is_unconfigured(package, self.config, reason)):
                self._refuse(package.name, reason)

    def registry(self) -> Registry:
        """The table that would serve calls. Raises `ConfigError`."""
        return Registry(self.config, list(self.packages.values()), self.problems)

    def generation(self) -> Generation:
        """What runs once the proposal is accepted."""
        stamps = {name: (self.found if name in self._changes else self.current).stamps[name] for name in self.packages}
        return Generation(self.config, self.packages, self.problems, stamps)

    def report(self) -> ReloadReport:
        """What accepting it changes."""
        before = self.current.packages
        removed = tuple(
            PackageChange(
                name, old.version, notes=tuple(f"{s.name}: The skill was removed." for s in old.manifest.skills)
            )
            for name, old in before.items()
            if name not in self.packages
        )
        changes = self._changes.values()
        return ReloadReport(
            added=tuple(c for c in changes if c.package not in before),
            removed=removed,
            upgraded=tuple(c for c in changes if c.package in before and c.package not in self._rollbacks),
            rolled_back=tuple(c for c in changes if c.package in self._rollbacks),
            refused=tuple(self.refused),
            changed=bool(changes or removed) or self.config != self.current.config,
        )

    def _refuse(self, name: str, reason: str) -> None:
        self._changes.pop(name, None)
        self.packages.pop(name, None)
        problem = Problem(name, reason)
        if old := self.current.packages.get(name):
            self.packages[name] = old
        else:
            self.problems.append(problem)
        if problem not in self.current.problems or name in self.config.package:
            self.refused.append(Refusal(name, reason))

    def _owner(self, problem: Problem) -> str:
        """Damaged metadata is known only by its folder, `distribution-version.dist-info`."""
        distribution = normalize(problem.package.partition("-")[0]) if problem.package.endswith("-info") else ""
        missing = (p for p in self.current.packages.values() if p.name not in self.found.packages)
        return next((p.name for p in missing if p.distribution == distribution), problem.package)

    def _is_stuck(self, old: Package | None, new: Package) -> bool:
        """Python imports a module once, so a new manifest would front the old code."""
        if new.isolation != "none" or new.distribution is None:
            return False
        code = new.version, new.manifest
        if not any(point.module in sys.modules for point in find_installed()[0].get(new.name, ())):
            self.history.imported[new.name] = code
            return False
        same_table = self.config.package.get(new.name) == self.current.config.package.get(new.name)
        edited = old is not None and same_table and old.fingerprint != new.fingerprint
        return edited or self.history.imported.setdefault(new.name, code) != code
