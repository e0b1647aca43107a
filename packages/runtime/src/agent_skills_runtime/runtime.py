"""`Runtime`: where every interface's calls begin."""

import asyncio
import logging
import os
from collections import defaultdict
from collections.abc import Awaitable, Callable, Iterable, Mapping
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, Unpack

from agent_skills_core import Skill

from agent_skills_runtime.calling import Calling
from agent_skills_runtime.config import FILE_NAME, Config
from agent_skills_runtime.diagnosis import diagnose
from agent_skills_runtime.discovery import Discovery
from agent_skills_runtime.host import Host
from agent_skills_runtime.kinds.lookup import Services
from agent_skills_runtime.notes import Notes
from agent_skills_runtime.options import CallOptions, HostOptions
from agent_skills_runtime.package import Grants, Package, Problem, SkillInfo, drained
from agent_skills_runtime.report import ReloadReport
from agent_skills_runtime.routing.table import ContractInfo
from agent_skills_runtime.search import Match, Searcher
from agent_skills_runtime.stamps import HostSettings
from agent_skills_runtime.state.files import Files
from agent_skills_runtime.state.postgres import Postgres
from agent_skills_runtime.state.rates import SharedRates
from agent_skills_runtime.state.sqlite import Sqlite
from agent_skills_runtime.stats import SkillStats
from agent_skills_runtime.swap import Conditions, Listener, Swapper, Veto
from agent_skills_runtime.telemetry.readings import Activity, Reading, read, with_history
from agent_skills_runtime.telemetry.switch import Telemetry
from agent_skills_runtime.watch import Watcher

if TYPE_CHECKING:
    from agent_skills_runtime.slash.reading import SlashOutcome
    from agent_skills_runtime.toolset import Toolset, ToolsetOptions

DRAIN_TIMEOUT = 5.0
_logger = logging.getLogger("agent_skills")


