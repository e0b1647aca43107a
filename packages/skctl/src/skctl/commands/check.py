"""`skctl check`."""

from skctl.authoring import add_paths, devkit
from skctl.console import Console
from skctl.exits import Exit
from skctl.options import Parser


def main(parser: Parser, argv: list[str], console: Console) -> int:
    """Check packages, and say each one's level."""
    add_paths(parser)
    parser.add_argument("--fix", action="store_true", help="Write stale manifests again.")
    parser.add_json("the reports")
    options = parser.read(argv)
    with devkit():
        from agent_skills_devkit import check

        reports = [report for path in options.paths for report in check(path, fix=options.fix)]
    if options.json:
        console.json([report.to_json() for report in reports])
    else:
        console.print("\n".join(map(str, reports)))
    return Exit.SUCCESS if all(report.ok for report in reports) else Exit.BAD_INPUT
