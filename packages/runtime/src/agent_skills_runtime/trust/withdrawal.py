"""Takes running packages out of service once `[trust]` refuses them, even if the rest of the config is refused."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import NoReturn

from agent_skills_core import ErrorKind, SkillError
from agent_skills_core.call import Handler
from agent_skills_core.manifest import ManifestError
from agent_skills_core.spec import SkillSpec

from agent_skills_runtime.package import Package
from agent_skills_runtime.trust.section import TrustConfig


@dataclass(frozen=True)
class Withdrawn:
    """Stands where the package's executor was, so that the config's tables still name skills that exist."""

    reason: str

    def handler(self, spec: SkillSpec) -> Handler:
        """Refuses every call."""
        return self._refuse

    async def check(self) -> None:
        """Always fails."""
        await self._refuse()

    async def aclose(self) -> None:
        """Nothing was started."""

    async def _refuse(self, *_: object) -> NoReturn:
        raise SkillError(ErrorKind.FORBIDDEN, self.reason, applied=False)


def withdrawals(packages: Iterable[Package], trust: TrustConfig) -> list[tuple[Package, str]]:
    """A stand-in for each package that may no longer run, and the reason."""
    found = []
    for package in packages:
        try:
            if package.vet:
                package.vet(trust)
        except (ManifestError, OSError) as error:
            reason = f"package {package.name} was taken out of service: {error}"
            found.append((replace(package, executor=Withdrawn(reason), fingerprint="", active=0, vet=None), reason))
    return found
