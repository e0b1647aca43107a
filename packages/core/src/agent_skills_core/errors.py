"""The one error type that crosses every interface."""

from collections.abc import Mapping
from enum import StrEnum
from typing import Any, Self


class ErrorKind(StrEnum):
    """Why a call failed. Callers branch on the kind, never on the message."""

    INVALID_INPUT = "invalid_input"
    NOT_FOUND = "not_found"
    FORBIDDEN = "forbidden"
    APPROVAL_REQUIRED = "approval_required"
    CONFLICT = "conflict"
    REJECTED = "rejected"
    UPSTREAM_AUTH = "upstream_auth"
    RATE_LIMITED = "rate_limited"
    UNAVAILABLE = "unavailable"
    TIMEOUT = "timeout"
    CIRCUIT_OPEN = "circuit_open"
    CRASHED = "crashed"
    MISCONFIGURED = "misconfigured"
    INVALID_OUTPUT = "invalid_output"
    INTERNAL = "internal"


class SkillError(Exception):
    """A failed call. `applied` is False when the effect surely did not happen, and None when nobody knows.

    A `blameless` failure says nothing of the skill's health, as when the caller chose a host that is down, so the
    breaker does not count it.
    """

    call_id: str | None = None
    """Set once the error has left the call that raised it."""

    def __init__(
        self,
        kind: ErrorKind | str,
        message: str,
        retry_after: float | None = None,
        applied: bool | None = None,
        *,
        blameless: bool = False,
    ) -> None:
        super().__init__(kind, message, retry_after, applied)
        self.kind = ErrorKind(kind)
        self.message = message
        self.retry_after = retry_after
        self.applied = applied
        self.blameless = blameless

    def __str__(self) -> str:
        return self.message

    def to_json(self) -> dict[str, Any]:
        """The error as it travels on every wire."""
        wire: dict[str, Any] = {"kind": self.kind.value, "message": self.message, "applied": self.applied}
        if self.retry_after is not None:
            wire["retry_after"] = self.retry_after
        return wire

    @classmethod
    def from_json(cls, wire: Mapping[str, Any]) -> Self:
        """The inverse of `to_json`."""
        return cls(wire["kind"], wire["message"], wire.get("retry_after"), wire.get("applied"))
