"""Replaces packages while calls run. The switch is one assignment, so no call waits for it."""

import asyncio
import importlib
import logging
import math
import os
from collections import defaultdict, deque
from collections.abc import Awaitable, Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from inspect import isawaitable
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from agent_skills_core.manifest import Manifest

from agent_skills_runtime.config import Config, ConfigError
from agent_skills_runtime.discovery import Discovery
from agent_skills_runtime.outline import digest
from agent_skills_runtime.package import Package, Problem, drained
from agent_skills_runtime.registry import Registry
from agent_skills_runtime.report import Refusal, ReloadReport
from agent_skills_runtime.stamps import HostSettings, settings_stamp
from agent_skills_runtime.state.database import Database
from agent_skills_runtime.state.files import Files
from agent_skills_runtime.state.shared_files import SharedFiles
from agent_skills_runtime.trust.withdrawal import withdrawals

if TYPE_CHECKING:
    from agent_skills_runtime.proposal import Proposal

T = TypeVar("T")
Listener = Callable[[ReloadReport], object]
"""Told of each reload that changed or refused something. It may be async."""
Veto = Callable[[Registry], Iterable[str] | Awaitable[Iterable[str]]]
"""Gives its reasons against a proposed registry, or none. It may be async."""

_REMEMBERED = 256
_FIXED = ("state", "database", "telemetry")
_logger = logging.getLogger("agent_skills")


@dataclass(frozen=True)
class Generation:
    """A config, and the packages under it."""

    config: Config
    packages: dict[str, Package]
    problems: Sequence[Problem]
    stamps: dict[str, int]


@dataclass(frozen=True)
class Conditions:
    """Under these, a reload is made whole or not at all."""

    digest: str
    """Of the config that the file must hold. Nothing of any other is loaded."""
    agreed: Callable[[], Awaitable[bool]] | None = None
    """Asked last, when nothing else stands in the way."""


class History:
    """What has run before, by package."""

    def __init__(self) -> None:
        self.fingerprints: dict[str, deque[str]] = defaultdict(lambda: deque(maxlen=_REMEMBERED))
        self.imported: dict[str, tuple[str, Manifest]] = {}
        """The version and contract of the code that this process has imported, or would."""

    def record(self, packages: Iterable[Package]) -> None:
        """Note that these are in service."""
        for package in packages:
            if package.fingerprint not in self.fingerprints[package.name]:
                self.fingerprints[package.name].append(package.fingerprint)
            if package.distribution and package.isolation == "none":
                self.imported.setdefault(package.name, (package.version, package.manifest))


