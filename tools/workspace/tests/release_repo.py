"""A repository with a bare remote, driven through the `skill-repo` command line."""

import io
import json
import os
import shutil
import subprocess
from contextlib import chdir, redirect_stderr, redirect_stdout

import pytest
from agent_skills_workspace.cli import main

BUILD = '[build-system]\nrequires = ["uv_build>=0.14,<0.15"]\nbuild-backend = "uv_build"\n'


class Repo:
    def __init__(self, root):
        self.root, self.remote = root, root.with_name("remote.git")

    def git(self, *args):
        return subprocess.run(["git", *args], cwd=self.root, capture_output=True, text=True, check=True).stdout.strip()

    def read(self, path):
        return (self.root / path).read_text("utf-8")

    def write(self, path, text):
        (self.root / path).parent.mkdir(parents=True, exist_ok=True)
        (self.root / path).write_bytes(text.encode())

    def replace(self, path, old, new):
        assert old in self.read(path)
        self.write(path, self.read(path).replace(old, new))

    def commit(self, message, *paths):
        for path in paths:
            self.write(path, (self.read(path) if (self.root / path).exists() else "") + "# Changed.\n")
        self.git("add", "--all")
        self.git("-c", "user.name=Test", "-c", "user.email=test@example.com", "commit", "--allow-empty", "-m", message)

    def member(self, name, version="1.0.0", needs=(), more=""):
        project = f'name = "{name}"\nversion = "{version}"\nrequires-python = ">=3.11"\n'
        project += f"dependencies = {json.dumps(needs)}\n{more}"
        self.write(f"libs/{name}/pyproject.toml", f"[project]\n{project}\n{BUILD}")
        self.write(f"libs/{name}/src/{name}/__init__.py", "")

    def run(self, *args, code=0):
        output = io.StringIO()
        with chdir(self.root), redirect_stdout(output), redirect_stderr(output):
            assert main(args) == code, output.getvalue()
        return output.getvalue()

    def plan(self):
        return {row["name"]: row["next"] for row in json.loads(self.run("plan", "--json"))}

    def publish(self, index, code=0):
        return self.run("publish", "--publish-url", index.publish_url, "--check-url", index.simple_url, code=code)

    def pushed(self):
        return set(self.git("-C", self.remote, "tag").split())

    def state(self):
        return self.git("show-ref", "--heads", "--tags"), self.git("status", "--porcelain")


def new_repo(folder, monkeypatch):
    """An empty repository that knows nothing of this machine's git settings, CI service or credentials."""
    for program in ("git", "uv"):
        if not shutil.which(program):
            pytest.skip(f"{program} is not installed")
    for name in list(os.environ):
        if name.startswith(("GIT_", "GITHUB_", "ACTIONS_", "UV_PUBLISH_", "UV_PROJECT", "SKILL_", "VIRTUAL_ENV")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    monkeypatch.setenv("UV_PUBLISH_TOKEN", "test")
    repo = Repo(folder / "work")
    repo.write(".gitignore", "__pycache__/\n")
    repo.git("init", "--initial-branch=main")
    repo.git("init", "--bare", "--initial-branch=main", repo.remote)
    repo.git("remote", "add", "origin", repo.remote)
    return repo


def small_repo(folder, monkeypatch):
    """`app` needs `base`; `zero` stands alone."""
    repo = new_repo(folder, monkeypatch)
    sources = "[tool.uv.sources]\nbase = { workspace = true }\n"
    repo.write("pyproject.toml", f'[tool.uv.workspace]\nmembers = ["libs/*"]\n{sources}')
    repo.member("base")
    repo.member("app", "2.3.0", ["base>=1.0.0,<2; python_version >= '3'"])
    repo.member("zero", "0.4.0")
    repo.commit("feat!: begin")
    return repo
