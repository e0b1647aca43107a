"""Why a request did not get in."""


class DeniedError(Exception):
    """`reason` is a fixed word for the audit log, and OAuth's where it has one."""

    def __init__(self, status: int, reason: str, message: str, caller: str | None = None) -> None:
        super().__init__(message)
        self.status = status
        self.reason = reason
        self.caller = caller
