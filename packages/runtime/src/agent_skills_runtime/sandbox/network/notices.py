"""A `connect` that the kernel holds until the host answers. See seccomp_unotify(2)."""

import ctypes
import fcntl
import os
import socket
import struct
from contextlib import ExitStack, suppress
from ipaddress import IPv4Address, IPv6Address
from pathlib import Path

_RECEIVE, _SEND, _IS_VALID = 0xC0502100, 0xC0182101, 0x40082102
_PIDFD_GETFD = 438
_libc = ctypes.CDLL(None, use_errno=True)


class Notice:
    """Receiving one blocks, unless `descriptor` is readable. It raises `OSError` if the caller has gone."""

    def __init__(self, descriptor: int) -> None:
        fcntl.ioctl(descriptor, _RECEIVE, raw := bytearray(80))
        self._descriptor = descriptor
        self._id, self._thread, self._socket, self._pointer = struct.unpack_from("=QI20xQQ", raw)

    def destination(self) -> tuple[str, int] | None:
        """The address and port, unless it is of another family than the internet's."""
        with Path(f"/proc/{self._thread}/mem").open("rb", buffering=0) as memory:
            raw = os.pread(memory.fileno(), 24, self._pointer).ljust(24, b"\0")
        family, port = struct.unpack_from("H", raw)[0], int.from_bytes(raw[2:4])
        if family == socket.AF_INET6:
            address = IPv6Address(raw[8:24])
            return str(address.ipv4_mapped or address), port
        return (str(IPv4Address(raw[4:8])), port) if family == socket.AF_INET else None

    def borrow(self) -> socket.socket:
        """The caller's socket, which stays in the sandbox's namespace whoever connects it."""
        with Path(f"/proc/{self._thread}/status").open("rb") as status:
            process = next(int(line.split()[1]) for line in status if line.startswith(b"Tgid:"))
        with ExitStack() as stack:
            stack.callback(os.close, handle := os.pidfd_open(process))
            self.check()  # So the number is not some later process's.
            if (copy := _libc.syscall(_PIDFD_GETFD, handle, self._socket & 0x7FFFFFFF, 0)) < 0:
                raise OSError(ctypes.get_errno(), "pidfd_getfd")
            try:
                return socket.socket(fileno=copy)
            except OSError:
                os.close(copy)
                raise

    def check(self) -> None:
        """Raises `OSError` if the caller waits no more."""
        fcntl.ioctl(self._descriptor, _IS_VALID, struct.pack("Q", self._id))

    def answer(self, error: int | None) -> None:
        """End the call with this `errno`, or 0. With None, the kernel carries it out inside the sandbox."""
        with suppress(OSError):
            fcntl.ioctl(self._descriptor, _SEND, struct.pack("QqiI", self._id, 0, -(error or 0), error is None))
