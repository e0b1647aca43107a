"""`skctl flow run`."""

import asyncio
import secrets
import shlex
from argparse import Namespace
from collections.abc import Awaitable, Callable
from functools import partial
from pathlib import Path

from agent_skills_core import ErrorKind, SkillError
from agent_skills_flows.engine.live import is_durable
from agent_skills_flows.files import with_flow
from agent_skills_runtime import ApprovalRequest, Outcome, Runtime

from skctl.approval import ask
from skctl.arguments import read_input, with_files
from skctl.commands.flow_files import read_flow
from skctl.commands.flow_runs import person
from skctl.console import Console
from skctl.exits import CommandError, Exit, exit_for
from skctl.host import complete, open_runtime
from skctl.options import Parser, seconds
from skctl.progress import ProgressBar
from skctl.report import Report
from skctl.shapes import Shape


def run(parser: Parser, argv: list[str], console: Console) -> int:
    """Run the flow in a file. A program gets an outcome even when the run never starts."""
    options = _read(parser, argv)
    name, bar, turn = "", ProgressBar(console), asyncio.Lock()

    async def approve(request: ApprovalRequest) -> bool:
        async with turn:  # Parallel steps must not share one answer.
            return options.yes or await ask(request, console, bar)

    try:
        if str(options.file).isidentifier() and not Path(options.file).exists():
            message = f"there is no file {options.file}. To call a flow by its name, use `skctl run {options.file}`."
            raise CommandError(message, "not_found", Exit.BAD_INPUT)
        name = read_flow(options.file).name
        runtime = open_runtime(options, console, adjust=partial(with_flow, options.file, name), approve=approve)
        spec = runtime.describe(name).spec
        arguments = with_files(read_input(options.input), Shape(spec.input_schema))
        report = Report(console, options, spec, runtime.files)
    except (CommandError, SkillError) as error:
        if not options.json:
            raise
        console.json(Outcome.failure(name, SkillError(error.kind, str(error), applied=False)).to_json())
        return error.code if isinstance(error, CommandError) else exit_for(error.kind)
    if options.run_id is None and is_durable(spec) and not options.dry_run:
        options.run_id = secrets.token_hex(8)
        console.say(f"If this run stops, go on with --run-id {shlex.quote(options.run_id)}")

    async def call() -> int:
        chosen = {"idempotency_key": options.run_id, "dry_run": options.dry_run, "timeout": options.timeout}
        can_answer = is_durable(spec) and not options.dry_run and (options.yes or console.status_width)
        async with runtime:
            with bar.showing(name):
                while True:
                    outcome = await runtime.run(name, arguments, on_progress=bar.update, **chosen)
                    waits = outcome.error and outcome.error.kind is ErrorKind.APPROVAL_REQUIRED
                    if not (waits and can_answer and await _answer(runtime, options.run_id, approve)):
                        break
            return report.finish(outcome)

    return complete(call())


async def _answer(runtime: Runtime, run_id: str, approve: Callable[[ApprovalRequest], Awaitable[bool]]) -> bool:
    """Put a durable run's open approvals to the person, and say whether there were any."""
    from agent_skills_flows.runs import Runs

    runs, asked = Runs.of(runtime), False
    waiting = await runs.get(run_id, "")
    for step in () if waiting.ended else waiting.steps:
        if (question := step.question) and question["kind"] == "approval":
            yes = await approve(ApprovalRequest(step.skill, "", "", question["arguments"], question["digest"]))
            await runs.approve(run_id, step.key, digest=question["digest"], approved=yes, by=person(), caller="")
            asked = True
            if not yes:  # The run may now fail, and withdraw its other questions.
                break
    return asked


def _read(parser: Parser, argv: list[str]) -> Namespace:
    add = parser.add_argument
    add("file", type=Path, metavar="FILE", help="A flow's YAML file.")
    add("--input", default="{}", metavar="JSON", help="The flow's input: JSON, @FILE, or - for stdin.")
    add("--run-id", metavar="ID", help="Names the run. With the same id, a run goes on and is never repeated.")
    add("--dry-run", action="store_true", help="Run the reads, and preview the writes.")
    add("--yes", action="store_true", help="Approve every step that needs approval.")
    add("--timeout", type=seconds, metavar="SECONDS", help="How long to wait for the flow to end or ask.")
    add("--output-dir", type=Path, metavar="DIR", help="Save the result's files here. Nothing is overwritten.")
    parser.add_json("the outcome")
    parser.set_defaults(json_lines=False)
    return parser.read(argv)
