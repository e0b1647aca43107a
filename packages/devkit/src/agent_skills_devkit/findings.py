"""What a check reports."""

from dataclasses import asdict, dataclass, field
from typing import Any, Literal

Level = Literal["basic", "advanced", "certified"]


@dataclass(frozen=True)
class Finding:
    """An error fails the check. Advice stands between a package and the next level. A note only informs."""

    rule: str
    where: str
    message: str
    severity: Literal["error", "advice", "note"] = "error"

    def __str__(self) -> str:
        return f"{self.severity} [{self.rule}] {self.where}: {self.message}"


@dataclass
class Report:
    """The check of one package."""

    name: str
    path: str
    findings: list[Finding] = field(default_factory=list)
    fixed: list[str] = field(default_factory=list)
    signed_by: list[str] = field(default_factory=list)

    @property
    def ok(self) -> bool:
        """No finding is an error."""
        return all(finding.severity != "error" for finding in self.findings)

    @property
    def level(self) -> Level | None:
        """What the package has earned. One that fails has no level."""
        if not self.ok:
            return None
        if any(finding.severity == "advice" for finding in self.findings):
            return "basic"
        return "certified" if self.signed_by else "advanced"

    def to_json(self) -> dict[str, Any]:
        """The report, with its verdict."""
        return {**asdict(self), "ok": self.ok, "level": self.level}

    def __str__(self) -> str:
        head = f"{self.name}: " + (f"ok, level {self.level}" if self.ok else "FAILED")
        facts = [*(f"wrote {file}" for file in self.fixed), *(f"signed by {key}" for key in self.signed_by)]
        return "\n  ".join([head, *facts, *map(str, self.findings)])
