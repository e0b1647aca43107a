"""A package's settings, checked against its manifest instead of a model."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

from agent_skills_core import ErrorKind, SkillError
from agent_skills_core.injection import missing_setting
from agent_skills_core.manifest import Manifest
from agent_skills_core.redaction import Redactor
from agent_skills_core.repair import repair
from agent_skills_core.spec import Schema, SkillSpec
from agent_skills_core.values import as_arguments, describe_file, leaves

from agent_skills_runtime.executors.schema_check import SchemaCheck
from agent_skills_runtime.executors.schema_walk import Place, is_secret, rewrite, with_defaults


class CheckedSettings:
    """Read on first use, with text decoded where the schema wants another type, and defaults filled."""

    def __init__(self, package: str, manifest: Manifest, source: Callable[[], Mapping[str, Any]]) -> None:
        self._package = package
        self._source = source
        self._by_skill: dict[str, dict[str, Any]] = {}
        self._manifest = manifest
        self.redact = Redactor()
        """Masks the secrets that were handed out."""

    def __call__(self) -> dict[str, Any]:
        """The settings of every skill that can run. One that lacks a setting does not hold up the others."""
        values: dict[str, Any] = {}
        for spec in self._manifest.skills:
            with suppress(SkillError):
                values |= self.of(spec)
        return values

    def redactor(self, values: Mapping[str, Any]) -> Redactor:
        """Masks the secrets that were handed out, which `values` are among."""
        return self.redact

    def of(self, spec: SkillSpec) -> dict[str, Any]:
        """The settings that this skill declares. Raises `MISCONFIGURED`."""
        if spec.name not in self._by_skill:
            self._by_skill[spec.name] = self._read(spec.settings_schema) if spec.settings_schema else {}
        return self._by_skill[spec.name]

    def _read(self, schema: Schema) -> dict[str, Any]:
        def complete(part: Any, shapes: list[Schema], place: Place) -> Any:
            for secret in leaves(part, (str, int)) if is_secret(shapes) else tuple[str]():
                self.redact.learn(str(secret))
            return with_defaults(part, shapes, schema)

        given = {key: value for key, value in self._source().items() if key in schema.get("properties", ())}
        settings: dict[str, Any] = rewrite(repair(as_arguments(given, describe_file), schema), schema, complete)
        missing = [missing_setting(self._package, name) for name in schema.get("required", ()) if name not in settings]
        if missing or (fault := SchemaCheck(schema).fault(settings)):
            message = " ".join(missing) or f"invalid settings of package {self._package}: {fault}"
            raise SkillError(ErrorKind.MISCONFIGURED, message, applied=False)
        return settings
