"""Decides where a request's connection goes: to an allowed address, directly or through the host's proxy."""

import socket
from contextlib import suppress
from functools import lru_cache
from ipaddress import ip_address

from agent_skills_core import ErrorKind, Network
from agent_skills_core.network import exempt, refusal_message
from aiohttp import ThreadedResolver
from aiohttp.abc import ResolveResult
from yarl import URL


class NotSent(Exception):
    """The request was stopped before any of it left."""

    def __init__(self, kind: ErrorKind, message: str) -> None:
        super().__init__(message)
        self.kind = kind


class Guard(ThreadedResolver):
    """The connector learns only allowed addresses, so no second lookup can change what was checked."""

    def __init__(self, network: Network) -> None:
        super().__init__()
        self._network = network
        self._direct = exempt(network.proxies.get("no", ""))
        self.admit = lru_cache(1024)(self._admit)

    async def resolve(
        self, host: str, port: int = 0, family: socket.AddressFamily = socket.AF_INET
    ) -> list[ResolveResult]:
        found = await super().resolve(host, port, family)
        if allowed := [entry for entry in found if self._network.allows(host, entry["host"], port)]:
            return allowed
        raise NotSent(ErrorKind.FORBIDDEN, refusal_message(host, port))

    async def pin(self, host: str, port: int) -> str:
        """What to ask a proxy for. It would look a name up anew, so it gets one only if a rule has that name."""
        if address := _literal(host):
            return address
        if self._network.names(host, port):
            return host
        found = await self.resolve(host, port, socket.AF_UNSPEC)
        return min(found, key=lambda entry: entry["family"] != socket.AF_INET)["host"]

    def _admit(self, scheme: str, host: str, port: int) -> URL | None:
        """Check what needs no lookup, and return the proxy to use. The connector never resolves an address."""
        address = _literal(host)
        if not (self._network.allows(host, address, port) if address else self._network.may_resolve(host, port)):
            raise NotSent(ErrorKind.FORBIDDEN, refusal_message(address or host, port))
        proxy = self._network.proxies.get(scheme)
        if not proxy or self._direct is None:
            return None
        if self._direct.allows(host, address, port) if address else self._direct.names(host, port):
            return None
        with suppress(ValueError):
            url = URL(proxy if "://" in proxy else f"http://{proxy}")
            if url.scheme in ("http", "https") and url.host:
                return url
        raise NotSent(ErrorKind.MISCONFIGURED, "the proxy must be an http:// or https:// URL")


def _literal(host: str) -> str | None:
    """The address that a host spells, if it is one."""
    with suppress(ValueError):
        return str(ip_address(host))
    with suppress(OSError):
        return socket.inet_ntoa(socket.inet_aton(host))  # Such as 127.1 and 0x7f000001.
    if ":" in host or host.replace(".", "").isdigit():
        raise NotSent(ErrorKind.INVALID_INPUT, "the URL's host is not a valid address")
    return None
