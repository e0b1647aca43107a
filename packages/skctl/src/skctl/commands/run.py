"""`skctl run`."""

import shlex
from argparse import SUPPRESS, Namespace
from pathlib import Path
from typing import Any

from agent_skills_core import SkillError
from agent_skills_core.spec import SkillSpec
from agent_skills_runtime import ApprovalRequest, Outcome, Runtime

from skctl.approval import ask
from skctl.arguments import read_input, stdin_is_piped, with_files
from skctl.console import Console
from skctl.exits import CommandError, Exit, exit_for
from skctl.flags import Flags, attach_dashed_values
from skctl.host import complete, need_flows, open_runtime
from skctl.options import Parser, seconds
from skctl.progress import ProgressBar
from skctl.report import Report
from skctl.shapes import Shape
from skctl.watch import REPEATED, refuse_unrepeatable, watch


def main(parser: Parser, argv: list[str], console: Console) -> int:
    """Call one skill. A program gets an outcome even when the call never starts."""
    _add_options(parser)
    argv, name, bar = attach_dashed_values(argv), "", ProgressBar(console)

    async def approve(request: ApprovalRequest) -> bool:
        return options.yes or await ask(request, console, bar)

    try:
        options = parser.peek(argv)
        if options.name is None:
            parser.read(argv)
            parser.error("name a skill to run; `skctl list` shows them")
        name = options.name
        if options.background:
            _check_background(parser, options)
        runtime = open_runtime(options, console, approve=approve)
        spec = runtime.describe(name).spec
        if options.watch and {"-h", "--help"}.isdisjoint(argv):
            refuse_unrepeatable(spec, options)
            if not options.repeated_by_watch:
                return watch(runtime, options, argv, console)
        options, arguments = _read_call(parser, argv, spec)
        if options.background:
            return complete(_queue(runtime, options, arguments, console))
        report = Report(console, options, spec, runtime.files)
    except (CommandError, SkillError) as error:
        if {"--json", "--json-lines"}.isdisjoint(argv):
            raise
        failure = error if isinstance(error, SkillError) else SkillError(error.kind, str(error), applied=False)
        console.json(Outcome.failure(name, failure).to_json())
        return error.code if isinstance(error, CommandError) else exit_for(error.kind)
    try:
        return complete(_call(runtime, options, arguments, report, bar))
    except KeyboardInterrupt:
        if spec.effect == "write" and not options.dry_run:
            console.say(f"{spec.name} may already have happened. Find out before you run it again.")
        raise


def add_call_options(parser: Parser) -> None:
    """The options that `perform` and `Report` read."""
    add = parser.add_argument
    parser.add_json("the outcome")
    add("--json-lines", action="store_true", help="As --json, after one line for each item of a stream.")
    add("--output-dir", type=Path, metavar="DIR", help="Save the result's files here. Nothing is overwritten.")
    add("--dry-run", action="store_true", help="Check the input and show a preview. The skill does not run.")
    add("--timeout", type=seconds, metavar="SECONDS", help="The deadline for the whole call.")
    add("--idempotency-key", metavar="KEY", help="A repeat with this key returns the first outcome.")
    add("--yes", action="store_true", help="Approve the call, if it needs approval.")


def _add_options(parser: Parser) -> None:
    parser.usage = "skctl run NAME [options]"
    parser.epilog = "Run `skctl run NAME --help` for the flags of one skill."
    add = parser.add_argument
    add("name", nargs="?", metavar="NAME", help="A skill's name, or NAME@MAJOR.")
    add("--input", metavar="JSON", help="The arguments: JSON, @FILE, or - for stdin. Flags override its fields.")
    add_call_options(parser)
    add("--background", action="store_true", help="Queue the call for a worker or server, and print its run's id.")
    add("--watch", action="store_true", help="Run again whenever the package's source or the config changes.")
    add(REPEATED, action="store_true", help=SUPPRESS)


def _read_call(parser: Parser, argv: list[str], spec: SkillSpec) -> tuple[Namespace, Any]:
    shape = Shape(spec.input_schema)
    parser.prog, parser.usage, parser.epilog = f"skctl run {spec.name}", "%(prog)s [options]", None
    # argparse formats a description only if it holds this placeholder.
    parser.description = spec.description.replace("%", "%%") if "%(prog)" in spec.description else spec.description
    flags = Flags(parser, shape)
    options = parser.read(argv)
    given, source = flags.arguments(options), options.input
    takes_input = shape.fields or spec.input_schema.get("additionalProperties", True)
    if source is None and not given and takes_input and stdin_is_piped():
        source = "-"
    if source == "-" and options.watch:
        raise CommandError("--watch cannot read stdin again. Give the arguments as flags, or with --input @FILE.")
    return options, with_files(({} if source is None else read_input(source)) | given, shape)


def _check_background(parser: Parser, options: Namespace) -> None:
    need_flows()
    for flag in ("dry_run", "timeout", "yes", "watch", "output_dir", "json_lines"):
        if getattr(options, flag):
            parser.error(f"--background only queues the call, and cannot go with --{flag.replace('_', '-')}")


async def _queue(runtime: Runtime, options: Namespace, arguments: Any, console: Console) -> int:
    from agent_skills_flows.runs import Runs

    async with runtime:
        run = await Runs.of(runtime).submit(options.name, arguments, run_id=options.idempotency_key)
    if options.json:
        console.json(run.to_json())
    else:
        console.print(run.id)
        who = " for `skctl worker` or `skctl serve`" if run.status == "queued" else ""
        console.say(f"Status: {run.status}{who}. See `skctl flow show {shlex.quote(run.id)}`.")
    return Exit.SUCCESS


async def _call(runtime: Runtime, options: Namespace, arguments: Any, report: Report, bar: ProgressBar) -> int:
    async with runtime:
        return report.finish(await perform(runtime, options.name, arguments, options, report, bar))


async def perform(
    runtime: Runtime, name: str, arguments: Any, options: Namespace, report: Report, bar: ProgressBar
) -> Outcome:
    """Make the call, showing its progress and items."""
    with bar.showing(name), report.watching():
        return await runtime.run(
            name,
            arguments,
            idempotency_key=options.idempotency_key,
            dry_run=options.dry_run,
            timeout=options.timeout,
            on_progress=bar.update,
            on_item=report.item if report.streams else None,
        )
