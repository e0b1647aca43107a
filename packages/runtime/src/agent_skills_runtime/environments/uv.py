"""Runs the uv that is installed with the runtime."""

import os
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from agent_skills_core.manifest import ManifestError
from uv import find_uv_bin

TIMEOUT = 1800
_HOST_PINS = ("UV_CONSTRAINT", "UV_OVERRIDE", "UV_EXCLUDE", "UV_REQUIRE_HASHES", "UV_COMPILE_BYTECODE", "UV_VENV_SEED")
_USER_SOURCES = ("UV_INDEX", "UV_INDEX_URL", "UV_DEFAULT_INDEX", "UV_EXTRA_INDEX_URL", "UV_FIND_LINKS")


def run_uv(
    arguments: Sequence[str | Path],
    scratch: Path,
    failure: str,
    *,
    indexes: Sequence[str] = (),
    only_index: str | None = None,
) -> str:
    """What uv prints. It asks `indexes` before the user's own, or `only_index` and no other.

    It runs in `scratch`, away from the pins of the host's project. Addresses may hold passwords, so none is in argv.
    """
    dropped = _HOST_PINS + _USER_SOURCES if only_index else _HOST_PINS
    env = {key: value for key, value in os.environ.items() if key not in dropped}
    env["UV_PYTHON"] = sys.executable
    if only_index:
        env |= {"UV_DEFAULT_INDEX": only_index, "UV_NO_CONFIG": "1"}
        env.pop("UV_CONFIG_FILE", None)
    elif indexes:
        env["UV_INDEX"] = " ".join([*indexes, *env.get("UV_INDEX", "").split()])
    try:
        done = subprocess.run(
            [find_uv_bin(), "--quiet", "--color=never", "--no-python-downloads", *arguments],
            cwd=scratch,
            env=env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=TIMEOUT,
            check=False,
        )
    except subprocess.TimeoutExpired:
        raise ManifestError(f"{failure}: uv did not finish in {TIMEOUT // 60} minutes") from None
    if done.returncode:
        raise ManifestError(f"{failure}:\n{done.stderr.strip()}")
    return done.stdout
