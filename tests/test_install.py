"""Each way of installing the product gives a working `skctl`, far from the checkout."""

import json
import os
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path
from zipfile import ZipFile

import pytest

ROOT = Path(__file__).resolve().parent.parent


def read_project(folder):
    return tomllib.loads((folder / "pyproject.toml").read_text("utf-8"))


WORKSPACE = read_project(ROOT)
MEMBERS = {
    path.parent.relative_to(ROOT).as_posix(): read_project(path.parent)
    for pattern in WORKSPACE["tool"]["uv"]["workspace"]["members"]
    for path in ROOT.glob(f"{pattern}/pyproject.toml")
}
MANIFESTS = {
    folder: f"{module}/skill.json"
    for folder, member in MEMBERS.items()
    for module in member["project"].get("entry-points", {}).get("agent_skills", {}).values()
}


def run(*command, cwd, programs=None):
    """Run a program with no trace of this checkout's environment."""
    inherited = ("COVERAGE_", "GIT_", "PYTHONPATH", "UV_PROJECT", "VIRTUAL_ENV")
    env = {name: value for name, value in os.environ.items() if not name.startswith(inherited)}
    if programs:
        env["PATH"] = f"{programs}{os.pathsep}{env['PATH']}"
    done = subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def clone(tmp_path_factory):
    """A repository that holds the working tree as it would be committed."""
    for program in ("git", "uv"):
        if not shutil.which(program):
            pytest.skip(f"{program} is not installed")
    folder = tmp_path_factory.mktemp("clone")
    for name in run("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=ROOT).split("\0"):
        if (ROOT / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name)
    run("git", "init", cwd=folder)
    run("git", "add", "--all", cwd=folder)
    identity = ("-c", "user.name=Test", "-c", "user.email=test@example.com")
    run("git", *identity, "commit", "--no-gpg-sign", "--no-verify", "--message=Snapshot", cwd=folder)
    return folder


@pytest.fixture(scope="module")
def wheels(clone, tmp_path_factory):
    """Each member's wheel, by its folder."""
    dist = tmp_path_factory.mktemp("dist")
    run("uv", "build", "--all-packages", "--wheel", "--python", sys.executable, "--out-dir", dist, cwd=clone)
    built = {wheel.name.partition("-")[0].replace("_", "-"): wheel for wheel in dist.glob("*.whl")}
    assert len(built) == len(MEMBERS)
    return {folder: built[member["project"]["name"]] for folder, member in MEMBERS.items()}


@pytest.fixture(params=["path", "git", "wheels"])
def targets(request, clone):
    """What a user types after `pip install`."""
    if request.param == "wheels":
        return list(request.getfixturevalue("wheels").values())
    return [clone if request.param == "path" else f"git+{clone.as_uri()}"]


def install_with_uv(targets, venv):
    """Install into an empty environment, so that a dependency which nobody declared is missing."""
    pins = venv / "pins.txt"
    pins.write_text("\n".join(WORKSPACE["tool"]["uv"]["constraint-dependencies"]), "utf-8")
    run("uv", "pip", "install", "--python", venv, "--constraints", pins, *targets, cwd=venv)


def install_with_pip(targets, venv):
    """Have pip resolve, build and install our packages. Everyone else's come from uv's cache, to save minutes."""
    projects = [WORKSPACE, *MEMBERS.values()]
    install_with_uv([*targets, *{each for project in projects for each in project["build-system"]["requires"]}], venv)
    run("uv", "pip", "uninstall", "--python", venv, *(project["project"]["name"] for project in projects), cwd=venv)
    assert not (venv / "bin" / "skctl").exists()
    pip = (sys.executable, "-m", "pip", "--python", venv)
    options = ("--no-index", "--no-build-isolation", "--check-build-dependencies", "--no-compile", "--no-cache-dir")
    run(*pip, "install", *options, *targets, cwd=venv, programs=venv / "bin")


@pytest.mark.parametrize("install", [install_with_uv, install_with_pip], ids=["uv", "pip"])
def test_installed_skctl_lists_every_skill(install, targets, tmp_path):
    venv = tmp_path / "venv"
    run("uv", "venv", "--python", sys.executable, venv, cwd=tmp_path)

    install(targets, venv)

    listed = {skill["name"] for skill in json.loads(run(venv / "bin" / "skctl", "list", "--json", cwd=tmp_path))}
    manifests = [json.loads((ROOT / folder / "src" / path).read_bytes()) for folder, path in MANIFESTS.items()]
    assert listed >= {"send_email", "read_pdf"}
    assert listed >= {skill["name"] for manifest in manifests for skill in manifest["skills"]}


def test_wheels_carry_their_types_and_manifests(wheels):
    for folder, wheel in wheels.items():
        with ZipFile(wheel) as archive:
            files = archive.namelist()
        assert f"{MEMBERS[folder]['project']['name'].replace('-', '_')}/py.typed" in files
        assert folder not in MANIFESTS or MANIFESTS[folder] in files


def test_root_takes_every_member_from_its_own_tree():
    """A member left out here would be looked up in an index, where its name may be a stranger's."""
    references = {requirement.partition(" @ ")[2] for requirement in WORKSPACE["project"]["dependencies"]}
    assert references == {f"{{root:uri}}/{folder}" for folder in MEMBERS}


def test_root_repeats_every_command():
    """`uv tool install` and pipx expose only the commands of the project that was named."""
    scripts = {name: to for member in MEMBERS.values() for name, to in member["project"].get("scripts", {}).items()}
    assert WORKSPACE["project"]["scripts"] == scripts
