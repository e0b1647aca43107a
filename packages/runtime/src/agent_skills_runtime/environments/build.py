"""The second step: make an environment from a wheel that was fetched and checked."""

import html
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from pathlib import Path

import importlib_metadata
from packaging.utils import canonicalize_name, parse_wheel_filename
from packaging.version import Version

from agent_skills_runtime.environments.pins import Pins
from agent_skills_runtime.environments.request import Request, file_hash, wheels_in
from agent_skills_runtime.environments.uv import run_uv
from agent_skills_runtime.environments.wheel import pack_installed

CORE = "agent-skills-core"
LENT = (CORE, "agent-skills-net")
"""What a package of skills may need of ours, and the host lends when no source has it."""
WITHHELD = (
    "skctl",
    *(f"agent-skills-{part}" for part in ("bridges", "compat", "devkit", "flows", "runtime", "server", "workspace")),
)


def build_environment(
    request: Request, wheel: Path, target: Path, scratch: Path, pins: Pins | None
) -> tuple[list[Path], Pins]:
    """Install `wheel` in a new environment at `target`, with `pins` or new ones.

    Returns the folders' wheels it took, and the pins.

    uv takes each name from the first index that lists it. So the folders become an index, and a last one of ours
    lists our own names, even with no file: neither kind of name ever reaches the user's default index.
    """
    local: dict[str, list[Path]] = defaultdict(list)
    for name, path in wheels_in(dict.fromkeys(request.folders)):
        if all(path.name != other.name for other in local[name]):
            local[name].append(path)
    ours: dict[str, list[Path]] = {name: [] for name in WITHHELD}
    ours |= {name: [copy] if (copy := pack_installed(name, scratch)) else [] for name in LENT}
    indexes = [_index(scratch / "folders", local), *filter(None, [request.index]), _index(scratch / "ours", ours)]
    major = Version(importlib_metadata.version(CORE)).major
    wanted = [f"{request.distribution}[{','.join(request.extras)}] @ {wheel.as_uri()}", f"{CORE}=={major}.*"]
    run_uv(["venv", "--no-project", "--relocatable", target], scratch, "making an environment failed")
    failure = f"the dependencies of {wheel.name} cannot be installed as wheels"
    if pins:
        failure += ", with the hashes pinned at install. To accept other ones, run `skctl install`"

    def pip(command: str, *arguments: str | Path) -> str:
        options = ["--python", str(target), "--no-build", "--index-strategy=first-index"]
        return run_uv(["pip", command, *options, *arguments], scratch, failure, indexes=indexes)

    if pins is None:
        (scratch / "needs.in").write_text("\n".join(wanted), "utf-8")
        bare = ["--no-header", "--no-annotate", "--no-emit-package", request.distribution]
        pins = _pins(pip("compile", "needs.in", "--generate-hashes", *bare), ours)
    # All in one run: a second would start the environment's Python, and with it any .pth file of the first.
    files = [wheel, *(copy for name in pins.lent for copy in ours[name])]
    own = [f"{parse_wheel_filename(file.name)[0]} @ {file.as_uri()} --hash=sha256:{file_hash(file)}" for file in files]
    (scratch / "pins.txt").write_text("\n".join([*pins.requirements, *own]), "utf-8")
    pip("install", "--no-deps", "--require-hashes", "-r", "pins.txt")
    installed = importlib_metadata.distributions(path=[str(path) for path in _site_packages(target)])
    versions = {str(canonicalize_name(found.name)): Version(found.version) for found in installed}
    del versions[request.distribution]
    taken = [
        path
        for name, paths in local.items()
        for path in paths
        if parse_wheel_filename(path.name)[1] == versions.get(name)
    ]
    return taken, pins


def _pins(compiled: str, ours: Mapping[str, list[Path]]) -> Pins:
    lines = [" ".join(line.split()) for line in compiled.replace("\\\n", " ").splitlines() if re.match(r"\w", line)]
    hashes = {file_hash(copy): name for name, copies in ours.items() for copy in copies}
    lent = {line: name for line in lines for sha256, name in hashes.items() if sha256 in line}
    return Pins([line for line in lines if line not in lent], list(lent.values()))


def _site_packages(environment: Path) -> Iterable[Path]:
    return [*environment.glob("lib/*/site-packages"), environment / "Lib" / "site-packages"]


def _index(folder: Path, wheels: Mapping[str, list[Path]]) -> str:
    folder.mkdir()
    for name, paths in wheels.items():
        links = "".join(f'<a href="{html.escape(path.as_uri())}">{html.escape(path.name)}</a>' for path in paths)
        (folder / name).mkdir()
        (folder / name / "index.html").write_text(f"<!DOCTYPE html>{links}", "utf-8")
    return folder.as_uri()
