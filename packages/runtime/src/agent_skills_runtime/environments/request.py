"""What an `install` value asks for, and where it may come from."""

import hashlib
import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self
from urllib.parse import urlsplit

from agent_skills_core.manifest import ManifestError
from packaging.requirements import InvalidRequirement, Requirement
from packaging.tags import sys_tags
from packaging.utils import InvalidWheelFilename, canonicalize_name, parse_wheel_filename

from agent_skills_runtime.config import Config
from agent_skills_runtime.trust.section import TrustConfig


@dataclass(frozen=True)
class Request:
    """One package to install. `path` is set when its wheel was named."""

    requirement: Requirement
    path: Path | None
    folders: tuple[Path, ...]
    index: str | None
    trust: TrustConfig | None = None

    @classmethod
    def parse(cls, text: str, config: Config, start: Path | None = None) -> Self:
        """Read a requirement or a wheel's path, which starts at `start` or else at the config."""
        text = text.strip()
        if text.lower().endswith(".whl") and "://" not in text:
            path = Path(os.path.normpath((start or config.folder) / os.path.expanduser(text)))  # noqa: PTH111
            try:
                name, version, _, _ = parse_wheel_filename(path.name)
            except InvalidWheelFilename:
                raise ManifestError(f"{path} is not named like a wheel: NAME-1.0.0-py3-none-any.whl") from None
            return cls(
                Requirement(f"{name}=={version}"), path, (path.parent, *config.find_links), config.index, config.trust
            )
        with suppress(InvalidRequirement):
            requirement = Requirement(text)
            if not (requirement.url or requirement.marker or text.endswith((".tar.gz", ".zip"))):
                return cls(requirement, None, tuple(config.find_links), config.index, config.trust)
        raise ManifestError(
            'install takes a name and a version, such as "agent-skill-pdf==1.4.0", or the path of a .whl file. '
            "Build source with `skctl build`, and name a folder of wheels in find_links or an address in index."
        )

    @property
    def distribution(self) -> str:
        """The name, normalized."""
        return canonicalize_name(self.requirement.name)

    @property
    def extras(self) -> list[str]:
        """The extras, normalized."""
        return sorted(map(canonicalize_name, self.requirement.extras))

    def origin(self, wheel: Path | None) -> str:
        """Names the place of a local wheel, or else the index. A new password is no new place."""
        if wheel:
            return str(wheel.parent)
        address = urlsplit(self.index or "")
        return hashlib.sha256(f"{address.netloc.rpartition('@')[2]}{address.path.rstrip('/')}".encode()).hexdigest()

    @property
    def origins(self) -> list[str]:
        """Every place that the package may come from."""
        return [str(self.path.parent)] if self.path else [*map(str, self.folders), self.origin(None)]

    def local_wheel(self) -> Path | None:
        """The named wheel, or the highest match in the folders."""
        if self.path:
            return self.path if self.path.is_file() else None
        wheels = {path.name: path for name, path in wheels_in(reversed(self.folders)) if name == self.distribution}
        versions = {name: parse_wheel_filename(name)[1] for name in by_fit(wheels)}
        best = max(self.requirement.specifier.filter(versions.values()), default=None)
        return next((wheels[name] for name, version in versions.items() if version == best), None)


def wheels_in(folders: Iterable[Path]) -> Iterator[tuple[str, Path]]:
    """Each wheel in these folders, after its distribution's name."""
    for path in (path for folder in folders for path in sorted(folder.glob("*.whl"))):
        with suppress(InvalidWheelFilename):
            yield parse_wheel_filename(path.name)[0], path


def by_fit(names: Iterable[str]) -> list[str]:
    """The wheels' names that suit this Python and platform, best first."""
    tags = {name: parse_wheel_filename(name)[3] for name in sorted(names, reverse=True)}
    return list(dict.fromkeys(name for tag in (sys_tags() if tags else ()) for name in tags if tag in tags[name]))


def file_hash(path: Path) -> str:
    """The SHA-256 of a file."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
