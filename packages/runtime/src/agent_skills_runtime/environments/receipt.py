"""A finished environment, and the record of what it was built from."""

import json
import os
import sys
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Self

from agent_skills_core.manifest import Manifest, ManifestError

from agent_skills_runtime.environments.request import file_hash
from agent_skills_runtime.trust.artifact import Artifact
from agent_skills_runtime.trust.policy import verify
from agent_skills_runtime.trust.section import TrustConfig

RECEIPT = "environment.json"


def this_python() -> str:
    """An environment works only with the interpreter that made it."""
    return f"{sys.implementation.cache_tag} {os.path.realpath(sys.base_prefix)}"


def stamp(path: Path) -> str:
    """While this stays the same, a file need not be hashed again."""
    status = path.stat()
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"


@dataclass(frozen=True)
class Environment:
    """It never changes once it is in the store."""

    folder: Path
    distribution: str
    version: str
    extras: list[str]
    sha256: str
    origin: str
    interpreter: str
    built: float
    modules: dict[str, str]
    """By entry point name."""
    dependencies: dict[str, list[str]]
    """The stamp and hash of each local wheel that it took, by path."""
    artifact: dict[str, Any] | None = None
    """What the wheel held, so that its signature can be judged again when the wheel is gone."""

    @classmethod
    def read(cls, folder: Path) -> Self | None:
        """The environment in `folder`, unless it is damaged."""
        try:
            return cls(folder, **json.loads((folder / RECEIPT).read_bytes()))
        except (OSError, ValueError, TypeError):
            return None

    def write(self, draft: Path, manifests: dict[str, Manifest]) -> None:
        """Put the record and the manifests, by module, in the folder that will become this environment."""
        for module, manifest in manifests.items():
            (draft / f"{module}.skill.json").write_text(manifest.text(), "utf-8")
        record = {key: value for key, value in asdict(self).items() if key != "folder"}
        (draft / RECEIPT).write_text(json.dumps(record, indent=2), "utf-8")

    @property
    def python(self) -> Path:
        """Its interpreter."""
        return self.folder / ("Scripts/python.exe" if os.name == "nt" else "bin/python")

    def usable(self) -> bool:
        """Whether it runs here."""
        return self.interpreter == this_python() and self.python.exists()

    def vet(self, trust: TrustConfig | None) -> None:
        """Raise `Untrusted` unless its wheel passes under `trust`."""
        unsigned = Artifact("wheel", self.distribution, self.version, "", [], None)
        verify(trust, Artifact(**self.artifact) if self.artifact else unsigned)

    def fresh(self) -> bool:
        """Whether no local wheel of a dependency has been rebuilt since."""
        wheels = ((Path(path), seen, sha) for path, (seen, sha) in self.dependencies.items())
        return all(not path.exists() or stamp(path) == seen or file_hash(path) == sha for path, seen, sha in wheels)

    def entry_point(self, name: str | None) -> str:
        """The entry point that a package called `name` means: the only one, or the one that `name` starts with."""
        for point in sorted(self.modules, key=len, reverse=True):
            if len(self.modules) == 1 or f"{name}_".startswith(f"{point}_"):
                return point
        raise ManifestError(
            f"{self.distribution} holds several packages. Use one of their names: {', '.join(sorted(self.modules))}."
        )

    def manifest(self, module: str) -> Manifest:
        """The manifest of one of `modules`."""
        return Manifest.read(self.folder / f"{module}.skill.json")
