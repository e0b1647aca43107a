"""`command = "folder"`: a program in any language, and a hand-written manifest."""

import os
import re
import shutil
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from agent_skills_core import ErrorKind, SkillError
from agent_skills_core.manifest import FILE_NAME, Manifest, ManifestError

from agent_skills_runtime.executors.checked import Checked
from agent_skills_runtime.executors.checked_settings import CheckedSettings
from agent_skills_runtime.executors.child import Launch
from agent_skills_runtime.kinds.command_manifest import read
from agent_skills_runtime.kinds.lookup import Found, Lookup, last_change
from agent_skills_runtime.kinds.snapshot import files_in, hold, snapshot
from agent_skills_runtime.package import Executor
from agent_skills_runtime.sandbox.private import not_its_own
from agent_skills_runtime.settings import WorkerSettings
from agent_skills_runtime.trust.policy import verify
from agent_skills_runtime.trust.section import TrustConfig


def find(lookup: Lookup) -> Found:
    """The package in the folder. It runs from a copy, so that an edit reaches it only through a reload."""
    folder = lookup.section.command
    assert folder is not None
    if not folder.is_dir():
        raise ManifestError(f"{folder} is not a folder. Name the one that holds the program and its {FILE_NAME}.")
    try:
        read(folder / FILE_NAME)  # Its faults are told of the user's file, before anything is copied.
        copy = snapshot(folder, lookup.config.state)
        manifest, program = read(copy / FILE_NAME)
        updated = last_change(files_in(folder, lookup.config.state))
    except OSError as error:
        raise ManifestError(f"{folder} cannot be copied into the state folder: {error}") from None

    def vet(trust: TrustConfig) -> None:
        from agent_skills_runtime.trust.artifact import read_folder

        verify(trust, read_folder(copy, lookup.name, program.version, lookup.config.state))

    if lookup.config.trust:
        vet(lookup.config.trust)
    argv, env = _argv(program.command, folder, copy), {"SKILL_FOLDER": str(copy)}
    if lookup.isolation == "sandbox":  # The copy follows links, and the folder may hold the host's own files.
        originals = (folder / file.relative_to(copy) for file in copy.rglob("*") if file.is_file())
        hosts = not_its_own(originals, folder, lookup.section.read, lookup.private)
        lookup = replace(lookup, private=(*lookup.private, *(copy / file.relative_to(folder) for file in hosts)))
    code = [copy].copy
    launch = lookup.launch(argv, env, code)
    probe = lookup.launch(_argv(program.health_check, folder, copy), env, code) if program.health_check else None

    def executor(source: WorkerSettings) -> Executor:
        from agent_skills_runtime.executors.one_shot import OneShot

        settings = CheckedSettings(lookup.name, manifest, source)
        if program.protocol == "one-shot":
            inner: Executor = OneShot(launch, settings)
        else:
            inner = lookup.worker(manifest, argv, env=env, code=code)(settings)
        return _Command(inner, manifest, settings, argv[0], copy, probe)

    return Found(manifest, program.version, None, copy.name, executor, vet=vet, updated=updated)


def _argv(command: Sequence[str], folder: Path, copy: Path) -> list[str]:
    """A word that names one of the folder's files becomes its path, since the working folder stays the host's."""
    if any("\0" in word for word in command):
        raise ManifestError("command: a word cannot hold a NUL character")
    argv = [str(copy / word) if os.path.isfile(copy / word) else word for word in command]  # noqa: PTH113 - never raises
    for word in command:
        if word.startswith("../") and (folder / word).exists():
            raise ManifestError(f"command: {word} is outside {folder}. Move it in, or link to it from there.")
    if argv[0] == command[0] and "/" in argv[0] and not Path(argv[0]).is_absolute():
        raise ManifestError(f"command: {folder} has no file {argv[0]}")
    if argv[0] != command[0] and not os.access(argv[0], os.X_OK):
        raise ManifestError(f"command: {command[0]} is not executable. Run chmod +x, or put its interpreter first.")
    if argv[0] != command[0]:
        with Path(argv[0]).open("rb") as program:
            if re.match(rb"\xef\xbb\xbf#!|#!(?!.* -).*\r", program.readline(4096)):  # An option may absorb a CR.
                raise ManifestError(
                    f"command: {command[0]} was saved with CRLF line ends or a BOM, which break its #! line. "
                    "Save it with LF and no BOM, or put its interpreter first."
                )
    return argv


class _Command(Checked):
    """Holds the copy for as long as it may be run."""

    def __init__(
        self,
        inner: Executor,
        manifest: Manifest,
        settings: CheckedSettings,
        program: str,
        copy: Path,
        probe: Launch | None,
    ) -> None:
        super().__init__(inner, manifest, settings)
        self._program = program
        self._probe = probe
        self._release: Callable[[], object] = hold(copy, self)

    async def check(self) -> None:
        if shutil.which(self._program) is None:
            message = f"the program {self._program} is not installed, or not on PATH"
            raise SkillError(ErrorKind.MISCONFIGURED, message, applied=False)
        await super().check()
        if self._probe:
            with closing(await self._probe.start()) as child:
                await child.exited.wait()
            if child.returncode:
                message = f"the health check {child.ending}: {child.output.last_line}"
                raise SkillError(ErrorKind.UNAVAILABLE, message, applied=False)

    async def aclose(self) -> None:
        try:
            await super().aclose()
        finally:
            self._release()
