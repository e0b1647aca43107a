"""`skctl test`."""

from collections import Counter
from dataclasses import asdict

from skctl.authoring import add_paths, devkit
from skctl.console import Console
from skctl.exits import Exit
from skctl.options import Parser


def main(parser: Parser, argv: list[str], console: Console) -> int:
    """Run examples and cases, and show those that did not pass."""
    add_paths(parser)
    parser.add_argument("--allow-writes", action="store_true", help="Really run the skills that change things.")
    parser.add_json("the results")
    options = parser.read(argv)
    with devkit():
        from agent_skills_devkit.project import find_projects
        from agent_skills_devkit.trials import run_cases

        results = [
            result
            for path in options.paths
            for project in find_projects(path)
            for result in run_cases(project, config=options.config, allow_writes=options.allow_writes)
        ]
    counts = Counter(result.status for result in results)
    if options.json:
        console.json([asdict(result) for result in results])
    else:
        lines = [str(result) for result in results if options.verbose or result.status != "passed"]
        total = ", ".join(f"{count} {status}" for status, count in sorted(counts.items()))
        console.print("\n".join([*lines, total or "Nothing ran. Add examples, or cases in tests/cases.jsonl."]))
        if counts["previewed"]:
            console.say("A previewed case had only a dry run. Pass --allow-writes to run it and check its result.")
    return Exit.BAD_INPUT if counts["failed"] else Exit.SUCCESS
