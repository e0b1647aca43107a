"""An OIDC issuer's signing keys, found by discovery and kept fresh in the background."""

import asyncio
import json
import logging
import math
from time import monotonic
from typing import Any

import httpx
import jwt

from agent_skills_server.config import secure_address

FRESH = 300.0
STALE = 24 * 3600.0
"""How long keys outlive an issuer that is down."""
PAUSE = 5.0
"""The least time between fetches, since anyone can send a token with an unknown key."""
_TIMEOUT = 5.0
_SIZE_LIMIT = 1 << 20
_logger = logging.getLogger("agent_skills")


class IssuerDownError(Exception):
    """The issuer's keys cannot be had."""


class Issuer:
    """Fetches on first use, so the server starts while the issuer is down."""

    def __init__(self, url: str) -> None:
        self.url = url
        self._keys: list[dict[str, Any]] = []
        self._fetched = self._tried = -math.inf
        self._fetching: asyncio.Task[None] | None = None

    async def keys(self, key_id: object) -> list[dict[str, Any]]:
        """The JWKs with this id, or all of them for None. Only an unknown id waits for the issuer."""
        known, age = self._matching(key_id), monotonic() - self._fetched
        if (not known or age > FRESH) and self._fetching is None and monotonic() - self._tried > PAUSE:
            self._fetching = asyncio.create_task(self._refresh())
        if (not known or age > STALE) and self._fetching:
            await asyncio.shield(self._fetching)
        if monotonic() - self._fetched > STALE:
            raise IssuerDownError
        return self._matching(key_id)

    def _matching(self, key_id: object) -> list[dict[str, Any]]:
        return [key for key in self._keys if key_id in (None, key.get("kid"))]

    async def _refresh(self) -> None:
        try:
            self._keys = await asyncio.wait_for(asyncio.to_thread(self._download), 2 * _TIMEOUT)
            self._fetched = monotonic()
        except Exception as error:  # Whatever the issuer sends, the keys in hand stay in use.
            _logger.warning("the keys of %s were not fetched: %s: %s", self.url, type(error).__name__, error)
        finally:
            self._fetching, self._tried = None, monotonic()

    def _download(self) -> list[dict[str, Any]]:
        with httpx.Client(timeout=_TIMEOUT) as client:
            discovery = _get(client, f"{self.url.rstrip('/')}/.well-known/openid-configuration")
            if discovery["issuer"] != self.url:
                raise ValueError(f"it calls itself {discovery['issuer']!r}. Write exactly that as issuer.")
            keys = _get(client, secure_address(discovery["jwks_uri"]))["keys"]
        return [key for key in keys if key.get("use", "sig") == "sig" and _is_usable(key)]


def _is_usable(key: dict[str, Any]) -> bool:
    try:
        return jwt.PyJWK(key).key_type != "oct"
    except jwt.PyJWTError:
        return False


def _get(client: httpx.Client, url: str) -> Any:
    body = b""
    with client.stream("GET", url) as response:
        for chunk in response.raise_for_status().iter_bytes():
            if len(body := body + chunk) > _SIZE_LIMIT:
                raise ValueError(f"{url} is larger than 1 MB")
    return json.loads(body)
