"""Which secret goes to which host, and how it is kept out of replies."""

import base64
import ipaddress
import json
from functools import cached_property
from typing import Self

import httpx
from agent_skills_core import Settings
from agent_skills_core.redaction import Redactor
from pydantic import ConfigDict, Field, SecretStr, field_validator, model_validator

from agent_skill_http.requests import check_headers

_PORTS = {"http": 80, "https": 443}


class Credential(Settings):
    """What is added to each request to one host."""

    model_config = ConfigDict(extra="forbid")

    token: SecretStr | None = Field(default=None, description="A bearer token.")
    username: str | None = Field(default=None, description="The name for basic authentication.")
    password: SecretStr | None = Field(default=None, description="The password for basic authentication.")
    headers: dict[str, SecretStr] = Field(default={}, description="Secret headers, such as X-API-Key.")
    query: dict[str, SecretStr] = Field(default={}, description="Secret query parameters.")

    @model_validator(mode="after")
    def _can_be_sent(self) -> Self:
        if (self.username is None) != (self.password is None):
            raise ValueError("set both username and password, or neither")
        if self.token and self.username is not None:
            raise ValueError("set a token or a username, not both")
        check_headers(self.all_headers())
        return self

    def all_headers(self) -> dict[str, str]:
        """The secret headers, Authorization included."""
        headers = {name.lower(): value.get_secret_value().strip() for name, value in self.headers.items()}
        if self.token:
            headers["authorization"] = f"Bearer {self.token.get_secret_value().strip()}"
        if self.password is not None:
            login = f"{self.username}:{self.password.get_secret_value()}"
            headers["authorization"] = f"Basic {base64.b64encode(login.encode()).decode()}"
        return headers

    def secrets(self) -> list[str]:
        """Each secret, and of a header such as `Token abc` the last word too."""
        words = [word for value in self.all_headers().values() for word in value.split()[-1:]]
        given = (self.password, *self.headers.values(), *self.query.values())
        return words + [secret.get_secret_value() for secret in given if secret]


class HttpSettings(Settings):
    """The credentials that the skills add to requests."""

    credentials: dict[str, Credential] = Field(
        default={}, description="By host: api.example.com, api.example.com:8443 or http://intranet:8080."
    )

    @field_validator("credentials")
    @classmethod
    def _keys_are_hosts(cls, credentials: dict[str, Credential]) -> dict[str, Credential]:
        for key in credentials:
            _site(key)
        return credentials

    @cached_property
    def mask(self) -> Redactor:
        """Hides the secrets where a server repeats them."""
        redactor = Redactor()
        for secret in (secret for credential in self.credentials.values() for secret in credential.secrets()):
            quoted = json.dumps(secret)[1:-1]
            for form in (secret, quoted, quoted.replace("/", "\\/")):
                redactor.learn(form)
        return redactor

    def credential_for(self, url: httpx.URL) -> Credential | None:
        """The entry that names the URL's host, one with a port or scheme first."""
        keys = [key for key in self.credentials if _covers(key, url)]
        return self.credentials[max(keys, key=len)] if keys else None


def _site(key: str) -> httpx.URL:
    """The key as a URL. One without a scheme gets the scheme `any`, under which no port is the default."""
    try:
        site = httpx.URL(key if "://" in key else f"any://{key}")
        if site.host and site.scheme in (*_PORTS, "any") and site.raw_path == b"/" and not {"*", "@"} & set(key):
            return site
    except httpx.InvalidURL:
        pass
    raise ValueError("each key is one host, with an optional scheme and port but no path or wildcard")


def _covers(key: str, url: httpx.URL) -> bool:
    site = _site(key)
    if site.raw_host != url.raw_host:
        return False
    if site.scheme != "any":
        return (site.scheme, site.port) == (url.scheme, url.port)
    return site.port in (None, url.port or _PORTS[url.scheme]) and (url.scheme == "https" or _is_loopback(url.host))


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
