"""Proves that a wheel works as a user gets it: alone, and at the lowest dependencies that it allows."""

import os
import subprocess
import sys
from pathlib import Path

from agent_skills_workspace.errors import RepoError
from agent_skills_workspace.workspace import Member, Workspace, name_of, uv_table

STEP_SECONDS = 600


def sourced(workspace: Workspace, members: list[Member]) -> list[str]:
    """A requirement for each path, URL and git source. On an index, those names may be a stranger's."""
    found = {}
    for folder, project in [(workspace.root, workspace.project), *((each.folder, each.project) for each in members)]:
        for name, source in uv_table(project).get("sources", {}).items():
            if name_of(name) in workspace.members or not isinstance(source, dict):
                continue
            if "path" in source:
                url = (folder / source["path"]).resolve().as_uri()
            elif "git" in source:
                ref = source.get("rev") or source.get("tag") or source.get("branch")
                url = f"git+{source['git'].removeprefix('git+')}" + (f"@{ref}" if ref else "")
            elif not (url := source.get("url", "")):
                continue
            inside = f"#subdirectory={source['subdirectory']}" if "subdirectory" in source else ""
            found[name_of(name)] = f"{name} @ {url}{inside}"
    return list(found.values())


class Smoke:
    """Builds wheels, each once, and tries them in environments under `scratch`."""

    def __init__(self, workspace: Workspace, scratch: Path) -> None:
        self._workspace, self._scratch = workspace, scratch
        self._wheels: dict[str, str] = {}

    def test(self, member: Member) -> str:
        """Say what was run, or raise `RepoError` with the output of the step that failed."""
        # Constraints tie each sibling to its wheel, so no index is asked for that name, and install none by themselves.
        needed = list(self._workspace.with_dependencies(member.name))
        wheels = [*map(self._wheel, needed), *sourced(self._workspace, needed)]
        # Only what is named here counts as direct, and so gets its lowest version.
        direct = [line for line in member.project["project"].get("dependencies", []) if self._is_foreign(line)]
        folder = self._scratch / "environments" / member.name
        self._run("making its environment", "uv", "venv", "--quiet", "--python", sys.executable, folder)
        (folder / "wanted.txt").write_text("\n".join([self._wheel(member), *direct]), "utf-8")
        (folder / "wheels.txt").write_text("\n".join(wheels), "utf-8")
        python = folder / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
        self._run(
            "installing it at its lowest direct dependencies",
            *(
                "uv",
                "pip",
                "install",
                "--quiet",
                "--python",
                str(python),
                "--resolution=lowest-direct",
                *self._indexes(),
            ),
            *(f"--requirements={folder}/wanted.txt", f"--constraints={folder}/wheels.txt"),
        )
        probe = Path(__file__).with_name("probe.py")
        return self._run("calling it", python, "-I", probe, member.name).strip().rpartition("\n")[2]

    def _is_foreign(self, requirement: str) -> bool:
        return name_of(requirement) not in self._workspace.members

    def _wheel(self, member: Member) -> str:
        if member.name not in self._wheels:
            out = self._scratch / "wheels" / member.name
            self._run(f"building {member.name}", "uv", "build", "--quiet", "--wheel", "--out-dir", out, member.folder)
            self._wheels[member.name] = f"{member.name} @ {next(out.glob('*.whl')).as_uri()}"
        return self._wheels[member.name]

    def _indexes(self) -> list[str]:
        """The workspace's indexes. uv runs outside the workspace, where its pins cannot lift the floors."""
        if (config := self._workspace.root / "uv.toml").is_file():
            return [f"--config-file={config}"]
        return [
            f"--{'default-' if index.get('default') else ''}index={index.get('name', f'index{number}')}={index['url']}"
            for number, index in enumerate(uv_table(self._workspace.project).get("index", []))
            if not index.get("explicit")
        ]

    def _run(self, step: str, *command: str | Path) -> str:
        # A skill must not find the settings of the real services.
        env = {name: value for name, value in os.environ.items() if not name.startswith("SKILL_")}
        try:
            done = subprocess.run(
                command,
                cwd=self._scratch,
                env=env,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=STEP_SECONDS,
                check=False,
            )
        except FileNotFoundError:
            raise RepoError(f"{command[0]} is not installed. Install it and put it on PATH.") from None
        except subprocess.TimeoutExpired:
            raise RepoError(f"{step} took over {STEP_SECONDS} s.") from None
        if done.returncode:
            raise RepoError(f"{step} failed:\n{done.stderr.decode('utf-8', 'replace').strip()}")
        return done.stdout.decode("utf-8", "replace")
