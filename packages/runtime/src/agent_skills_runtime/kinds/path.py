"""`path =`: a Python file or folder. Its manifest is made under its own isolation, and cached by its source's hash."""

import os
from contextlib import suppress
from pathlib import Path

from agent_skills_core.loading import Sources, source_files
from agent_skills_core.manifest import Manifest, ManifestError

from agent_skills_runtime.kinds.lookup import Found, Lookup, host_python, last_change
from agent_skills_runtime.package import UNVERSIONED
from agent_skills_runtime.sandbox.private import not_its_own


def find(lookup: Lookup) -> Found:
    """Read the source, and describe it unless that was done before."""
    path = lookup.section.path
    assert path is not None
    if not path.exists():
        raise ManifestError(f"{path} does not exist")
    if lookup.isolation == "sandbox":  # The host reads the sources, and hands them to the worker.
        for file in not_its_own(source_files(path), path, lookup.section.read, lookup.private):
            raise ManifestError(f"{file} is the host's, or a link out of the package. Copy it in, or grant it in read.")
    sources = Sources.read(path)
    fingerprint = sources.hash()
    cached = lookup.config.state / "manifests" / f"{lookup.name}.{fingerprint}.json"
    try:
        manifest = Manifest.read(cached)
    except ManifestError:
        manifest = _describe(lookup, path, sources)
        _remember(manifest, cached, lookup.name)
    executor = lookup.python(manifest, sources.modules, {"sources": sources.to_json()})
    updated = last_change(source_files(path))
    return Found(manifest, lookup.section.version or UNVERSIONED, None, fingerprint, executor, updated=updated)


def _describe(lookup: Lookup, path: Path, sources: Sources) -> Manifest:
    try:
        if lookup.isolation == "none":
            manifest = Manifest.of_modules(*sources.modules())
        else:
            from agent_skills_runtime.executors.worker import describe

            manifest = describe(lookup.launch(*host_python(), lookup.imports()), {"sources": sources.to_json()})
    except (Exception, SystemExit) as error:
        raise ManifestError(f"importing {path} failed: {type(error).__name__}: {error}") from error
    if not manifest.skills:
        raise ManifestError(f"{path} has no skills. Decorate a function with @skill(effect=...).")
    return manifest


def _remember(manifest: Manifest, cached: Path, name: str) -> None:
    with suppress(OSError):  # Without the cache, a read-only host only starts more slowly.
        cached.parents[1].mkdir(mode=0o700, parents=True, exist_ok=True)
        cached.parent.mkdir(exist_ok=True)
        for old in cached.parent.glob(f"{name}.*.json"):
            old.unlink(missing_ok=True)
        draft = cached.with_suffix(f".{os.getpid()}")
        draft.write_text(manifest.model_dump_json(exclude_defaults=True), "utf-8")
        draft.replace(cached)
