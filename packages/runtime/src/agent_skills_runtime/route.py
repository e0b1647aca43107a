"""One skill as this host runs it: what it declares, with the host's limits applied."""

import asyncio
import math
from collections import deque
from copy import copy
from dataclasses import dataclass, field
from time import monotonic

from agent_skills_core import Effect, Retry
from agent_skills_core.call import Handler

from agent_skills_runtime.config import ConfigError, SkillConfig
from agent_skills_runtime.package import Grants, Package, SkillInfo

DEFAULT_TIMEOUT = 30.0


@dataclass
class Circuit:
    """A breaker's state."""

    failures: int = 0
    open_until: float = 0.0
    """0 while the circuit is closed."""
    probing: bool = False
    doubt: float = 0.0
    """The weighted share of recent attempts that failed, as it stood at `judged`."""
    judged: float = 0.0

    def health(self, cooldown: float) -> float:
        """0 while calls are paused. Doubt halves with each cooldown, so a skill that nobody calls gets another turn."""
        now = monotonic()
        return 0.0 if self.probing or self.open_until > now else 1 - self._doubt_at(now, cooldown)

    def judge(self, cooldown: float, *, failed: bool) -> None:
        """Count one attempt, as a quarter of all that is known."""
        now = monotonic()
        doubt = 0.75 * self._doubt_at(now, cooldown) + 0.25 * failed
        self.doubt, self.judged = doubt if doubt > 0.001 else 0.0, now

    def _doubt_at(self, now: float, cooldown: float) -> float:
        return self.doubt * math.pow(0.5, (now - self.judged) / cooldown)


@dataclass
class Usage:
    """What a skill has taken of its limits. A version shares it with the one that it replaces."""

    width: int
    """How many calls may run at once, by the newest config."""
    running: int = 0
    waiters: dict[asyncio.Future[None], None] = field(default_factory=dict)
    """In order of arrival, with cheap removal."""
    starts: deque[float] = field(default_factory=deque)
    """Turns under the rate limit, past and reserved, ascending."""
    begun: deque[float] = field(default_factory=deque)
    waiting: int = 0


class Route:
    """A skill, its package and its policy."""

    def __init__(self, info: SkillInfo, package: Package, config: SkillConfig) -> None:
        spec = info.spec
        if config.cache_ttl and spec.effect is not Effect.READ:
            raise ConfigError(f"skill.{spec.name}.cache_ttl: only a read can be cached, and this is {spec.effect}")
        self.info = info
        self.package = package
        self.config = config
        self.name = spec.name
        self.attempt_limit = config.timeout or spec.timeout or math.inf
        """A caller may ask for a longer deadline, but never for a longer attempt."""
        self.timeout = config.timeout or spec.timeout or package.terms_of(spec.name).timeout or DEFAULT_TIMEOUT
        declared_ttl = spec.cache_ttl if spec.effect is Effect.READ else None
        self.cache_ttl = declared_ttl if config.cache_ttl is None else config.cache_ttl
        self.circuit = Circuit()
        self.usage = Usage(config.concurrency)
        self.handler: Handler | None = None
        """The composed pipeline, once the skill has been called."""

    def succeed(self, earlier: "Route") -> None:
        """Take over from `earlier`: its limits always, its breaker in the same package, its cache if all is equal."""
        self.usage = earlier.usage
        self.usage.width = self.config.concurrency
        if self.package is earlier.package:
            self.circuit = earlier.circuit
            if self.config == earlier.config:
                self.handler = earlier.handler

    def seen_by(self, may_call: Grants | None) -> SkillInfo:
        """What a caller with these grants is shown of it."""
        return self.info

    def with_approval(self) -> "Route":
        """The same skill under the same limits, asking first."""
        route = copy(self)
        route.config, route.handler = self.config.model_copy(update={"approval": True}), None
        return route

    @property
    def health(self) -> float:
        """From 0 to 1, by the breaker's state and recent success."""
        return self.circuit.health(self.config.breaker_cooldown)

    @property
    def retry(self) -> Retry:
        """The skill's policy, with the host's count."""
        declared = self.info.spec.retry or Retry()
        return declared if self.config.retries is None else declared.model_copy(update={"retries": self.config.retries})
