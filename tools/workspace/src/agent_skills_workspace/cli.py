"""The `skill-repo` command line."""

import argparse
import importlib
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NoReturn

from agent_skills_workspace.errors import RepoError
from agent_skills_workspace.workspace import Workspace

COMMANDS = {
    "graph": "Show which member depends on which.",
    "affected": "List the members that a change can break.",
    "check": "Check dependencies, imports, manifests and the contract gate.",
    "smoke": "Install each wheel alone, at its lowest dependencies, and call it.",
    "plan": "Show the version that each member would be released as.",
    "release": "Bump, tag and push the members that changed.",
    "publish": "Upload the tagged versions that the index lacks.",
}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise RepoError(f"{message}. See `{self.prog} --help`.")


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one command and give its exit code."""
    arguments = sys.argv[1:] if arguments is None else arguments
    parser = _Parser(prog="skill-repo", description="Test and release the packages of a uv workspace.")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name, summary in COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=summary)
        if name in arguments[:1]:
            module = importlib.import_module(f"agent_skills_workspace.commands.{name}")
            module.add_arguments(command)
            command.set_defaults(run_command=module.run)
    try:
        options = parser.parse_args(arguments)
        return int(options.run_command(Workspace.find(Path.cwd()), options))
    except RepoError as error:
        print(f"skill-repo: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
