"""`wrap`: starts a process under a tool that may pass on nothing but stdin, stdout and stderr."""

import json
import shutil
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

from agent_skills_core.frames import DESCRIPTOR_VARIABLE

from agent_skills_runtime.config import PackageConfig


def wrapped(limits: PackageConfig, argv: Sequence[str], env: Mapping[str, str], folder: Path) -> list[str]:
    """The command that runs `argv` under the tool. Variables travel in a file, since they may hold secrets."""
    script = shutil.copy(Path(__file__).with_name("wrapped.py"), folder / ".wrapped.py")
    plan = {"argv": argv, "env": env, "memory": limits.memory, "descriptor": DESCRIPTOR_VARIABLE}
    (folder / ".plan").write_text(json.dumps(plan))
    tool = [word.replace("{folder}", str(folder)) for word in limits.wrap]
    return [*tool, sys.executable, "-I", "-S", str(script)]
