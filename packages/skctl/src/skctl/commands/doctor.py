"""`skctl doctor`."""

from collections import Counter
from typing import Any

from agent_skills_runtime import Runtime

from skctl.console import Console
from skctl.exits import CommandError, Exit
from skctl.host import complete, open_runtime
from skctl.layout import table
from skctl.options import Parser


def main(parser: Parser, argv: list[str], console: Console) -> int:
    """Import each package and check its settings. One that merely has no settings yet is no failure."""
    parser.add_json("the report")
    options = parser.read(argv)
    try:
        report = complete(_examine(open_runtime(options, console, warn=False)))
    except CommandError as error:
        if not options.json:
            raise
        problem = {"package": None, "reason": str(error), "unconfigured": False}
        config = options.config and str(options.config)
        console.json({"ok": False, "config": config, "state": None, "packages": {}, "problems": [problem]})
        return error.code
    if options.json:
        console.json(report)
    else:
        console.print(_text(report))
    return Exit.SUCCESS if report["ok"] else Exit.OTHER


async def _examine(runtime: Runtime) -> dict[str, Any]:
    async with runtime:
        problems = await runtime.diagnose()
    return {
        "ok": all(problem.unconfigured for problem in problems),
        "config": runtime.config.file and str(runtime.config.file),
        "state": str(runtime.config.state),
        "packages": Counter(info.package for info in runtime.skills()),
        "problems": [{"package": p.package, "reason": p.reason, "unconfigured": p.unconfigured} for p in problems],
    }


def _text(report: dict[str, Any]) -> str:
    problems = report["problems"]
    troubled = {problem["package"] for problem in problems}
    rows = [
        ["ok", package, f"{count} skill{'s' * (count != 1)}"]
        for package, count in report["packages"].items()
        if package not in troubled
    ]
    rows += [["not set up" if p["unconfigured"] else "FAILED", p["package"], p["reason"]] for p in problems]
    places = table([["config:", report["config"] or "none, so every installed package"], ["state:", report["state"]]])
    failed = sum(not problem["unconfigured"] for problem in problems)
    verdict = f"{failed} problem{'s' * (failed != 1)} found." if failed else "No problems found."
    return "\n\n".join(filter(None, [places, table(rows), verdict]))
