"""Exit codes, and the error that ends a command with one."""

from enum import IntEnum


class Exit(IntEnum):
    """The last two are what a shell reports for SIGINT and SIGPIPE."""

    SUCCESS = 0
    BAD_INPUT = 1
    UNAVAILABLE = 2
    RATE_LIMITED = 3
    AUTH = 4
    OTHER = 5
    INTERRUPTED = 130
    CLOSED_PIPE = 141


_BY_KIND = {
    "invalid_input": Exit.BAD_INPUT,
    "not_found": Exit.BAD_INPUT,
    "unavailable": Exit.UNAVAILABLE,
    "timeout": Exit.UNAVAILABLE,
    "circuit_open": Exit.UNAVAILABLE,
    "rate_limited": Exit.RATE_LIMITED,
    "forbidden": Exit.AUTH,
    "approval_required": Exit.AUTH,
    "upstream_auth": Exit.AUTH,
}


def exit_for(kind: str) -> Exit:
    """The exit code for a kind of `SkillError`."""
    return _BY_KIND.get(kind, Exit.OTHER)


class CommandError(Exception):
    """Ends a command with a message. `kind` is an `ErrorKind`'s value, since `--help` must not wait for pydantic."""

    def __init__(self, message: str, kind: str = "invalid_input", code: Exit | None = None) -> None:
        super().__init__(message)
        self.kind = kind
        self.code = exit_for(kind) if code is None else code
