"""The one way from a server's interfaces to the runtime: grants, rate limits, overload and audit."""

import logging
from collections import defaultdict
from collections.abc import Callable
from importlib.util import find_spec
from time import perf_counter
from typing import TYPE_CHECKING, Any

from agent_skills_core import ErrorKind, SkillError
from agent_skills_runtime import Config, ConfigError, Outcome, Runtime, SkillInfo
from agent_skills_runtime.config import SkillConfig
from agent_skills_runtime.registry import Registry
from agent_skills_runtime.state.database import StoreError

from agent_skills_server.access.audit import AuditLog
from agent_skills_server.access.principal import Principal
from agent_skills_server.access.rates import RateTable
from agent_skills_server.access.sessions import Invitation
from agent_skills_server.access.tokens import token_holders
from agent_skills_server.config import ServerConfig
from agent_skills_server.listing import run_entries

if TYPE_CHECKING:
    from agent_skills_flows.runs import Runs

Observer = Callable[[Principal, str, Outcome, float], object]
"""Given the caller, the interface, the outcome and the seconds of each call, refused ones included."""

_logger = logging.getLogger("agent_skills")


class Gateway:
    """A runtime as its callers meet it. Raises `ConfigError` if the `[server]` table is bad."""

    def __init__(self, runtime: Runtime) -> None:
        self.runtime = runtime
        self.has_runs = find_spec("agent_skills_flows") is not None
        self.observers: list[Observer] = []
        self.reload_others: Callable[[], object] = lambda: None
        """Called after a caller's reload. Whoever starts several workers sets it, so that all follow."""
        self.invitation: Invitation | None = None
        """The code of the link that whoever started the server was shown."""
        self.audit = AuditLog(runtime.config.state, lambda: self.config.audit_size)
        self._source: Config = runtime.config
        self._config = ServerConfig.of(self._source)
        self._rates = RateTable(self._source.state / "rates")
        self._default_limits = SkillConfig()
        self._in_flight = 0
        self._in_flight_of: dict[tuple[str, str], int] = defaultdict(int)
        runtime.before_reload(_server_faults)

    @property
    def config(self) -> ServerConfig:
        """The `[server]` table in service."""
        if (source := self.runtime.config) is not self._source:
            self._config, self._source = ServerConfig.of(source), source
        return self._config

    @property
    def runs(self) -> "Runs":
        """The runtime's durable runs, with no access control. Only if `has_runs`."""
        from agent_skills_flows.runs import Runs

        return Runs.of(self.runtime)

    async def take_runs(self) -> None:
        """Take queued runs and resume cut-off ones, until the runtime closes."""
        if self.has_runs:
            await self.runs.start()

    def close(self) -> None:
        """Write the last audit records, and let go of files."""
        self.audit.flush()
        self._rates.close()

    def skills(self, principal: Principal) -> list[SkillInfo]:
        """The skills that exist for this caller."""
        return self.runtime.skills(principal.sees)

    def describe(self, principal: Principal, name: str) -> SkillInfo:
        """One of them. Raises `SkillError`."""
        return self.runtime.describe(name, principal.sees)

    def body_limit(self, name: str | None) -> int:
        """The most bytes that a call of this skill may send, or of any skill for None."""
        default, tables = self.config.max_body, self.runtime.config.skill
        if name is None:
            return max([default, *(table.max_body or 0 for table in tables.values())])
        table = tables.get(name.partition("@")[0])
        return (table and table.max_body) or default

    async def throttle(self, principal: Principal) -> None:
        """Count one request against the caller's rate limit. Raises `SkillError` if it is over."""
        if (rate := principal.rate_limit) is None:
            return
        try:
            shared = self.runtime.shared_rates()
            wait = await shared.take(principal.name, rate) if shared else self._rates.take(principal.name, rate)
        except (OSError, StoreError) as error:
            _logger.error("rate limits cannot be kept: %s", error)
            raise SkillError(ErrorKind.UNAVAILABLE, "the server cannot use its state", applied=False) from error
        if wait:
            message = f"your limit is {rate.calls} calls in {rate.seconds:g} s"
            raise SkillError(ErrorKind.RATE_LIMITED, message, round(wait + 0.0005, 3), applied=False)

    async def run(self, principal: Principal, name: str, arguments: Any, via: str = "rest", **options: Any) -> Outcome:
        """Call a skill as `principal`. `options` are those of `Runtime.run`."""
        started, info = perf_counter(), None
        action = "dry_run" if options.get("dry_run") else "call"
        try:
            info = self._callable(principal, name)
            slot = self._check_room(info)
            if principal.rate_limit:
                await self.throttle(principal)
                self._check_room(info)  # Others may have come in while the database answered.
        except SkillError as error:
            outcome = _refusal(name, info, error if info else await self._charged(principal, error))
        else:
            options["caller"], options["may_call"] = principal.name, principal.may_call
            self._in_flight += 1
            self._in_flight_of[slot] += 1
            try:
                outcome = await self.runtime.run(name, arguments, **options)
            except BaseException as error:
                result = "internal" if isinstance(error, Exception) else "cancelled"
                self.audit.record(principal.name, action, result, via=via, skill=info.name, version=info.version)
                raise
            finally:
                self._in_flight -= 1
                self._in_flight_of[slot] -= 1
        return self._ended(principal, action, via, outcome, perf_counter() - started)

    async def submit(
        self, principal: Principal, name: str, arguments: Any, via: str, key: str | None, traceparent: str | None
    ) -> Outcome:
        """Queue a call as `principal`. A success has the run as its data, and no `call_id`, since nothing ran yet."""
        info, facts = None, {}
        try:
            info = self._callable(principal, name)
            await self.throttle(principal)
            run = await self.runs.submit(
                name, arguments, run_id=key, caller=principal.name, may_call=principal.may_call, traceparent=traceparent
            )
            [shown] = run_entries([run], self.runtime, principal)
            outcome, facts = Outcome("success", shown, None, run.skill, run.version), {"run": run.id}
        except SkillError as error:
            outcome = _refusal(name, info, error if info else await self._charged(principal, error))
        result = "success" if outcome.error is None else outcome.error.kind.value
        self.audit.record(
            principal.name, "submit", result, via=via, skill=outcome.skill, version=outcome.version, **facts
        )
        return outcome

    async def refuse(self, principal: Principal, name: str, error: SkillError, via: str = "rest") -> Outcome:
        """Count and record a call that could not be read. A missing grant or a rate limit takes `error`'s place."""
        info = None
        try:
            info = self._callable(principal, name)
        except SkillError as ungranted:
            error = ungranted
        return self._ended(principal, "call", via, _refusal(name, info, await self._charged(principal, error)), 0)

    async def _charged(self, principal: Principal, error: SkillError) -> SkillError:
        try:
            await self.throttle(principal)
        except SkillError as over:
            return over
        return error

    def _ended(self, principal: Principal, action: str, via: str, outcome: Outcome, seconds: float) -> Outcome:
        self.audit.record(
            principal.name,
            action,
            "success" if outcome.error is None else str(outcome.error.kind),
            via=via,
            skill=outcome.skill,
            version=outcome.version,
            call_id=outcome.call_id,
            cached=outcome.cached,
            ms=int(seconds * 1e6) / 1000,
        )
        for observer in self.observers:
            try:
                observer(principal, via, outcome, seconds)
            except Exception:  # The effect has happened, and the caller must still hear of it.
                _logger.exception("an observer failed")
        return outcome

    def _callable(self, principal: Principal, name: str) -> SkillInfo:
        try:
            return self.runtime.describe(name, principal.may_call)
        except SkillError:
            message = f"you may see {self.describe(principal, name).name} but not call it. Ask an admin for a grant."
            raise SkillError(ErrorKind.FORBIDDEN, message, applied=False) from None

    def _check_room(self, info: SkillInfo) -> tuple[str, str]:
        """A skill may hold only as many places as are still free, so the busy ones always leave room for the rest."""
        slot = info.package, info.name
        held = self._in_flight_of[slot]
        limits = self.runtime.config.skill.get(slot[1], self._default_limits)
        if held >= self.config.max_calls - self._in_flight or held >= limits.concurrency + limits.queue:
            message = f"the server is too busy for another call of {info.name}. Try again shortly."
            raise SkillError(ErrorKind.UNAVAILABLE, message, 1.0, applied=False)
        return slot


def _refusal(name: str, info: SkillInfo | None, error: SkillError) -> Outcome:
    shown = info.name if info else name[:80].encode(errors="replace").decode()
    return Outcome("error", None, error, shown, info.version if info else None)


def _server_faults(proposed: Registry) -> list[str]:
    try:
        token_holders(proposed.config, ServerConfig.of(proposed.config))
    except ConfigError as error:
        return [str(error)]
    return []