class Runtime(Calling):
    """Calls skills with deadlines, retries and limits. Use it as an async context manager, on one event loop."""

    def __init__(
        self,
        skills: Iterable[Skill[Any, Any]] | None = None,
        *,
        config: Config | Mapping[str, Any] | None = None,
        **options: Unpack[HostOptions],
    ) -> None:
        """Offer `skills`, or every installed and configured package when there is no list. Raises `ConfigError`."""
        if unknown := options.keys() - HostOptions.__optional_keys__:
            raise TypeError(f"unexpected keyword argument {unknown.pop()!r}")
        config = config if isinstance(config, Config) else Config.parse(config or {})
        database = Postgres(config.database) if config.database else Sqlite(config.state)
        self._host = Host(database, options.get("approve"), options.get("middleware", ()))
        self._closed = False
        self._services = Services(options.get("isolation", "none"), options.get("overrides", {}), runtime=self)
        settings, given = options.get("settings", {}), None if skills is None else list(skills)
        self._swapper = Swapper(config, partial(_discover, self._services, settings, given), settings, database)
        self._host.telemetry = self._telemetry = Telemetry(config.telemetry)
        self._searcher = Searcher()
        self._watchers: list[Watcher] = []
        self._closers: list[Callable[[], Awaitable[None]]] = []
        for problem in self.problems:
            level = logging.INFO if problem.unconfigured else logging.WARNING  # `[trust]` left it out, as asked.
            _logger.log(level, "package %s was not loaded: %s", problem.package, problem.reason)
        for problem in self._swapper.registry.misfits:
            _logger.warning("%s", problem.reason)

    @classmethod
    def discover(cls, **options: Unpack[HostOptions]) -> Self:
        """Every installed package, under `skills.toml` if the working folder has one."""
        runtime = cls(config=Config.load(), **options)
        runtime.follow(FILE_NAME)
        return runtime

    @classmethod
    def from_file(cls, path: str | os.PathLike[str], **options: Unpack[HostOptions]) -> Self:
        """Every installed package, under the config at `path`."""
        return cls(config=Config.load(path), **options)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exc_info: object) -> None:
        await self.aclose()

    async def aclose(self) -> None:
        """Refuse new calls, give running ones a few seconds, then close every package."""
        while self._closers:
            await self._closers.pop()()
        if self._closed:
            return
        self._closed = True
        await asyncio.gather(self._swapper.stop(), *(watcher.aclose() for watcher in self._watchers))
        packages = self._swapper.live
        if not await drained(packages, DRAIN_TIMEOUT):
            self._host.watchdog.expire_all()
            await drained(packages, 1)
        await self._swapper.aclose()
        await asyncio.to_thread(self._services.lifeline.close)
        await self._host.database.aclose()
        await self._telemetry.aclose()

    def before_close(self, closer: Callable[[], Awaitable[None]]) -> None:
        """Have `aclose` await `closer` first, while skills can still be called."""
        self._closers.append(closer)

    @property
    def config(self) -> Config:
        """The config in service."""
        return self._swapper.current.config

    @property
    def files(self) -> Files:
        """The files that callers may name."""
        return self._swapper.files

    def follow(self, path: str | os.PathLike[str]) -> None:
        """Make reloads read the config at `path`, once there is one."""
        self._swapper.file = Path(path).absolute()

    async def reload(self, conditions: Conditions | None = None) -> ReloadReport:
        """Apply what changed in the config and the packages, while calls run. A bad change is reported, not raised."""
        return await self._swapper.reload(conditions)

    def watch(self, interval: float = 0.5) -> Watcher:
        """Reload whenever files change, until the watcher or the runtime is closed."""
        if self._closed:
            raise RuntimeError("the runtime is closed")
        watcher = Watcher(self._swapper, interval)
        self._watchers = [*(other for other in self._watchers if not other.task.done()), watcher]
        return watcher

    def on_reload(self, listener: Listener) -> Callable[[], None]:
        """Tell `listener` of each reload that changed or refused something. Call the result to stop."""
        self._swapper.listeners.append(listener)
        return partial(self._swapper.listeners.remove, listener)

    def before_reload(self, veto: Veto) -> Callable[[], None]:
        """Show `veto` each proposed registry. Any reason that it returns stops the reload. Call the result to stop."""
        self._swapper.vetoes.append(veto)
        return partial(self._swapper.vetoes.remove, veto)

    @property
    def notes(self) -> Notes:
        """Short-lived values that every process on this state shares."""
        return Notes(self._host.database)

    def shared_rates(self) -> SharedRates | None:
        """Rate limits that all machines count together, if the config has a `database`."""
        return SharedRates(self._host.database) if self._host.database.shared else None

    def skills(self, may_call: Grants | None = None) -> list[SkillInfo]:
        """What can be called, by name."""
        routes = self._swapper.registry.routes
        return [route.seen_by(may_call) for route in routes if may_call is None or may_call(route.info)]

    def describe(self, name: str, may_call: Grants | None = None) -> SkillInfo:
        """One skill, by `name` or `name@major`. Raises `SkillError` if there is none."""
        return self._swapper.registry.resolve(name, may_call).seen_by(may_call)

    async def search(self, query: str, limit: int = 5, may_call: Grants | None = None) -> list[Match]:
        """The skills that fit a request, best first, or none. Raises `SkillError`."""
        return await self._searcher.search(self._swapper.registry, query, limit, may_call)

    def contracts(self, may_call: Grants | None = None) -> list[ContractInfo]:
        """The contracts that can be called, each with its implementations in the configured order."""
        listed = (contract.listing(may_call) for contract in self._swapper.registry.contracts)
        return [each for each in listed if each.implementations and (may_call is None or may_call(each.info))]

    def health(self, name: str) -> float:
        """From 0 to 1, by the breaker's state and recent success. Raises `SkillError` if there is no such skill."""
        return self._swapper.registry.resolve(name).health

    @property
    def packages(self) -> list[Package]:
        """The packages in service."""
        return list(self._swapper.registry.packages)

    def toolset(self, **options: "Unpack[ToolsetOptions]") -> "Toolset":
        """Skills as tools for a model. Raises `ValueError` if `include` or `exclude` names no skill."""
        from agent_skills_runtime.toolset import Toolset

        return Toolset(self, **options)

    @property
    def problems(self) -> list[Problem]:
        """The installed packages that could not be loaded."""
        return list(self._swapper.registry.problems)

    async def diagnose(self) -> list[Problem]:
        """`problems`, and what starting each package and checking its settings finds."""
        return await diagnose(self.config, self._swapper.registry, self._host)

    def stats(self) -> dict[str, SkillStats]:
        """Counts and latency of each skill that has been called."""
        versions: dict[str, list[SkillStats]] = defaultdict(list)
        for (name, _), stats in list(self._host.stats.items()):
            versions[name].append(stats)
        return {name: SkillStats.total(parts) for name, parts in versions.items()}

    def readings(self) -> list[Reading]:
        """Counters, breaker and workers of each version of each skill, as JSON values."""
        return read(self._swapper.registry, self._host.stats)

    def activity(self) -> list[Activity]:
        """`readings`, each with its calls over time, its callers and its last failures."""
        return with_history(self.readings(), self._host.histories)

    async def slash(self, line: str, *, dry_run: bool = False, **options: Unpack[CallOptions]) -> "SlashOutcome":
        """Run a line such as `/weather Paris`. Help and mistakes are outcomes too."""
        from agent_skills_runtime.slash.reading import SlashCall, read_line

        if not isinstance(read := read_line(self, line, options.get("may_call")), SlashCall):
            return read
        return read.finish(await self.run(read.skill, read.arguments, dry_run=dry_run, **options))


def _discover(
    services: Services, settings: HostSettings, skills: list[Skill[Any, Any]] | None, config: Config
) -> Discovery:
    discovery = Discovery(config, services, settings)
    if skills is None:
        discovery.add_all()
    else:
        discovery.add_given(skills)
    return discovery
