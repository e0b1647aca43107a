"""Running git."""

import subprocess
from pathlib import Path

from agent_skills_workspace.errors import RepoError


def git(root: Path, *args: str) -> str:
    """Run git in `root` and give its output without the last newline. Paths in it are not escaped."""
    command = ["git", "-C", str(root), "-c", "core.quotePath=false", *args]
    try:
        done = subprocess.run(command, capture_output=True, stdin=subprocess.DEVNULL, check=False)
    except FileNotFoundError:
        raise RepoError("git is not installed. Install it and put it on PATH.") from None
    if done.returncode:
        reason = (done.stderr or done.stdout).decode("utf-8", "replace").strip()
        raise RepoError(f"git {args[0]} failed: {reason}")
    return done.stdout.decode("utf-8", "surrogateescape").removesuffix("\n")
