"""Running uv."""

import subprocess
from collections.abc import Mapping
from pathlib import Path

from agent_skills_workspace.errors import RepoError


def uv(folder: Path, *args: str, env: Mapping[str, str] | None = None) -> None:
    """Run uv in `folder`. Its output is shown only if it fails."""
    try:
        done = subprocess.run(
            ["uv", *args], cwd=folder, env=env, stdin=subprocess.DEVNULL, capture_output=True, check=False
        )
    except FileNotFoundError:
        raise RepoError("uv is not installed. Install it and put it on PATH.") from None
    if done.returncode:
        raise RepoError(f"uv {args[0]} failed: {done.stderr.decode('utf-8', 'replace').strip()}")
