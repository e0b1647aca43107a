"""Builds a wheel that hosts can discover."""

import shutil
import subprocess
import tempfile
import zipfile
from pathlib import Path

from agent_skills_devkit.checking import check_project
from agent_skills_devkit.project import DevkitError, Project


def build(project: Project, out: Path) -> Path:
    """Check the package, then put its wheel in `out`. A wheel that lacks its manifest never gets there."""
    if not (report := check_project(project)).ok:
        raise DevkitError(f"nothing was built, since the check of {report}")
    if not (uv := shutil.which("uv")):
        raise DevkitError("building needs uv, which is not on the PATH. Install it with `pip install uv`.")
    with tempfile.TemporaryDirectory() as scratch:
        command = [uv, "build", "--wheel", "--out-dir", scratch, str(project.folder)]
        done = subprocess.run(command, capture_output=True, encoding="utf-8", errors="replace")
        if done.returncode:
            raise DevkitError(f"uv could not build {project.name}:\n{done.stderr.strip()}")
        wheel = next(Path(scratch).glob("*.whl"))
        with zipfile.ZipFile(wheel) as archive:
            for file in map(project.manifest_file, project.modules.values()):
                name = file.relative_to(project.import_roots[0]).as_posix()
                if name not in archive.namelist() or archive.read(name) != file.read_bytes():
                    advice = "Make the build backend include it, and keep it out of .gitignore."
                    raise DevkitError(f"the wheel of {project.name} lacks {name}, so no host would load it. {advice}")
        out.mkdir(parents=True, exist_ok=True)
        return Path(shutil.copy(wheel, out))
