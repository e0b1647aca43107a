"""`skill-repo smoke`."""

import tempfile
from argparse import ArgumentParser, Namespace
from pathlib import Path

from agent_skills_workspace.affected import affected
from agent_skills_workspace.errors import RepoError
from agent_skills_workspace.smoke import Smoke
from agent_skills_workspace.workspace import Workspace


def add_arguments(parser: ArgumentParser) -> None:
    """Declare the command's arguments."""
    parser.add_argument("names", nargs="*", metavar="NAME", help="members to try (default: all)")
    parser.add_argument("--base", metavar="REF", help="try the members affected since this branch or commit")


def run(workspace: Workspace, options: Namespace) -> int:
    """Try each wheel, and go on after a failure."""
    names = options.names or workspace.members
    if options.base is not None:
        if options.names:
            raise RepoError("Give either names or --base, not both.")
        names = affected(workspace, options.base).reasons
    members = [member for member in workspace.named(names) if member.is_package]
    failed = []
    with tempfile.TemporaryDirectory() as scratch:
        smoke = Smoke(workspace, Path(scratch))
        for member in members:
            try:
                print(f"ok      {member.name} ({smoke.test(member)})", flush=True)
            except RepoError as error:
                failed.append(member.name)
                print(f"FAILED  {member.name}: {error}", flush=True)
    if failed:
        raise RepoError(f"Not working alone: {', '.join(failed)}. Look for a missing dependency or too low a floor.")
    if not members:
        print("No package to try.")
    return 0
