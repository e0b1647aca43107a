"""`skill-repo release`."""

import argparse

from agent_skills_workspace.releasing.release import release
from agent_skills_workspace.workspace import Workspace


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the options."""
    parser.add_argument("--no-push", action="store_true", help="commit and tag here only; the next release pushes them")


def run(workspace: Workspace, options: argparse.Namespace) -> int:
    """Release what is due."""
    tags = release(workspace, push=not options.no_push)
    print("\n".join(f"{'Tagged' if options.no_push else 'Released'} {tag}" for tag in tags) or "Nothing to release.")
    return 0
