"""`[package.NAME]`."""

import os
import re
from collections.abc import Mapping
from typing import Annotated, Any, Self

from agent_skills_core.network import Network, parse_rule
from agent_skills_core.spec import Seconds
from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    ValidationInfo,
    model_validator,
)

from agent_skills_runtime.config.sections import (
    Section,
)
from agent_skills_runtime.config.values import (
    Isolation,
    LocalPath,
    LocalPaths,
    Patterns,
    Size,
    as_list,
)
from agent_skills_runtime.plugins import kind_keys, load_kind

KINDS = {"path": "path", "install": "environment", "command": "command"}
"""The module of `kinds` for each key."""


def _check_rule(rule: str) -> str:
    parse_rule(rule)
    return rule


def _check_proxy(url: str) -> str:
    if not re.fullmatch(r"(?i)none|https?://([^\s/]+@)?[^\s/@]+/?", url):
        raise ValueError('write a URL like "http://proxy.example:3128", or "none"')
    return url


class PackageConfig(Section):
    """`[package.NAME]`: where a package comes from, and what it is given."""

    enabled: bool = True
    path: LocalPath | None = None
    install: str | None = Field(default=None, min_length=1)
    command: LocalPath | None = None
    version: str | None = Field(default=None, pattern=r"^\d+(\.\d+)*$")
    isolation: Isolation | None = None
    settings: dict[str, Any] = Field(default={}, repr=False)
    workers: int = Field(default=1, ge=1, le=256)
    idle_timeout: Seconds = 300.0
    memory: Annotated[Size, Field(ge=1 << 24)] = 2 << 30
    cpu: Seconds | None = None
    env: Patterns = ()
    network: Annotated[tuple[Annotated[str, AfterValidator(_check_rule)], ...], BeforeValidator(as_list)] = ("public",)
    proxy: Annotated[str, AfterValidator(_check_proxy)] | None = Field(default=None, repr=False)
    ca_file: LocalPath | None = None
    read: LocalPaths = ()
    write: LocalPaths = ()
    wrap: tuple[Annotated[str, Field(pattern=r"^[^\x00]*$")], ...] = ()

    def egress(self) -> Network:
        """The package's `Network`. Without a `proxy`, the host's variables decide."""
        if self.proxy is None:
            names = {key: f"{key}_proxy" for key in ("http", "https", "all", "no")}
            given = {key: os.environ.get(name, os.environ.get(name.upper(), "")) for key, name in names.items()}
            proxies = {scheme: given[scheme] or given["all"] for scheme in ("http", "https")}
            proxies["no"] = f"localhost,127.0.0.0/8,::1,{given['no']}"
        else:
            proxies = {} if self.proxy.lower() == "none" else {"http": self.proxy, "https": self.proxy}
        rules = () if self.isolation == "sandbox" and "network" not in self.model_fields_set else self.network
        return Network(rules, proxies, str(self.ca_file) if self.ca_file else None)

    @property
    def kind(self) -> str | None:
        """The key that says where the package is. With none, it is installed."""
        return next((key for key in KINDS if getattr(self, key) is not None), None)

    @property
    def confinable(self) -> bool:
        """Whether the package has code of its own on this machine, for a sandbox to hold."""
        return self.kind in (None, *KINDS)

    @model_validator(mode="after")
    def _check_kind(self) -> Self:
        keys = dict.fromkeys([*KINDS, self.kind or "path"])
        if len(given := [key for key in keys if getattr(self, key) is not None]) > 1:
            raise ValueError(f"keep only one of {' and '.join(given)}")
        if self.version and self.kind in (None, "install", "command"):
            raise ValueError("only a path package takes its version from here")
        if self.isolation == "none" and self.kind in ("install", "command"):
            raise ValueError(f'with {self.kind} it runs in a process of its own, so isolation cannot be "none"')
        if self.isolation == "none" and self.wrap:
            raise ValueError("it runs in the host's own process, so there is nothing to wrap")
        if self.isolation != "sandbox" and (self.read or self.write):
            raise ValueError('read and write bind only a package with isolation = "sandbox"')
        return self


def as_its_kind(table: Any, info: ValidationInfo) -> Any:
    """Check the table with the model of the plugin whose key it holds, if any."""
    if isinstance(table, Mapping) and (others := table.keys() - PackageConfig.model_fields.keys()):
        for key in sorted(others.intersection(kind_keys())):
            return load_kind(key).section.model_validate(table, context=info.context)
    return table
