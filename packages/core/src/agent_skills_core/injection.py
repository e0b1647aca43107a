"""Fills a skill's needs from its package's settings and resources."""

import re
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from pydantic import ValidationError

from agent_skills_core.context import SkillContext
from agent_skills_core.errors import ErrorKind, SkillError
from agent_skills_core.models import Settings
from agent_skills_core.network import Network
from agent_skills_core.redaction import Redactor
from agent_skills_core.repair import repair
from agent_skills_core.resources import Resources
from agent_skills_core.signature import Need
from agent_skills_core.validation import explain
from agent_skills_core.values import SECRET_TYPES, leaves


def setting_variable(package: str, field: str) -> str:
    """The environment variable that holds a package's setting."""
    return re.sub(r"\W", "_", f"SKILL_{package}_{field}").upper()


def missing_setting(package: str, field: str) -> str:
    """Says which setting is missing, and the two ways to give it."""
    where = f"settings.{field} under [package.{package}] in skills.toml"
    return f'setting "{field}" is missing. Set {setting_variable(package, field)}, or {where}.'


class Injector:
    """One package's settings and resources. `overrides` replace either by type."""

    def __init__(self, package: str, settings: Callable[[], Mapping[str, Any]], overrides: Mapping[Any, Any]) -> None:
        self.resources = Resources()
        self._package = package
        self._read_settings = settings
        self._by_type = {Network: Network(), **overrides}
        self.redact = Redactor()
        for value in overrides.values():
            if isinstance(value, Settings):
                self._learn_secrets(value)

    async def fill(self, needs: Iterable[Need], context: SkillContext | None = None) -> dict[str, Any]:
        """The keyword arguments for a function with these needs."""
        filled: dict[str, Any] = {}
        for need in needs:
            if need.type is SkillContext:
                value: Any = context
            elif need.type in self._by_type:
                value = self._by_type[need.type]
            elif need.factory is None:
                value = self._settings(need.type)
            elif need.factory in self.resources.ready:
                value = self.resources.ready[need.factory]
            else:
                value = await self.resources.open(need.factory, await self.fill(need.needs))
            filled[need.parameter] = value
        return filled

    def check_settings(self, needs: Iterable[Need]) -> None:
        """Raise `MISCONFIGURED` if these needs lack a setting, without opening anything."""
        for need in needs:
            if need.type not in self._by_type and need.type is not SkillContext:
                if need.factory is None:
                    self._settings(need.type)
                self.check_settings(need.needs)

    def _settings(self, model: type[Settings]) -> Settings:
        schema = model.model_json_schema()
        given = {key: value for key, value in self._read_settings().items() if key in schema["properties"]}
        try:
            # Values from the environment are text, so a list or a table arrives as JSON.
            settings = model.model_validate(repair(given, schema))
        except ValidationError as error:
            missing = [str(e["loc"][0]) for e in error.errors() if e["type"] == "missing" and len(e["loc"]) == 1]
            fault = " ".join(missing_setting(self._package, field) for field in missing)
            fault = fault or f"invalid settings of package {self._package}: {explain(error)}"
            raise SkillError(ErrorKind.MISCONFIGURED, fault, applied=False) from None
        self._by_type[model] = settings
        self._learn_secrets(settings)
        return settings

    def _learn_secrets(self, settings: Settings) -> None:
        secret: Any
        for secret in leaves(settings, SECRET_TYPES):
            value = secret.get_secret_value()
            self.redact.learn(value.decode(errors="replace") if isinstance(value, bytes) else str(value))
