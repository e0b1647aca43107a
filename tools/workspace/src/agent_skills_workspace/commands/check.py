"""`skill-repo check`."""

import json
from argparse import ArgumentParser, Namespace

from agent_skills_workspace.checks import structure_failures
from agent_skills_workspace.errors import RepoError
from agent_skills_workspace.releasing.gate import gate
from agent_skills_workspace.workspace import Workspace


def add_arguments(parser: ArgumentParser) -> None:
    """Declare the command's arguments."""
    parser.add_argument("--json", action="store_true", help="print the failures as JSON")


def run(workspace: Workspace, options: Namespace) -> int:
    """Report every failure at once."""
    failures = structure_failures(workspace)
    try:
        failures += gate(workspace)
    except RepoError as error:
        failures.append(str(error))
    failures = list(dict.fromkeys(failures))
    if options.json:
        print(json.dumps({"failures": failures}, indent=2))
    else:
        print("\n\n".join(failures) or f"All checks pass. Members: {len(workspace.members)}.")
    return 1 if failures else 0
