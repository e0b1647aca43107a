"""What is wrong with a flow, and where."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Literal


@dataclass(frozen=True, order=True)
class Finding:
    """An error stops a flow from loading. A warning is something that fails only for some values."""

    file: str
    line: int
    message: str
    suggestion: str
    severity: Literal["error", "warning"] = "error"

    def __str__(self) -> str:
        return f"{self.file}:{self.line}: {self.severity}: {self.message} {self.suggestion}"

    def to_json(self) -> dict[str, Any]:
        """The finding as JSON values."""
        return dict(vars(self))


class FlowError(ValueError):
    """A flow cannot be used."""

    def __init__(self, findings: Iterable[Finding]) -> None:
        self.findings = sorted(set(findings))
        super().__init__("\n".join(map(str, self.findings)))
