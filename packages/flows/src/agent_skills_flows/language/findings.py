"""What is wrong with a flow, and where."""

from collections.abc import Iterable
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any, Literal

from agent_skills_flows.language.references import Place

Severity = Literal["error", "warning"]
MAX_FINDINGS = 100


@dataclass(frozen=True, order=True)
class Finding:
    """An error stops a flow from loading. A warning is something that fails only for some values."""

    file: str
    line: int
    message: str
    suggestion: str
    severity: Severity = "error"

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


class Findings:
    """Gathers the findings of one file, and gives up with `FlowError` at `MAX_FINDINGS` errors."""

    def __init__(self, file: str, lines: dict[Place, int]) -> None:
        self._file = file
        self._lines = lines
        self._errors = 0
        self.found: list[Finding] = []

    def add(self, place: Place, message: str, suggestion: str, severity: Severity = "error") -> None:
        """Note one at a key or item, or at the nearest around it that the file spells out."""
        while place and place not in self._lines:
            place = place[:-1]
        self.found.append(Finding(self._file, self._lines.get(place, 1), message, suggestion, severity))
        self._errors += severity == "error"
        if self._errors >= MAX_FINDINGS:
            raise FlowError(self.found)


def nearest(name: str, known: Iterable[str]) -> str:
    """A suggestion: the known name that is most like `name`, or else some of them."""
    names = list(known)
    if close := get_close_matches(name[:100].lower(), names, n=1):
        return f'Did you mean "{close[0]}"?'
    return f"Choose from: {', '.join(names[:12])}{', ...' * (len(names) > 12)}." if names else "There are none."
