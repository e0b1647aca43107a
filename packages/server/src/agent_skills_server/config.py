"""The `[server]` table of `skills.toml`."""

import re
from typing import Annotated, Any, Literal, Self
from urllib.parse import urlsplit

from agent_skills_core.suggest import did_you_mean
from agent_skills_core.validation import dotted, list_faults
from agent_skills_runtime.config import Config, ConfigError, Patterns, RateText, Section, Size
from pydantic import AfterValidator, BeforeValidator, Field, ValidationError, field_validator, model_validator
from pydantic_core import ErrorDetails

FIRST_ADMIN = "admin"
LOCAL = "local"


def _folded(value: Any) -> Any:
    return value.strip().lower() if isinstance(value, str) else value


def _web_address(url: str) -> str:
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or not parts.hostname or not re.fullmatch(r"[\w.~:/%\[\]-]+", url, re.A):
        raise ValueError('write an address like "https://example.com"')
    return url


def secure_address(url: str) -> str:
    """`url`, if what is fetched from it cannot be altered on the way. Raises `ValueError`."""
    parts = urlsplit(url)
    if parts.scheme != "https" and parts.hostname not in ("localhost", "127.0.0.1", "::1"):
        raise ValueError("it must start with https://, unless it is on loopback")
    return url


Role = Annotated[Literal["admin", "developer", "viewer"], BeforeValidator(_folded)]
WebAddress = Annotated[str, AfterValidator(_web_address)]


class Grant(Section):
    """What a caller, or the members of a group, may do."""

    role: Role = "developer"
    skills: Patterns = ()
    packages: Patterns = ()
    """The packages that it owns. Their skills are granted too."""
    rate_limit: RateText | None = None

    @model_validator(mode="after")
    def _check_role(self) -> Self:
        if self.role == "admin" and (set(self.skills + self.packages) - {"*"}):
            raise ValueError('an admin has every skill and package. Use role = "developer" to grant only some')
        return self


class CallerConfig(Grant):
    """`[server.caller.NAME]`: the holder of one token."""

    token_sha256: Annotated[str, BeforeValidator(_folded)] = Field(repr=False)

    @field_validator("token_sha256")
    @classmethod
    def _check_hash(cls, value: str) -> str:
        if not re.fullmatch(r"[0-9a-f]{64}", value):
            raise ValueError("write the token's SHA-256 in hex, not the token. `skctl token NAME` makes both")
        return value


class OidcConfig(Section):
    """`[server.oidc]`: whose JWTs are accepted."""

    issuer: Annotated[WebAddress, AfterValidator(secure_address)]
    audience: str = Field(min_length=1)
    claim: str = "groups"
    scopes: Patterns = ()
    """What clients should ask the issuer for."""
    group: dict[str, Grant] = Field(default={})
    """By a value of `claim`. `*` is everyone."""


class ServerConfig(Section):
    """The whole table. Build one with `of`."""

    url: WebAddress | None = None
    """Where clients reach the server."""
    hosts: Patterns = ()
    origins: Patterns = ()
    max_body: Size = 10 << 20
    max_upload: Size = 200 << 20
    max_calls: int = Field(default=4096, ge=1)
    rate_limit: RateText | None = None
    """For each caller that has none of its own."""
    tasks: Patterns = ()
    """The skills, beside durable flows, that MCP clients get as tasks."""
    compact: bool = False
    """MCP offers three tools, to search, describe and call, in place of one for each skill."""
    audit_size: Size = 100 << 20
    caller: dict[str, CallerConfig] = Field(default={})
    oidc: OidcConfig | None = None

    @classmethod
    def of(cls, config: Config) -> Self:
        """Check the `[server]` table of `config`. Raises `ConfigError`."""
        try:
            return cls.model_validate(config.server, context=config.folder)
        except ValidationError as error:
            faults = [(dotted(("server", *fault["loc"])), _fault(fault)) for fault in error.errors()]
            raise ConfigError(f"{config.file or 'config'}: {list_faults(faults)}") from None

    @field_validator("hosts")
    @classmethod
    def _check_hosts(cls, hosts: tuple[str, ...]) -> tuple[str, ...]:
        names = [re.fullmatch(r"([\w.*-]+)(?::\d+)?", _folded(host)) for host in hosts]
        if not all(names):
            raise ValueError('write names like "skills.example.com" or "*.example.com"')
        return tuple(name[1] for name in names if name)

    @field_validator("origins")
    @classmethod
    def _check_origins(cls, origins: tuple[str, ...]) -> tuple[str, ...]:
        origins = tuple(_folded(origin).rstrip("/") for origin in origins)
        if not all(re.fullmatch(r"\*|[a-z-]+://[^/\s]+", origin) for origin in origins):
            raise ValueError('write origins like "https://app.example.com", with no path')
        return origins

    @field_validator("caller")
    @classmethod
    def _check_callers(cls, callers: dict[str, CallerConfig]) -> dict[str, CallerConfig]:
        holders: dict[str, str] = {}
        for name, caller in callers.items():
            if name in (FIRST_ADMIN, LOCAL):
                raise ValueError(f'the name "{name}" is taken by a built-in caller. Choose another')
            if not re.fullmatch(r"\w[\w.@-]{0,63}", name):
                raise ValueError("a caller's name is up to 64 letters, digits and _ . @ -")
            if (other := holders.setdefault(caller.token_sha256, name)) != name:
                raise ValueError(f"{other} and {name} have the same token. Make another with `skctl token {name}`")
        return callers


def _fault(fault: ErrorDetails) -> str:
    if fault["type"] != "extra_forbidden":
        return fault["msg"].removeprefix("Value error, ")
    *tables, key = map(str, fault["loc"])
    if key == "token":
        return "tokens are stored hashed, as token_sha256. `skctl token NAME` makes one"
    sections: dict[int, type[Section]] = {0: ServerConfig, 1: OidcConfig, 2: CallerConfig}
    return f"unknown key{did_you_mean(key, sections.get(len(tables), Grant).model_fields)}"
