"""`skctl build`."""

from pathlib import Path

from skctl.authoring import add_paths, devkit
from skctl.console import Console
from skctl.exits import Exit
from skctl.options import Parser


def main(parser: Parser, argv: list[str], console: Console) -> int:
    """Check each package, and build its wheel."""
    add_paths(parser)
    parser.add_argument("--output-dir", type=Path, metavar="DIR", help="Where wheels go. By default, PATH/dist.")
    parser.add_json("the wheels")
    options = parser.read(argv)
    with devkit():
        from agent_skills_devkit.building import build
        from agent_skills_devkit.project import find_projects

        wheels = {
            project.name: str(build(project, options.output_dir or (path.parent if path.is_file() else path) / "dist"))
            for path in options.paths
            for project in find_projects(path)
        }
    if options.json:
        console.json([{"name": name, "wheel": wheel} for name, wheel in wheels.items()])
    else:
        console.print("\n".join(wheels.values()))
    return Exit.SUCCESS
