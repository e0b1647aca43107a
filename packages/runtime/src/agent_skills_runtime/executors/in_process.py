"""Runs a package's skills in the host's own process, importing them at the first call."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping
from typing import Any

from agent_skills_core import ErrorKind, Skill, SkillError
from agent_skills_core.call import Call, Handler
from agent_skills_core.kernel import Kernel
from agent_skills_core.manifest import Manifest
from agent_skills_core.spec import SkillSpec

Skills = Mapping[str, Skill[Any, Any]]
Loader = Skills | Callable[[], Skills]


class InProcess:
    """No isolation: the fastest executor, and the only one that takes `overrides`."""

    def __init__(
        self,
        package: str,
        manifest: Manifest,
        skills: Loader,
        settings: Callable[[], Mapping[str, Any]],
        overrides: Mapping[Any, Any],
    ) -> None:
        self._package = package
        self._manifest = manifest
        self._skills = skills
        self._kernel = Kernel(package, settings, overrides)
        self._importing = asyncio.Lock()

    def handler(self, spec: SkillSpec) -> Handler:
        current: Handler

        async def first(call: Call) -> Any:
            nonlocal current
            skill = await self._skill(spec)
            if current is first:
                current = self._kernel.handler(skill)
            return await current(call)

        def handle(call: Call) -> Awaitable[Any]:
            return current(call)

        current = first
        return handle

    async def check(self) -> None:
        for spec in self._manifest.skills:
            self._kernel.injector.check_settings((await self._skill(spec)).body.needs)

    async def aclose(self) -> None:
        await self._kernel.aclose()

    async def _skill(self, spec: SkillSpec) -> Skill[Any, Any]:
        async with self._importing:
            if callable(self._skills):
                # In a thread, so that a slow import holds up no other package.
                self._skills = await asyncio.to_thread(self._import, self._skills)
        skill = self._skills.get(spec.name)
        # Retries trust the manifest's effect, so code that disagrees with it must not run.
        if skill is None or skill.effect is not spec.effect or (skill.body.kind == "stream") != spec.stream:
            raise self._broken(f"its manifest does not match the code of {spec.name}. Write skill.json again.")
        return skill

    def _import(self, load: Callable[[], Skills]) -> Skills:
        try:
            return load()
        except (Exception, SystemExit) as error:
            detail = f": {error}" if isinstance(error, (ImportError, SyntaxError)) else ""
            raise self._broken(f"importing it raised {type(error).__name__}{detail}") from error

    def _broken(self, reason: str) -> SkillError:
        return SkillError(ErrorKind.MISCONFIGURED, f"package {self._package} is broken: {reason}", applied=False)
