"""The environments under the state folder: found without uv, built once, and kept until they are pruned."""

import secrets
import shutil
import tempfile
import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path

from packaging.version import Version

from agent_skills_runtime.environments.receipt import Environment, stamp, this_python
from agent_skills_runtime.environments.request import Request, file_hash
from agent_skills_runtime.trust.artifact import Artifact, read_wheel, repack
from agent_skills_runtime.trust.policy import verify


class Store:
    """Safe to share between processes: builds hold a lock, and an environment appears by one rename."""

    def __init__(self, state: Path) -> None:
        self._folder = state / "environments"

    def find(self, request: Request) -> Environment | None:
        """The environment that was built for `request`. It serves on when its wheel or index is gone."""
        if local := request.local_wheel():
            return self._built_from(request, local)
        matches = [
            found
            for found in self._candidates(request)
            if found.origin in request.origins
            and request.requirement.specifier.contains(found.version, prereleases=True)
        ]
        # The lowest, so that building a later version never moves a range by surprise.
        return min(matches, key=lambda found: Version(found.version), default=None)

    def ensure(self, request: Request, *, refresh: bool = False) -> Environment:
        """Find or build the environment. With `refresh`, ask the source what matches today, and pin anew."""
        environment = self._ensure(request, refresh)
        environment.vet(request.trust)
        return environment

    def _ensure(self, request: Request, refresh: bool) -> Environment:
        if not refresh and (found := self.find(request)):
            return found
        from agent_skills_runtime.environments.fetch import fetch_wheel

        with self._locked(), tempfile.TemporaryDirectory(prefix="agent-skills-") as scratch:
            if not refresh and (found := self.find(request)):
                return found
            local = request.local_wheel()
            wheel = fetch_wheel(request, local, Path(scratch))
            verify(request.trust, artifact := read_wheel(wheel))
            origin = request.origin(local)
            found = self._built_from(request, wheel)
            if found and (local or found.origin == origin) and (not refresh or found.fresh()):
                return found
            return self._build(request, wheel, artifact, origin, refresh)

    def prune(self, keep: Collection[Path]) -> list[str]:
        """Delete every other environment, and return their names."""
        if not self._folder.exists():
            return []
        with self._locked():
            unused = sorted(path for path in self._folder.iterdir() if path.is_dir() and path not in keep)
            for folder in unused:
                shutil.rmtree(folder.rename(self._folder / ".draft"))
        return [folder.name for folder in unused]

    def _candidates(self, request: Request) -> list[Environment]:
        read = (Environment.read(folder) for folder in self._folder.glob(f"{request.distribution}@*"))
        usable = (found for found in read if found and found.extras == request.extras and found.usable())
        return sorted(usable, key=lambda found: found.built, reverse=True)

    def _built_from(self, request: Request, wheel: Path) -> Environment | None:
        sha256 = file_hash(wheel)
        return next((found for found in self._candidates(request) if found.sha256 == sha256), None)

    def _build(self, request: Request, wheel: Path, artifact: Artifact, origin: str, refresh: bool) -> Environment:
        from agent_skills_runtime.environments.build import build_environment
        from agent_skills_runtime.environments.pins import Pins
        from agent_skills_runtime.environments.wheel import inspect_wheel

        sha256 = file_hash(wheel)
        if artifact.envelope:  # Readers of a crafted archive may disagree, so uv gets one of our own making.
            repack(wheel, artifact.envelope)
        points, version = inspect_wheel(wheel), artifact.version
        pinned = self._folder / ".".join([sha256, *request.extras, "pins.json"])
        draft = self._folder / ".draft"
        try:
            taken, pins = build_environment(request, wheel, draft, wheel.parent, None if refresh else Pins.read(pinned))
            environment = Environment(
                folder=self._folder / f"{request.distribution}@{version}-{secrets.token_hex(6)}",
                distribution=request.distribution,
                version=version,
                extras=request.extras,
                sha256=sha256,
                origin=origin,
                interpreter=this_python(),
                built=time.time(),
                modules={name: module for name, (module, _) in points.items()},
                dependencies={str(path): [stamp(path), file_hash(path)] for path in taken},
                artifact=asdict(artifact),
            )
            environment.write(draft, dict(points.values()))
            pins.write(pinned)
            draft.rename(environment.folder)
        finally:
            shutil.rmtree(draft, ignore_errors=True)
        return environment

    @contextmanager
    def _locked(self) -> Iterator[None]:
        from filelock import FileLock

        self._folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._folder.mkdir(exist_ok=True)
        with FileLock(self._folder / ".lock"):
            shutil.rmtree(self._folder / ".draft", ignore_errors=True)  # What a killed build left.
            yield
