"""Decides where a sandbox's connection may go, and makes it: directly, or through the package's proxy."""

import asyncio
import socket
import ssl
from base64 import b64encode
from collections.abc import Awaitable, Callable
from ipaddress import ip_address
from urllib.parse import unquote, urlsplit

from agent_skills_core.network import Network, endpoint, exempt

Resolver = Callable[[str, int], Awaitable[list[str]]]
Stream = tuple[asyncio.StreamReader, asyncio.StreamWriter]
_SCHEMES = {80: "http", 443: "https"}
_LOCALHOST = ["127.0.0.1", "::1"]


class Refused(Exception):
    """The rules do not allow the connection."""


async def look_up(host: str, port: int) -> list[str]:
    """The host's own resolver."""
    found = await asyncio.get_running_loop().getaddrinfo(host, port, type=socket.SOCK_STREAM)
    return [str(entry[4][0]) for entry in found]


async def targets(network: Network, host: str, port: int, resolve: Resolver = look_up) -> list[str]:
    """The allowed addresses of a host, or raises `Refused`. Only a listed name is looked up, or any under "public"."""
    if _is_address(host):
        found, host = [host], "localhost" if host in _LOCALHOST else ""
    elif host == "localhost":
        found = _LOCALHOST
    elif network.names(host, port) or any(r.target == "public" and r.port in (None, port) for r in network.rules):
        found = await resolve(host, port)
    else:
        found = []
    if allowed := [address for address in found if network.allows(host, address, port)]:
        return allowed
    raise Refused


def proxy_for(network: Network, host: str, port: int) -> str | None:
    """The proxy's URL. Only the port tells the web from other protocols."""
    direct = exempt(network.proxies.get("no", ""))
    if direct is None or (direct.allows("", host, port) if _is_address(host) else direct.names(host, port)):
        return None
    return network.proxies.get(_SCHEMES.get(port, "")) or None


async def dial(network: Network, host: str, port: int) -> Stream:
    """Connect to the very address that was checked. Raises `Refused` or `OSError`."""
    if proxy := proxy_for(network, host, port):
        # A proxy would look a name up anew, so it gets one only if a rule has that name.
        named = not _is_address(host) and network.names(host, port)
        target = host if named else min(await targets(network, host, port), key=lambda address: ":" in address)
        return await _tunnel(proxy, endpoint(target, port), network.ca_file)
    *others, last = await targets(network, host, port)
    for address in others:
        try:
            return await asyncio.wait_for(asyncio.open_connection(address, port), 3)
        except OSError:
            continue
    return await asyncio.open_connection(last, port)


async def _tunnel(proxy: str, where: str, ca_file: str | None) -> Stream:
    url, tls = urlsplit(proxy if "://" in proxy else f"http://{proxy}"), None
    if url.scheme not in ("http", "https"):
        raise OSError("the proxy must be an http:// or https:// URL")
    if url.scheme == "https":
        tls = ssl.create_default_context()
        if ca_file:
            tls.load_verify_locations(ca_file)
    lines = [f"CONNECT {where} HTTP/1.1", f"Host: {where}"]
    if url.username:
        login = b64encode(unquote(f"{url.username}:{url.password or ''}").encode()).decode()
        lines.append(f"Proxy-Authorization: Basic {login}")
    reader, writer = await asyncio.open_connection(url.hostname, url.port or (443 if tls else 80), ssl=tls)
    try:
        writer.write("\r\n".join([*lines, "", ""]).encode())
        if (await reader.readuntil(b"\r\n\r\n"))[9:10] != b"2":
            raise OSError(f"the proxy would not connect to {where}")
    except BaseException:
        writer.transport.abort()
        raise
    return reader, writer


def _is_address(host: str) -> bool:
    try:
        ip_address(host)
    except ValueError:
        return False
    return True
