"""One skill as this host runs it: what it declares, with the host's limits applied."""

import math
from dataclasses import dataclass

from agent_skills_core import Effect, Retry
from agent_skills_core.call import Handler

from agent_skills_runtime.config import ConfigError, SkillConfig
from agent_skills_runtime.package import Package, SkillInfo

DEFAULT_TIMEOUT = 30.0


@dataclass
class Circuit:
    """A breaker's state."""

    failures: int = 0
    open_until: float = 0.0
    """0 while the circuit is closed."""
    probing: bool = False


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
        self.timeout = config.timeout or spec.timeout or DEFAULT_TIMEOUT
        declared_ttl = spec.cache_ttl if spec.effect is Effect.READ else None
        self.cache_ttl = declared_ttl if config.cache_ttl is None else config.cache_ttl
        self.circuit = Circuit()
        self.handler: Handler | None = None
        """The composed pipeline, once the skill has been called."""

    @property
    def retry(self) -> Retry:
        """The skill's policy, with the host's count."""
        declared = self.info.spec.retry or Retry()
        return declared if self.config.retries is None else declared.model_copy(update={"retries": self.config.retries})
