"""What discovery hands to a kind of package, and what it gets back."""

import os
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any

from agent_skills_core.hosting import HostedPackage
from agent_skills_core.manifest import Manifest, ManifestError
from agent_skills_core.network import Network
from agent_skills_core.spec import SkillSpec

from agent_skills_runtime.config import Config, PackageConfig
from agent_skills_runtime.executors.lifeline import Lifeline
from agent_skills_runtime.package import Executor, Terms, Vet
from agent_skills_runtime.settings import WorkerSettings

if TYPE_CHECKING:
    from agent_skills_runtime.executors.child import Launch
    from agent_skills_runtime.runtime import Runtime

ExecutorFactory = Callable[[WorkerSettings], Executor]
Code = Callable[[], Iterable[Path]]
WORKER_MODULE = "agent_skills_core.worker"


class Unreachable(ManifestError):
    """The server that knows a package's skills does not answer. The other packages are offered without it."""


@dataclass(frozen=True)
class Services:
    """What a runtime lends to all of its packages, across reloads."""

    isolation: str = "none"
    """For packages whose table does not say."""
    overrides: Mapping[Any, Any] = field(default_factory=dict)
    lifeline: Lifeline = field(default_factory=Lifeline)
    runtime: "Runtime | None" = None
    """For skills that call others. It cannot be used until discovery is over."""


@dataclass(frozen=True)
class Found:
    """A package that is ready to be offered. Nothing of it runs yet."""

    manifest: Manifest
    version: str
    distribution: str | None
    fingerprint: str
    """Changes whenever the code does."""
    executor: ExecutorFactory
    terms: Mapping[str, Terms] = field(default_factory=dict)
    vet: Vet | None = None
    updated: float | None = None
    warnings: tuple[str, ...] = ()
    """Faults that `doctor` reports, and that stop neither a start nor a reload."""


@dataclass(frozen=True)
class Lookup:
    """One package to find."""

    name: str
    section: PackageConfig
    config: Config
    services: Services
    skills: Mapping[str, SkillSpec] = field(default_factory=dict)
    """For a kind that composes: the other enabled skills, by `name` and `name@major`."""
    settings: Mapping[str, Any] = field(default_factory=dict, repr=False)
    """As the config and the host give them, with references not yet read."""
    private: tuple[Path, ...] = ()
    """For a sandboxed package: the host's files that it must not see."""

    @property
    def isolation(self) -> str:
        """Where the package runs. One in another environment or language is always in a process of its own."""
        elsewhere = self.section.install or self.section.command or self.section.wrap
        return self.section.isolation or ("process" if elsewhere else self.services.isolation)

    @property
    def overrides(self) -> Mapping[Any, Any]:
        """What the package is handed by type, when it runs in this process."""
        return {Network: self.section.egress(), **self.services.overrides}

    def launch(self, argv: Sequence[str], env: Mapping[str, str] | None = None, code: Code = tuple) -> "Launch":
        """How to start `argv` under this package's limits. `code` lists what a sandbox must show of the package."""
        from agent_skills_runtime.executors.child import Launch

        if os.name != "posix":
            raise ManifestError('workers need Linux or macOS. On Windows use WSL, or isolation = "none".')
        sandbox = None
        if self.isolation == "sandbox":
            from agent_skills_runtime.sandbox.bubblewrap import Sandbox

            unsteady = [path for section in self.config.package.values() for path in section.write]
            sandbox = Sandbox(self.name, self.section, code, self.private, unsteady)
        return Launch(self.name, tuple(argv), env or {}, self.section, self.services.lifeline, sandbox)

    def imports(self, module: str | None = None) -> Code:
        """The code of `module`, or of the package's `path`, with what it imports from the host's environment."""
        from agent_skills_runtime.sandbox.imports import imported

        return partial(imported, module, self.section.path)

    def worker(
        self,
        manifest: Manifest,
        argv: Sequence[str],
        load: Mapping[str, Any] | None = None,
        env: Mapping[str, str] | None = None,
        before_start: Callable[[], None] | None = None,
        code: Code = tuple,
    ) -> ExecutorFactory:
        """Run the package in workers. `load` tells a Python worker what to import."""
        from agent_skills_runtime.executors.pool import WorkerPool

        launch = self.launch(argv, env, code)
        return lambda settings: WorkerPool(launch, manifest, load, settings, before_start)

    def python(
        self,
        manifest: Manifest,
        importer: Callable[[], Sequence[ModuleType]],
        load: Mapping[str, Any],
        before_start: Callable[[], None] | None = None,
    ) -> ExecutorFactory:
        """Run a package of the host's own environment, under its isolation."""
        if self.isolation == "none":
            overrides = self.overrides
            return lambda settings: HostedPackage(self.name, manifest.skills, importer, settings, overrides)
        argv, env = host_python()
        return self.worker(manifest, argv, load, env, before_start, self.imports(load.get("module")))


def last_change(files: Iterable[Path]) -> float | None:
    """When the newest of these files was written."""
    return max((file.stat().st_mtime for file in files), default=None)


def host_python() -> tuple[list[str], dict[str, str]]:
    """The command and variables of a worker that can import what the host can."""
    return [sys.executable, "-P", "-m", WORKER_MODULE], {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))}
