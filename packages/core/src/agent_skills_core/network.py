"""Where a package may connect: the rules of its `network` key. Pure, and built on the standard library alone."""

import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_address, ip_network
from typing import Any, NamedTuple

Address = IPv4Address | IPv6Address

_NAME = re.compile(r"(\*\.)?([a-z0-9_-]+\.)*(?![0-9-]+$)[a-z0-9_-]+")
_WITH_PORT = re.compile(r"\[(.+)\](?::([0-9]{1,5}))?|([^:]+):([0-9]{1,5})")
_NAT64 = ip_network("64:ff9b::/96")
_UNICAST_6 = ip_network("2000::/3")
# What `is_global` lets through in some versions of Python, and the address of Azure's host agent.
_SPECIAL = tuple(
    map(ip_network, ("192.0.0.0/24", "192.88.99.0/24", "168.63.129.16/32", "2001::/23", "2002::/16", "3fff::/20"))
)


class Rule(NamedTuple):
    """`"public"`, a name, a `*.suffix` or a range of addresses, on one port or on all."""

    target: str | IPv4Network | IPv6Network
    port: int | None = None


def parse_rule(text: str) -> Rule:
    """Raises `ValueError`, which never repeats the text: a pasted URL may hold a secret."""
    target, port = text.strip().lower(), None
    if match := _WITH_PORT.fullmatch(target):
        target, digits = match[1] or match[3], match[2] or match[4]
        port = int(digits) if digits else None
        if port is not None and not 0 < port < 65536:
            raise ValueError("a port is from 1 to 65535")
    try:
        return Rule(ip_network(target if "/" in target else _unmapped(ip_address(target))), port)
    except ValueError:
        if _NAME.fullmatch(name := _normal(target)):
            return Rule(name, port)
    raise ValueError(
        'write "public", a host, "*.corp.example", an address or a range from its first address like "10.0.0.0/8", '
        'each with an optional ":port", and with no scheme or path'
    )


def is_public(address: Address) -> bool:
    """Whether it is one machine on the internet. An IPv4 address inside an IPv6 one is judged as itself."""
    address = _unmapped(address)
    if address in _NAT64:
        address = IPv4Address(int(address) & 0xFFFFFFFF)
    if address.version == 6 and address not in _UNICAST_6:
        return False
    return address.is_global and not address.is_multicast and not any(address in block for block in _SPECIAL)


class Network:
    """A need: what the host lets this package reach, and how.

    `proxies` has a URL under `http` and `https`, and under `no` the hosts to reach directly, as in `NO_PROXY`.
    `ca_file` holds certificate authorities to trust besides the usual ones.
    """

    def __init__(
        self, allow: Iterable[str] = ("public",), proxies: Mapping[str, str] | None = None, ca_file: str | None = None
    ) -> None:
        self.allow = (allow,) if isinstance(allow, str) else tuple(allow)
        self.rules = tuple(map(parse_rule, self.allow))
        self.proxies = dict(proxies or {})
        self.ca_file = ca_file

    def to_json(self) -> dict[str, Any]:
        """The arguments that make it again. A proxy's URL may hold a password."""
        return {"allow": list(self.allow), "proxies": self.proxies, "ca_file": self.ca_file}

    def names(self, host: str, port: int) -> bool:
        """Whether a rule has this host by name, which allows whatever it resolves to."""
        host = _normal(host)
        return any(
            host.endswith(target[1:]) if target.startswith("*.") else host == target
            for target in self._targets(port)
            if isinstance(target, str) and target != "public"
        )

    def may_resolve(self, host: str, port: int) -> bool:
        """Whether any address of this host could be allowed. If not, even a lookup would only leak the name."""
        return self.names(host, port) or any(t == "public" or not isinstance(t, str) for t in self._targets(port))

    def allows(self, host: str, address: str, port: int) -> bool:
        """Whether to connect to `address`, which `host` resolved to. Connect to that very address."""
        parsed = _unmapped(ip_address(address))
        return self.names(host, port) or any(
            target == "public" and is_public(parsed) if isinstance(target, str) else parsed in target
            for target in self._targets(port)
        )

    def _targets(self, port: int) -> list[str | IPv4Network | IPv6Network]:
        return [rule.target for rule in self.rules if rule.port in (None, port)]


def exempt(no_proxy: str) -> Network | None:
    """`NO_PROXY` as rules, or None if it exempts every host."""
    entries, rules = no_proxy.replace(",", " ").split(), []
    for entry in entries:
        name = entry.lstrip("*.")
        for rule in (name, f"*.{name}"):
            with suppress(ValueError):  # Other programs read the variable too, and know other forms.
                if parse_rule(rule).target != "public":
                    rules.append(rule)
    return None if "*" in entries else Network(rules)


def endpoint(host: str, port: int) -> str:
    """A host and port, as a rule spells them."""
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


def refusal_message(host: str, port: int) -> str:
    """Names the host, and the line that would allow it."""
    where = endpoint(host, port)
    return f'{where} is outside this package\'s network. To allow it, add "{where}" to its `network` in skills.toml.'


def _unmapped(address: Address) -> Address:
    return (address.ipv4_mapped or address) if isinstance(address, IPv6Address) else address


def _normal(host: str) -> str:
    host = host.lower().removesuffix(".")
    if host.isascii():
        return host
    return ".".join(part if part.isascii() else f"xn--{part.encode('punycode').decode()}" for part in host.split("."))
