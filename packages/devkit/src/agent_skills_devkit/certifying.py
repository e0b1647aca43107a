"""Whether a package's present code has been built and signed."""

import zipfile
from contextlib import suppress
from pathlib import Path

from agent_skills_runtime.trust.artifact import read_wheel
from agent_skills_runtime.trust.envelope import claimed_keys
from agent_skills_runtime.trust.policy import verify
from agent_skills_runtime.trust.section import TrustConfig
from packaging.utils import canonicalize_name

from agent_skills_devkit.project import Project, workspace_of


def signing_keys(project: Project) -> list[str]:
    """The keys that a wheel of this code verifies under, in the `dist` of the package or its workspace."""
    pattern = f"dist/{canonicalize_name(project.name).replace('-', '_')}-*.whl"
    for folder in (project.folder, workspace_of(project.folder)):
        for wheel in sorted(folder.glob(pattern)) if folder else ():
            with suppress(ValueError, KeyError):  # Unsigned, altered, or lacking a file.
                artifact = read_wheel(wheel)
                keys = claimed_keys(artifact.envelope or "")
                for key in keys:
                    verify(TrustConfig(keys=(key,)), artifact)
                if keys and _holds_the_code(wheel, project):
                    return keys
    return []


def _holds_the_code(wheel: Path, project: Project) -> bool:
    root = project.import_roots[0]
    files = [file for module in project.modules.values() for file in (root / module.partition(".")[0]).rglob("*.py")]
    files += map(project.manifest_file, project.modules.values())
    with zipfile.ZipFile(wheel) as archive:
        return all(archive.read(file.relative_to(root).as_posix()) == file.read_bytes() for file in files)
