"""Reads a wheel without installing it, and makes one from a distribution that the host has."""

import importlib.util
import platform
import zipfile
from pathlib import Path
from typing import cast

import importlib_metadata
from agent_skills_core.manifest import FILE_NAME, Manifest, ManifestError
from packaging.specifiers import SpecifierSet
from pydantic_core import from_json

from agent_skills_runtime.environments.request import by_fit
from agent_skills_runtime.installed import GROUP


def inspect_wheel(wheel: Path) -> dict[str, tuple[str, Manifest]]:
    """The module and manifest of each entry point. Refuses a wheel that this host cannot use."""
    try:
        with zipfile.ZipFile(wheel) as archive:
            return _inspect(wheel.name, zipfile.Path(archive))
    except (zipfile.BadZipFile, ValueError) as error:
        raise ManifestError(f"{wheel.name}: {error}") from None


def _inspect(name: str, root: zipfile.Path) -> dict[str, tuple[str, Manifest]]:
    folder = next((entry for entry in root.iterdir() if entry.name.endswith(".dist-info")), None)
    if folder is None or not (folder / "METADATA").exists():
        raise ManifestError("it has no metadata. Build it again.")
    distribution, python = importlib_metadata.PathDistribution(cast("Path", folder)), platform.python_version()
    needed = distribution.metadata.get("Requires-Python", "")
    if not SpecifierSet(needed).contains(python.rstrip("+"), prereleases=True):
        raise ManifestError(f"it needs Python {needed}, and this host runs {python}")
    if not by_fit([name]):
        raise ManifestError(f"it was built for another Python or platform than {python} on {platform.platform()}")
    points = distribution.entry_points.select(group=GROUP)
    if not points:
        raise ManifestError(f"it has no `{GROUP}` entry point, so it is not a package of skills")
    return {point.name: (point.module, _manifest(root, point.module)) for point in points}


def _manifest(root: zipfile.Path, module: str) -> Manifest:
    folder = root.joinpath(*module.split("."))
    file = (folder if folder.is_dir() else root.joinpath("", *module.split(".")[:-1])) / FILE_NAME
    if not file.exists():
        raise ManifestError(f"{module} has no {FILE_NAME}. Its author writes it with `skctl check --fix`.")
    try:
        return Manifest.parse(from_json(file.read_text(encoding="utf-8-sig")))
    except ValueError as error:
        raise ManifestError(f"{FILE_NAME}: {error}") from None


def pack_installed(name: str, folder: Path) -> Path | None:
    """A wheel of the host's copy of one of our pure-Python distributions, editable or not, if it has one."""
    module = name.replace("-", "_")
    distribution, spec = next(iter(importlib_metadata.distributions(name=name)), None), importlib.util.find_spec(module)
    if distribution is None or spec is None or spec.origin is None:
        return None
    source, stem = Path(spec.origin).parent, f"{module}-{distribution.version}"
    wheel = folder / f"{stem}-py3-none-any.whl"
    with zipfile.ZipFile(wheel, "w", strict_timestamps=False) as archive:
        for file in sorted(source.rglob("*")):
            if file.is_file() and "__pycache__" not in file.parts:
                archive.write(file, file.relative_to(source.parent))
        archive.writestr(f"{stem}.dist-info/METADATA", distribution.read_text("METADATA") or "")
        archive.writestr(f"{stem}.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        record = f"{stem}.dist-info/RECORD"
        archive.writestr(record, "".join(f'"{entry}",,\n' for entry in [*archive.namelist(), record]))
    return wheel
