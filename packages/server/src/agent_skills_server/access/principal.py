"""A caller whose identity has been checked."""

import re
from collections.abc import Callable, Iterable, Sequence
from fnmatch import translate
from typing import Any, Self

from agent_skills_runtime import SkillInfo
from agent_skills_runtime.config import Rate

from agent_skills_server.config import LOCAL, Grant

_ROLES = ("viewer", "developer", "admin")


def matcher(patterns: Iterable[str]) -> Callable[[str], object]:
    """A test for any of these names or patterns."""
    return re.compile("|".join(map(translate, patterns)) or "(?!)").match


class Principal:
    """Each grant counts with its own role, so what one lets a caller only see, another does not let it call."""

    def __init__(self, name: str, grants: Sequence[Grant], default_rate: Rate | None = None) -> None:
        self.name = name
        self.role: str = max((grant.role for grant in grants), key=_ROLES.index)
        rates = [rate for grant in grants if (rate := grant.rate_limit)]
        self.rate_limit = max(rates, key=lambda rate: rate.calls / rate.seconds, default=default_rate)
        self._grants = grants
        self._admin = self.role == "admin"
        acting = [grant for grant in grants if grant.role != "viewer"]
        self._seen = matcher(name for grant in grants for name in grant.skills)
        self._seen_packages = matcher(name for grant in grants for name in grant.packages)
        self._granted = matcher(name for grant in acting for name in grant.skills)
        self._owned = matcher(name for grant in acting for name in grant.packages)

    @classmethod
    def local(cls) -> Self:
        """Whoever started the process, on stdio."""
        return cls(LOCAL, [Grant(role="admin")])

    def sees(self, info: SkillInfo) -> bool:
        """Whether the skill exists for this caller."""
        return self._admin or bool(self._seen(info.name) or self._seen_packages(info.package))

    def may_call(self, info: SkillInfo) -> bool:
        """Whether this caller may run the skill."""
        return self._admin or bool(self._granted(info.name) or self._owned(info.package))

    def manages(self, package: str) -> bool:
        """Whether this caller may inspect and change the package."""
        return self._admin or bool(self._owned(package))

    def to_json(self) -> dict[str, Any]:
        """Who this is, as JSON values."""
        owned = {name for grant in self._grants if grant.role == "developer" for name in grant.packages}
        return {
            "name": self.name,
            "role": self.role,
            "packages": ["*"] if self._admin else sorted(owned),
            "rate_limit": self.rate_limit and self.rate_limit._asdict(),
        }
