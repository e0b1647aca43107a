"""One package in this process: imported at its first call, checked against its manifest, and run by the kernel."""

import asyncio
import inspect
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from types import ModuleType
from typing import Any, NamedTuple

from agent_skills_core.call import Call, Handler
from agent_skills_core.definition import Skill
from agent_skills_core.errors import ErrorKind, SkillError
from agent_skills_core.health import HealthCheck
from agent_skills_core.kernel import Kernel
from agent_skills_core.loading import skills_in
from agent_skills_core.spec import SkillSpec


class Promise(NamedTuple):
    """What the host relies on when it retries and streams, so code that disagrees must not run."""

    name: str
    effect: str
    stream: bool


class HostedPackage:
    """The executor for `isolation = "none"`, and the inside of a worker."""

    def __init__(
        self,
        package: str,
        promises: Iterable[Promise | SkillSpec],
        content: Callable[[], Sequence[ModuleType]] | Mapping[str, Skill[Any, Any]],
        settings: Callable[[], Mapping[str, Any]],
        overrides: Mapping[Any, Any] | None = None,
    ) -> None:
        self.kernel = Kernel(package, settings, overrides)
        self._package = package
        self._promises = promises
        self._importer = content if callable(content) else None
        self._skills = None if callable(content) else content
        self._checks: list[HealthCheck] = []
        self._importing = asyncio.Lock()

    def handler(self, promise: Promise | SkillSpec) -> Handler:
        """The function that runs one skill."""
        current: Handler

        async def first(call: Call) -> Any:
            nonlocal current
            skill = await self._skill(promise)
            if current is first:
                current = self.kernel.handler(skill)
            return await current(call)

        def handle(call: Call) -> Awaitable[Any]:
            return current(call)

        current = first
        return handle

    def load(self) -> Mapping[str, Skill[Any, Any]]:
        """Import the package now, if that has not happened."""
        if self._skills is None:
            assert self._importer is not None
            try:
                modules = self._importer()
                found = (value for module in modules for value in vars(module).values())
                self._checks = list(dict.fromkeys(value for value in found if isinstance(value, HealthCheck)))
                self._skills = skills_in(*modules)
            except (Exception, SystemExit) as error:
                # No secret has been handed over yet, so the text is safe to show.
                raise self._broken(f"importing it raised {type(error).__name__}: {error}") from error
        return self._skills

    async def check(self) -> None:
        """Raise `SkillError` if the import, a setting or a health check fails."""
        injector = self.kernel.injector
        for promise in self._promises:
            injector.check_settings((await self._skill(promise)).body.needs)
        for check in self._checks:
            injector.check_settings(check.needs)
            try:
                filled = await injector.fill(check.needs)
                verdict = await asyncio.to_thread(check.function, **filled)
                verdict = await verdict if inspect.isawaitable(verdict) else verdict
                reason = "it returned False" if verdict is False else None
            except (Exception, SystemExit) as error:
                reason = injector.redact(f"{type(error).__name__}: {error}")
            if reason:
                message = f"the health check {check.function.__name__} failed: {reason}"
                raise SkillError(ErrorKind.UNAVAILABLE, message, applied=False)

    async def aclose(self) -> None:
        """Close the package's resources."""
        await self.kernel.aclose()

    async def _skill(self, promise: Promise | SkillSpec) -> Skill[Any, Any]:
        if self._skills is None:
            async with self._importing:
                await asyncio.to_thread(self.load)  # So that a slow import holds up no other package.
        skill = self.load().get(promise.name)
        if skill is None or skill.effect != promise.effect or (skill.body.kind == "stream") != promise.stream:
            raise self._broken(f"its manifest does not match the code of {promise.name}. Write skill.json again.")
        return skill

    def _broken(self, reason: str) -> SkillError:
        return SkillError(ErrorKind.MISCONFIGURED, f"package {self._package} is broken: {reason}", applied=False)
