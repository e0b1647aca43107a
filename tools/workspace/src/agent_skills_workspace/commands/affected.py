"""`skill-repo affected`."""

import json
from argparse import ArgumentParser, Namespace

from agent_skills_workspace.affected import affected
from agent_skills_workspace.workspace import Workspace


def add_arguments(parser: ArgumentParser) -> None:
    """Declare the command's arguments."""
    parser.add_argument("--base", metavar="REF", default="main", help="what the change will merge into (default: main)")
    parser.add_argument("--json", action="store_true", help="print JSON")


def run(workspace: Workspace, options: Namespace) -> int:
    """Print each affected member, and why."""
    merge_base, reasons = affected(workspace, options.base)
    if options.json:
        folders = {name: workspace.members[name].relative for name in reasons}
        # On one line, to fit a CI variable.
        print(json.dumps({"test": list(reasons), "folders": folders, "reasons": reasons, "merge_base": merge_base}))
    else:
        print("\n".join(f"{name}: {reason}" for name, reason in reasons.items()) or "No member is affected.")
    return 0
