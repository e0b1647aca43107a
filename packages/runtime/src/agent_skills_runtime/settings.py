"""Gathers one package's settings, and no other's, from the config, the environment and secret files."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, Protocol

from agent_skills_core import ErrorKind, SkillError
from agent_skills_core.injection import setting_variable
from agent_skills_core.manifest import Manifest
from agent_skills_core.redaction import Redactor
from agent_skills_core.repair import branches
from agent_skills_core.spec import Schema
from agent_skills_core.suggest import did_you_mean
from agent_skills_core.values import as_arguments, leaves

from agent_skills_runtime.config import ConfigError

_PATH_FORMATS = ("path", "file-path", "directory-path")


class WorkerSettings(Protocol):
    """What a worker needs of its package's settings."""

    def __call__(self) -> dict[str, Any]:
        """The values."""

    def redactor(self, values: Mapping[str, Any]) -> Redactor:
        """Masks the secrets among `values`."""


class SettingsSource:
    """Call it for the values. Files and variables are read then, so listing skills touches no secret.

    They are read once, so that a later change reaches the package only through a reload that accepts it.
    """

    def __init__(
        self, package: str, manifest: Manifest, configured: Mapping[str, Any], folder: Path, others: Iterable[str]
    ) -> None:
        self._package = package
        self._configured = configured
        self._folder = folder
        self._values: dict[str, Any] | None = None
        schemas = [spec.settings_schema for spec in manifest.skills if spec.settings_schema]
        self._fields: dict[str, Schema] = {name: s for s in schemas for name in s.get("properties", ())}
        for name in configured.keys() - self._fields.keys():
            raise ConfigError(f'package {package} has no setting "{name}"{did_you_mean(name, self._fields)}')
        # SKILL_MAIL_X_TOKEN belongs to the package mail_x, even if mail declares a field x_token.
        own = setting_variable(package, "")
        prefixes = (setting_variable(other, "") for other in others) if self._fields else ()
        self._foreign = tuple(prefix for prefix in prefixes if len(prefix) > len(own))

    @property
    def empty(self) -> bool:
        """Nothing is set for this package."""
        return not self._configured and not self._from_environment()

    def __call__(self) -> dict[str, Any]:
        if self._values is None:
            self._values = self._read()
        return dict(self._values)

    def _read(self) -> dict[str, Any]:
        overriding = self._from_environment()
        values = {name: self._resolve(name, v) for name, v in self._configured.items() if name not in overriding}
        for name, value in values.items():
            schema = self._fields[name]
            is_path = any(b.get("format") in _PATH_FORMATS for b in branches(schema["properties"][name], schema))
            if is_path and isinstance(value, str):
                values[name] = str(self._folder / Path(value).expanduser())
        return values | overriding

    def missing(self, schema: Schema) -> list[str]:
        """The fields of one skill's settings that need a value and have none, or refer to one that is not there."""
        given = self._from_environment() if self._values is None else self._values
        return [
            name
            for name in schema.get("properties", ())
            if name not in given
            and (not self._resolves(name) if name in self._configured else name in schema.get("required", ()))
        ]

    def _resolves(self, name: str) -> bool:
        try:
            self._resolve(name, self._configured[name])
        except SkillError:
            return False
        return True

    def redactor(self, values: Mapping[str, Any]) -> Redactor:
        """Masks, in a child's output, each of `values` that holds a secret or came from a secret file."""
        redactor = Redactor()
        for name, value in values.items():
            if self.is_secret(name):
                text: str
                for text in leaves(as_arguments(value, repr), str):
                    redactor.learn(text)
        return redactor

    def is_secret(self, name: str) -> bool:
        """Whether a setting holds a secret, or comes from a secret file."""
        schema, source = self._fields[name], self._configured.get(name)
        return _holds_secret(schema["properties"][name], schema) or (isinstance(source, dict) and "file" in source)

    def _from_environment(self) -> dict[str, str]:
        variables = {name: setting_variable(self._package, name) for name in self._fields}
        return {n: os.environ[v] for n, v in variables.items() if os.environ.get(v) and not v.startswith(self._foreign)}

    def _resolve(self, name: str, value: Any) -> Any:
        match value:
            case {"env": str(variable), **rest} if not rest:
                if variable not in os.environ:
                    raise self._error(name, f"the variable {variable} is not set")
                return os.environ[variable]
            case {"file": str(file), **rest} if not rest:
                try:
                    return (self._folder / Path(file).expanduser()).read_text("utf-8-sig").rstrip("\n")
                except (OSError, UnicodeDecodeError) as error:
                    reason = error.strerror if isinstance(error, OSError) else "it is not UTF-8 text"
                    raise self._error(name, f"cannot read {file}: {reason}") from None
            case dict():
                return {key: self._resolve(name, child) for key, child in value.items()}
            case list():
                return [self._resolve(name, child) for child in value]
        return value

    def _error(self, name: str, reason: str) -> SkillError:
        message = f'setting "{name}" of package {self._package}: {reason}.'
        return SkillError(ErrorKind.MISCONFIGURED, message, applied=False)


def _holds_secret(node: Any, root: Schema, depth: int = 0) -> bool:
    for shape in branches(node, root) if depth < 8 else ():
        inner = [*shape.get("properties", {}).values(), shape.get("additionalProperties"), shape.get("items")]
        if shape.get("writeOnly") or any(_holds_secret(child, root, depth + 1) for child in inner):
            return True
    return False
