"""A sandbox's name server. It looks nothing up: a name gets a stand-in address, which tells it at `connect`."""

import asyncio
import re
import struct
from ipaddress import IPv4Address, IPv4Network

STAND_INS = IPv4Network("198.18.0.0/15")
"""Reserved for benchmarks by RFC 2544, so no service has one."""
_KEPT = 4096
_NAME = re.compile(rb"[a-z0-9_.-]{1,253}")


class Names:
    """The names that one sandbox has asked for lately."""

    def __init__(self) -> None:
        self._addresses: dict[str, str] = {}
        self._names: dict[str, str] = {}
        self._count = 0

    def host(self, address: str) -> str:
        """The name that an address stands for, or else the address."""
        return self._names.get(address, address)

    def address(self, name: str) -> str:
        """The name's stand-in."""
        address = self._addresses.pop(name, None)
        if address is None:
            self._count += 1
            address = str(STAND_INS[self._count % STAND_INS.num_addresses])
            self._addresses.pop(self._names.get(address, ""), None)
        self._addresses[name], self._names[address] = address, name
        if len(self._addresses) > _KEPT:
            del self._names[self._addresses.pop(next(iter(self._addresses)))]
        return address

    def answer(self, query: bytes) -> bytes:
        """The reply of RFC 1035, with a record only for type A. Raises `IndexError` if the query is cut short."""
        labels, at = [], 12
        while size := query[at]:
            labels.append(query[at + 1 : at + 1 + size])
            at += 1 + size
        name, record = b".".join(labels).lower(), b""
        valid = _NAME.fullmatch(name)
        if valid and query[at + 1 : at + 3] == b"\0\1":
            record = struct.pack("!HHHIH", 0xC00C, 1, 1, 0, 4) + IPv4Address(self.address(name.decode())).packed
        header = struct.pack("!5H", 0x8180 if valid else 0x8183, 1, bool(record), 0, 0)
        return query[:2] + header + query[12 : at + 5] + record

    async def serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        """Answer one look-up over TCP, which asks for at most two types."""
        for _ in range(2):
            reply = self.answer(await reader.readexactly(min(int.from_bytes(await reader.readexactly(2)), 512)))
            writer.write(len(reply).to_bytes(2) + reply)
