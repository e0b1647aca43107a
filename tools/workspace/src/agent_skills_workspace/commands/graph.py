"""`skill-repo graph`."""

import json
from argparse import ArgumentParser, Namespace

from agent_skills_workspace.workspace import Workspace


def add_arguments(parser: ArgumentParser) -> None:
    """Declare the command's arguments."""
    parser.add_argument("--format", choices=("text", "json", "mermaid"), default="text", help="default: text")
    for form in ("json", "mermaid"):
        parser.add_argument(f"--{form}", dest="format", action="store_const", const=form, help=f"--format {form}")


def run(workspace: Workspace, options: Namespace) -> int:
    """Print the members and their dependencies on each other. A cycle is shown as it is."""
    nodes = [
        {
            "name": member.name,
            "version": member.project["project"].get("version"),
            "folder": member.relative,
            "skill": bool(member.skill_modules),
            "depends_on": sorted(member.siblings),
        }
        for member in workspace.members.values()
    ]
    if options.format == "json":
        print(json.dumps(nodes, indent=2))
    elif options.format == "mermaid":
        # Numbered, since a name such as `end` is a keyword there.
        ids = {name: f"n{number}" for number, name in enumerate(workspace.members)}
        boxes = [f'{ids[name]}["{name}"]' for name in ids]
        arrows = [f"{ids[node['name']]} --> {ids[used]}" for node in nodes for used in node["depends_on"]]
        print("\n    ".join(["graph TD", *boxes, *arrows]))
    else:
        for node in nodes:
            print(
                f"{node['name']} {node['version'] or 'dynamic'} ({node['folder']})", *node["depends_on"], sep="\n  -> "
            )
    return 0