class Swapper:
    """Owns the registry in service, and the packages on their way in or out."""

    def __init__(
        self, config: Config, discover: Callable[[Config], Discovery], settings: HostSettings, database: Database
    ) -> None:
        self._database = database
        self.file: Path | None = config.file
        self.settings = settings
        self.listeners: list[Listener] = []
        self.vetoes: list[Veto] = []
        self._discover = discover
        self.current = self._survey(config)
        self.registry = Registry(config, list(self.current.packages.values()), self.current.problems)
        self.files = _file_store(config, database)
        self._history = History()
        self._history.record(self.registry.packages)
        self._retiring: dict[asyncio.Task[None], Package] = {}
        self._turn = asyncio.Lock()
        self._building: asyncio.Task[ReloadReport] | None = None
        self._closed = False

    @property
    def live(self) -> list[Package]:
        """The packages that may have calls in flight."""
        return [*self.registry.packages, *self._retiring.values()]

    def read_config(self) -> Config:
        """The config as it is now. A file that has never been there is not missed. Raises `ConfigError`."""
        if self.file is None or (self.current.config.file is None and not os.path.lexists(self.file)):
            return self.current.config
        return Config.load(self.file)

    async def reload(self, conditions: Conditions | None = None) -> ReloadReport:
        """Apply what has changed, one reload at a time."""
        async with self._turn:
            report = _refused("the runtime is closed")
            if self._closed:
                return report
            building = self._building = asyncio.create_task(self._renew(conditions))
            try:
                await asyncio.wait([building])
            finally:
                building.cancel()
            if building.cancelled():
                return report
            report = building.result()
        if report.changed or report.refused:
            _logger.log(logging.INFO if report.ok else logging.WARNING, "reload: %s", report)
            for listener in list(self.listeners):
                try:
                    await _result(listener(report))
                except Exception:
                    _logger.exception("a reload listener failed")
        return report

    async def stop(self) -> None:
        """Abandon a reload that is under way, and refuse later ones."""
        self._closed = True
        if self._building:
            self._building.cancel()
            await asyncio.wait([self._building])

    async def aclose(self) -> None:
        """Close every package, whether or not its calls have ended."""
        busy = {task: package for task, package in self._retiring.items() if package.active}
        for task in busy:
            task.cancel()
        await asyncio.gather(*self._retiring, return_exceptions=True)
        await asyncio.gather(*(package.executor.aclose() for package in (*self.registry.packages, *busy.values())))

    async def _renew(self, conditions: Conditions | None) -> ReloadReport:
        """What stays after the attempt must still be trusted. In this order, a replacement leaves no gap."""
        report, earlier = await self._attempt(conditions), self.registry
        try:
            config = await asyncio.to_thread(self.read_config)
        except ConfigError:
            return report
        if config.trust is None or (conditions and digest(config) != conditions.digest):
            return report
        if not (withdrawn := await asyncio.to_thread(withdrawals, earlier.packages, config.trust)):
            return report
        packages = self.current.packages | {package.name: package for package, _ in withdrawn}
        registry = Registry(earlier.config, list(packages.values()), earlier.problems)
        registry.succeed(earlier)
        self.registry, self.current = registry, replace(self.current, packages=packages)
        self._retire(earlier.packages)
        refused = (Refusal(package.name, reason) for package, reason in withdrawn)
        return replace(report, refused=(*report.refused, *refused), changed=True)

    async def _attempt(self, conditions: Conditions | None) -> ReloadReport:
        try:
            proposal = await asyncio.to_thread(self._propose, conditions)
            try:
                return await self._decide(proposal, conditions)
            finally:
                self._retire(proposal.found.packages.values())
        except ConfigError as error:
            return ReloadReport(refused=(Refusal(error.package, str(error)),))
        except Exception as error:  # Packages and vetoes are others' code, and the last good state must outlive them.
            _logger.exception("the reload failed")
            return _refused(f"the reload failed with {type(error).__name__}. The log has the details.")

    def _survey(self, config: Config) -> Generation:
        discovery = self._discover(config)
        packages = {package.name: package for package in discovery.packages}
        stamps = {name: settings_stamp(package, config, self.settings) for name, package in packages.items()}
        return Generation(config, packages, discovery.problems, stamps)

    def _propose(self, conditions: Conditions | None) -> "Proposal":
        from agent_skills_runtime.proposal import Proposal  # Comparing contracts is slow to import.

        config = self.read_config()
        if conditions and digest(config) != conditions.digest:
            raise ConfigError(f"the server's {config.file or 'config'} is not the expected one. Update its copy first.")
        for key in _FIXED:
            if getattr(config, key, None) != getattr(self.current.config, key, None):
                raise ConfigError(f"{key} cannot change while the runtime runs. Undo that, or restart.")
        importlib.invalidate_caches()
        proposal = Proposal(self.current, self._survey(config), self._history)
        proposal.compare()
        return proposal

    async def _decide(self, proposal: "Proposal", conditions: Conditions | None) -> ReloadReport:
        from agent_skills_runtime.succession import broken_moves

        if not proposal.blocked:
            await proposal.try_out()
        if proposal.blocked or (conditions and proposal.refused):
            return ReloadReport(refused=tuple(proposal.refused))
        registry, report = proposal.registry(), proposal.report()
        if report.changed:
            objections = await asyncio.to_thread(list, broken_moves(self.registry, registry))
            for veto in list(self.vetoes):
                objections += [Refusal(None, reason) for reason in await _result(veto(registry))]
            if objections:
                return ReloadReport(refused=(*report.refused, *objections))
        if conditions and conditions.agreed and not await conditions.agreed():
            return _refused("the roll-out was called off")
        earlier, self.files = self.registry, _file_store(proposal.config, self._database)
        registry.succeed(earlier)
        self.registry, self.current = registry, proposal.generation()
        self._history.record(registry.packages)
        self._retire(earlier.packages)
        return report

    def _retire(self, packages: Iterable[Package]) -> None:
        for package in set(packages).difference(self.registry.packages):
            task = asyncio.create_task(_close_when_idle(package))
            self._retiring[task] = package
            task.add_done_callback(self._retiring.pop)


async def _close_when_idle(package: Package) -> None:
    await drained([package], math.inf)  # Each call's own deadline bounds this.
    try:
        await package.executor.aclose()
    except Exception:
        _logger.exception("closing the replaced package %s failed", package.label)


def _file_store(config: Config, database: Database) -> Files:
    folder, roots = config.state / "files", config.file_roots
    return SharedFiles(folder, roots, database) if database.shared else Files(folder, roots)


async def _result(value: T | Awaitable[T]) -> Any:
    return await value if isawaitable(value) else value


def _refused(reason: str) -> ReloadReport:
    return ReloadReport(refused=(Refusal(None, reason),))
