"""Runs first in a sandbox, as text: has the kernel report each `connect` to the host, then becomes the package.

The filter confines nothing. The network namespace does, so a call that escapes the filter reaches no one.
"""

import _socket
import ctypes
import posix
import sys
from struct import pack

# The architecture as seccomp names it, and the numbers of `seccomp` and `connect`.
MACHINES = {"x86_64": (0xC000003E, 317, 42), "aarch64": (0xC00000B7, 277, 203)}
_LOAD, _EQUALS, _RETURN, _NOTIFY, _ALLOW = 0x20, 0x15, 0x06, 0x7FC00000, 0x7FFF0000
_SET_FILTER, _NEW_LISTENER = 1, 8


def _enter(descriptor: int, argv: list[str]) -> None:
    if (kind := posix.uname().machine) not in MACHINES:
        sys.exit(f"the sandbox's network needs {' or '.join(MACHINES)}, not {kind}")
    machine, seccomp, connect = MACHINES[kind]
    steps = [(_LOAD, 0, 0, 4), (_EQUALS, 0, 3, machine), (_LOAD, 0, 0, 0), (_EQUALS, 0, 1, connect)]
    steps += [(_RETURN, 0, 0, _NOTIFY), (_RETURN, 0, 0, _ALLOW)]
    code = ctypes.create_string_buffer(b"".join(pack("HBBI", *step) for step in steps))
    libc = ctypes.CDLL(None, use_errno=True)
    notices = libc.syscall(seccomp, _SET_FILTER, _NEW_LISTENER, pack("HP", len(steps), ctypes.addressof(code)))
    if notices < 0:
        sys.exit(f"the sandbox's network cannot start: seccomp: {posix.strerror(ctypes.get_errno())}")
    door, host = _socket.socket(), _socket.socket(fileno=descriptor)
    door.bind(("127.0.0.1", 0))
    door.listen(128)
    host.sendmsg([b"."], [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, pack("ii", notices, door.fileno()))])
    host.close()
    for ignored_by_python in (13, 25):  # SIGPIPE and SIGXFSZ.
        libc.signal(ignored_by_python, None)
    libc.execvp(_bytes(argv[0]), (ctypes.c_char_p * (len(argv) + 1))(*map(_bytes, argv)))
    sys.exit(f"cannot start {argv[0]}: {posix.strerror(ctypes.get_errno())}")


def _bytes(text: str) -> bytes:
    return text.encode(sys.getfilesystemencoding(), "surrogateescape")


if __name__ == "__main__":
    _enter(int(sys.argv[1]), sys.argv[2:])
