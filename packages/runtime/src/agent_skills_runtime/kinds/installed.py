"""A package in the host's own environment."""

import hashlib
import importlib
from functools import partial
from pathlib import Path

from agent_skills_core import ErrorKind, SkillError
from agent_skills_core.manifest import Manifest, ManifestError, manifest_path

from agent_skills_runtime.installed import Installed
from agent_skills_runtime.kinds.lookup import Found, Lookup


def find(lookup: Lookup, point: Installed) -> Found:
    """Read the manifest beside the entry point's module."""
    file = manifest_path(point.module)
    manifest, stamp = Manifest.read(file), _stamp(file)
    guard = partial(_refuse_a_changed_contract, lookup.name, file, stamp, manifest)
    executor = lookup.python(manifest, lambda: [importlib.import_module(point.module)], {"module": point.module}, guard)
    return Found(manifest, point.version, point.distribution, stamp, executor, updated=file.stat().st_mtime)


def _stamp(file: Path) -> str:
    return hashlib.sha256(file.read_bytes()).hexdigest()


def _refuse_a_changed_contract(package: str, file: Path, stamp: str, manifest: Manifest) -> None:
    """A new worker imports whatever pip has put there since, and callers still hold the old contract."""
    try:
        if _stamp(file) == stamp:
            return
        from agent_skills_compat import compare_manifests

        diff = compare_manifests(manifest.to_json(), Manifest.read(file).to_json())
        if diff.bump != "major" and not diff.undecidable:
            return
    except (OSError, ManifestError):
        pass
    message = f"package {package} was removed, or replaced by one with another contract. Reload, or restore it."
    raise SkillError(ErrorKind.MISCONFIGURED, message, applied=False)
