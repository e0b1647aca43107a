"""`skctl flow runs`, `show`, `approve`, `resume`, `cancel` and `prune`."""

import getpass
from argparse import Namespace
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import TypeVar, get_args

from agent_skills_flows.run import Run, RunStatus
from agent_skills_flows.runs import Runs
from agent_skills_runtime import Runtime

from skctl.arguments import parse_json
from skctl.console import Console
from skctl.downloads import Downloads
from skctl.exits import CommandError, Exit, exit_for
from skctl.host import complete, open_runtime
from skctl.options import Parser, age
from skctl.run_views import describe, listing
from skctl.shapes import Shape

T = TypeVar("T")


def runs(parser: Parser, argv: list[str], console: Console) -> int:
    """List runs."""
    add = parser.add_argument
    add("--skill", metavar="NAME", help="Only the runs of this skill or flow.")
    add("--status", choices=get_args(RunStatus), help="Only the runs with this status.")
    add("--limit", type=int, default=50, metavar="N", help="How many of the newest. 50 by default.")
    options = _read(parser, argv, "the runs")
    if not 0 < options.limit <= 1_000_000:
        parser.error("--limit must be from 1 to 1,000,000")
    filters = options.caller, options.skill, options.status, options.limit
    found = _with_runs(open_runtime(options, console), lambda runs: runs.list(*filters))
    if options.json:
        console.json([run.to_json() for run in found])
    elif found:
        console.print(listing(found))
    else:
        console.say("There are no such runs." if any(filters[:3]) else "There are no runs.")
    return Exit.SUCCESS


def show(parser: Parser, argv: list[str], console: Console) -> int:
    """Show one run."""
    _add_run(parser, files=True)
    options = _read(parser, argv, "the run")
    return _report(options, console, lambda runs: runs.get(options.id, options.caller), judge=False)


def approve(parser: Parser, argv: list[str], console: Console) -> int:
    """Answer a step that waits for approval."""
    _add_answer(parser)
    parser.add_argument("--refuse", action="store_true", help="Say no. The step fails.")
    parser.add_argument("--digest", help="From `skctl flow show`. The answer then holds only for those arguments.")
    options = _read(parser, argv, "the run")

    async def work(runs: Runs) -> Run:
        yes = not options.refuse
        run = await runs.approve(
            options.id, options.step, digest=options.digest, approved=yes, by=person(), caller=options.caller
        )
        return run if options.background else await runs.wait(run.id, run.caller)

    return _report(options, console, work)


def resume(parser: Parser, argv: list[str], console: Console) -> int:
    """Go on with a run. A write that was cut off needs a decision."""
    _add_answer(parser)
    choice = parser.add_mutually_exclusive_group().add_argument
    choice("--retry", dest="action", action="store_const", const="retry", help="The write did not happen: run it.")
    choice("--skip", dest="action", action="store_const", const="skip", help="Go on without running it again.")
    parser.add_argument("--output", metavar="JSON", help="With --skip: what later steps get as the step's output.")
    parser.add_argument("--digest", help="From `skctl flow show`. The answer then holds only for that attempt.")
    options = _read(parser, argv, "the run")
    if options.output is not None and options.action != "skip":
        parser.error("--output goes with --skip")
    if options.action is None and (options.step or options.digest or options.background):
        parser.error("say --retry or --skip")
    output = None if options.output is None else parse_json(options.output, "--output")

    async def work(runs: Runs) -> Run:
        if options.action:
            await runs.resume(
                options.id,
                options.step,
                action=options.action,
                output=output,
                digest=options.digest,
                by=person(),
                caller=options.caller,
            )
        return await (runs.get if options.background else runs.wait)(options.id, options.caller)

    return _report(options, console, work)


def cancel(parser: Parser, argv: list[str], console: Console) -> int:
    """Stop a run."""
    _add_run(parser, files=False)
    options = _read(parser, argv, "the run")

    async def work(runs: Runs) -> Run:
        if (run := await runs.cancel(options.id, options.caller)).status != "cancelled":
            raise CommandError(f'run "{run.id}" had already {run.status}', "conflict")
        return run

    return _report(options, console, work, judge=False)


def prune(parser: Parser, argv: list[str], console: Console) -> int:
    """Delete runs that ended long ago."""
    parser.add_argument("--older-than", type=age, required=True, metavar="AGE", help="Such as 30d, 12h, 10m or 0s.")
    options = _read(parser, argv, "the count")
    count = _with_runs(open_runtime(options, console), lambda runs: runs.prune(options.older_than, options.caller))
    if options.json:
        console.json({"pruned": count})
    else:
        console.print(f"Deleted {count} ended run{'' if count == 1 else 's'}.")
    return Exit.SUCCESS


def _add_run(parser: Parser, *, files: bool) -> None:
    parser.add_argument("id", metavar="RUN", help="A run's id, from `skctl flow runs`.")
    parser.set_defaults(output_dir=None)
    if files:
        parser.add_argument("--output-dir", type=Path, metavar="DIR", help="Save the result's files here.")


def _add_answer(parser: Parser) -> None:
    _add_run(parser, files=True)
    parser.add_argument("step", nargs="?", metavar="STEP", help="Needed when several steps wait.")
    parser.add_argument("--background", action="store_true", help="Only answer, and leave the run to a worker.")


def _read(parser: Parser, argv: list[str], what: str) -> Namespace:
    parser.add_argument("--caller", metavar="NAME", help="Only this caller's runs. The command line's own name is ''.")
    parser.add_json(what)
    return parser.read(argv)


def person() -> str:
    try:
        return getpass.getuser()
    except (OSError, KeyError):  # A container's user may have no name.
        return "skctl"


def _with_runs(runtime: Runtime, work: Callable[[Runs], Awaitable[T]]) -> T:
    async def within() -> T:
        async with runtime:
            return await work(Runs.of(runtime))

    return complete(within())


def _report(options: Namespace, console: Console, work: Callable[[Runs], Awaitable[Run]], *, judge: bool = True) -> int:
    """Print the run that `work` gives. With `judge`, the exit code says how the run stands."""
    runtime = open_runtime(options, console)
    downloads = Downloads(runtime.files, options.output_dir, for_person=not options.json)

    async def show_it(runs: Runs) -> Run:
        run = await work(runs)
        downloads.owner = run.caller
        shown, data = run.to_json(), downloads.receive(run.outcome and run.outcome.data, Shape({}))
        if options.json:
            console.json(shown | {"outcome": shown["outcome"] and shown["outcome"] | {"data": data}})
        else:
            console.print(describe(run, data))
        return run

    run = _with_runs(runtime, show_it)
    if downloads.failures:
        raise CommandError("; ".join(downloads.failures), "internal")
    if judge and run.outcome and run.outcome.error:
        return exit_for(run.outcome.error.kind)
    return Exit.AUTH if judge and run.status == "waiting" and not options.background else Exit.SUCCESS
