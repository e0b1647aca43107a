"""Copies bytes both ways, unread, so that each side sees the other's end or reset."""

import asyncio
import socket
import struct
from collections.abc import Awaitable
from contextlib import suppress

from agent_skills_runtime.sandbox.network.routes import Stream


async def relay(near: Stream, dialing: Awaitable[Stream]) -> None:
    """Returns when both sides have ended. The caller closes them."""
    try:
        far = await dialing
    except Exception:
        _reset(near[1])
        raise
    await asyncio.gather(_pump(near[0], far[1]), _pump(far[0], near[1]))


async def _pump(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    try:
        if not writer.is_closing():
            writer.transport.set_write_buffer_limits(0)  # So nothing is left unsent at the end.
        while data := await reader.read(1 << 16):
            writer.write(data)
            await writer.drain()
        if writer.can_write_eof():
            writer.write_eof()
        else:
            writer.close()
    except OSError:
        _reset(writer)


def _reset(writer: asyncio.StreamWriter) -> None:
    """A plain close would pass a reply that was cut short for a whole one."""
    with suppress(OSError):
        if not writer.is_closing():
            writer.get_extra_info("socket").setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    writer.transport.abort()
