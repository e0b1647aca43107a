"""What a reload did, or why it did not."""

from dataclasses import asdict, dataclass
from typing import Any


@dataclass(frozen=True)
class PackageChange:
    """One package that came, went or was replaced."""

    package: str
    version: str
    previous: str | None = None
    notes: tuple[str, ...] = ()
    """What callers lose, or may lose."""

    def __str__(self) -> str:
        versions = self.version if self.previous in (None, self.version) else f"{self.previous} -> {self.version}"
        return "\n  ".join((f"{self.package} {versions}", *self.notes))


@dataclass(frozen=True)
class Refusal:
    """A change that was not made. `package` is None if the fault lies with the config as a whole."""

    package: str | None
    reason: str

    def __str__(self) -> str:
        return f"{self.package or 'the config'}: {self.reason}".replace("\n", "\n  ")


@dataclass(frozen=True)
class ReloadReport:
    """The result of `Runtime.reload`."""

    added: tuple[PackageChange, ...] = ()
    removed: tuple[PackageChange, ...] = ()
    upgraded: tuple[PackageChange, ...] = ()
    """New code, a new version or new settings."""
    rolled_back: tuple[PackageChange, ...] = ()
    refused: tuple[Refusal, ...] = ()
    changed: bool = False
    """Whether anything now runs differently, a skill's limits included."""

    @property
    def ok(self) -> bool:
        """Nothing was refused."""
        return not self.refused

    def to_json(self) -> dict[str, Any]:
        """The report as JSON values."""
        changes = {
            name: [asdict(change) | {"notes": list(change.notes)} for change in group]
            for name, group in self._groups().items()
        }
        return {"ok": self.ok, "changed": self.changed, **changes, "refused": [asdict(r) for r in self.refused]}

    def __str__(self) -> str:
        lines = [f"{name.replace('_', ' ')} {change}" for name, group in self._groups().items() for change in group]
        if self.changed and not lines:
            lines.append("applied the new config")
        lines += [f"refused {refusal}" for refusal in self.refused]
        return "\n".join(lines if self.changed else [*lines, "nothing changed"])

    def _groups(self) -> dict[str, tuple[PackageChange, ...]]:
        return {name: getattr(self, name) for name in ("added", "removed", "upgraded", "rolled_back")}
