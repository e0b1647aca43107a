"""`skctl run --watch`: each run is a new process, so it sees the code and config as they are now."""

import subprocess
import sys
from argparse import Namespace
from pathlib import Path

from agent_skills_core import Effect
from agent_skills_core.spec import SkillSpec
from agent_skills_runtime import Runtime

from skctl.authoring import devkit
from skctl.console import Console
from skctl.exits import CommandError, Exit

REPEATED = "--repeated-by-watch"


def watch(runtime: Runtime, options: Namespace, argv: list[str], console: Console) -> int:
    """Run the command line now, and after each change, until interrupted."""
    paths = [Path(options.input[1:]).expanduser()] if (options.input or "").startswith("@") else []
    command = [sys.executable, "-P", "-m", "skctl", "run", REPEATED, *argv]
    with devkit():
        from agent_skills_devkit.watching import changes, sources_of

        paths += sources_of(runtime.config, runtime.describe(options.name).package)
    for _ in changes(paths):
        if subprocess.run(command, stdout=console.descriptor).returncode == Exit.CLOSED_PIPE:
            break
        console.say("Waiting for a change. Ctrl-C stops.")
    return Exit.CLOSED_PIPE


def refuse_unrepeatable(spec: SkillSpec, options: Namespace) -> None:
    """Asked before every run, since an edit may change the effect."""
    if spec.effect is not Effect.READ and not options.dry_run:
        raise CommandError(f"{spec.name} changes things, and --watch would do so at every save. Add --dry-run.")
    if options.idempotency_key:
        raise CommandError("with --idempotency-key, --watch would only replay the first outcome. Leave one out.")
