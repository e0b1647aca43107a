"""The `[deploy.NAME]` tables of `skills.toml`."""

import os
import re
from typing import Annotated, Self

from agent_skills_core.suggest import did_you_mean
from agent_skills_core.validation import dotted, list_faults
from agent_skills_runtime.config import Config, ConfigError, LocalPath, Section
from pydantic import BeforeValidator, Field, TypeAdapter, ValidationError, model_validator

from agent_skills_server.access.tokens import VARIABLE
from agent_skills_server.config import WebAddress, secure_address


class TokenSource(Section):
    """Where an admin's token is."""

    env: str | None = None
    file: LocalPath | None = None

    @model_validator(mode="before")
    @classmethod
    def _check_reference(cls, value: object) -> object:
        if not isinstance(value, dict) or value.keys() not in ({"env"}, {"file"}):
            raise ValueError('write { env = "NAME" } or { file = "PATH" }. The token itself does not belong in git')
        return value

    def read(self) -> str:
        """The token. Raises `ConfigError`."""
        try:
            token = self.file.read_text("utf-8-sig", "replace") if self.file else os.environ.get(self.env or "", "")
        except OSError as error:
            raise ConfigError(f"cannot read the token in {self.file}: {error.strerror}") from None
        if not re.fullmatch(r"[ -~]+", token := token.strip()):
            raise ConfigError(f"{self.file or f'the variable {self.env}'} must hold an admin's token, on one line")
        return token


class Environment(Section):
    """Servers that run one config, in the order that they get it."""

    servers: Annotated[list[WebAddress], BeforeValidator(lambda v: [v] if isinstance(v, str) else v)] = Field(
        min_length=1
    )
    token: TokenSource = Field(default_factory=lambda: TokenSource(env=VARIABLE))
    allow_http: bool = False

    @model_validator(mode="after")
    def _check_addresses(self) -> Self:
        for url in () if self.allow_http else self.servers:
            try:
                secure_address(url)
            except ValueError:
                raise ValueError(f"{url} would get the token unencrypted. Use https://, or set allow_http") from None
        return self


def environments(config: Config) -> dict[str, Environment]:
    """Every environment. No token is read. Raises `ConfigError`."""
    try:
        return TypeAdapter(dict[str, Environment]).validate_python(config.deploy, context=config.folder)
    except ValidationError as error:
        faults = [
            (
                dotted(("deploy", *fault["loc"])),
                f"unknown key{did_you_mean(str(fault['loc'][-1]), Environment.model_fields)}"
                if fault["type"] == "extra_forbidden"
                else fault["msg"].removeprefix("Value error, "),
            )
            for fault in error.errors()
        ]
        raise ConfigError(f"{config.file}: {list_faults(faults)}") from None


def environment(config: Config, name: str) -> Environment:
    """One of them. Raises `ConfigError`."""
    if name not in (known := environments(config)):
        raise ConfigError(f"{config.file} has no [deploy.{name}] to list its servers{did_you_mean(name, known)}")
    return known[name]
