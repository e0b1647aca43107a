"""`skctl init`."""

import os
from pathlib import Path

from skctl.authoring import devkit
from skctl.console import Console
from skctl.exits import Exit
from skctl.options import Parser


def main(parser: Parser, argv: list[str], console: Console) -> int:
    """Make a package or a workspace in the working folder."""
    add = parser.add_argument
    add("name", metavar="NAME", help="The new folder. The package is agent-skill-NAME.")
    add("--template", default="basic", help="basic, or rest to wrap a REST API.")
    add("--workspace", action="store_true", help="Make a monorepo with release config and workflows.")
    add("--source", help="A checkout, wheels or git+URL of agent-skills. By default, where this copy came from.")
    parser.add_json("the folder")
    options = parser.read(argv)
    with devkit():
        from agent_skills_devkit.scaffold import create_package, create_workspace

        create = create_workspace if options.workspace else create_package
        folder = create(options.name, Path(), template=options.template, source=options.source)
    if options.json:
        console.json({"path": str(folder)})
    else:
        console.print(f"Created {folder}. Next:\n  cd {os.path.relpath(folder)}\n  uv run skctl test")
    return Exit.SUCCESS
