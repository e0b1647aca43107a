"""`skill-repo publish`."""

import argparse
import os

from agent_skills_workspace.errors import RepoError
from agent_skills_workspace.releasing.publish import publish
from agent_skills_workspace.workspace import Workspace


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the options."""
    parser.add_argument("--publish-url", metavar="URL", help="where to upload (default: UV_PUBLISH_URL, then uv's own)")
    parser.add_argument("--check-url", metavar="URL", help="that index's simple API (default: UV_PUBLISH_CHECK_URL)")


def run(workspace: Workspace, options: argparse.Namespace) -> int:
    """Publish what is tagged and not yet published."""
    given = {"UV_PUBLISH_URL": options.publish_url, "UV_PUBLISH_CHECK_URL": options.check_url}
    if "" in given.values():
        raise RepoError("--publish-url and --check-url cannot be empty. Give an address, or leave the option out.")
    idle = True
    try:
        for line in publish(workspace, {**os.environ, **{name: url for name, url in given.items() if url}}):
            print(line, flush=True)
            idle = False
    except RepoError as error:
        raise RepoError(f"{error}\nOnce that is put right, run `skill-repo publish` again to finish.") from None
    if idle:
        print("Nothing to publish.")
    return 0
