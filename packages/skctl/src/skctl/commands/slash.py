"""`skctl slash`."""

from argparse import Namespace

from agent_skills_runtime import ApprovalRequest, Runtime
from agent_skills_runtime.slash.reading import SlashCall, read_line
from agent_skills_runtime.slash.words import requote

from skctl.approval import ask
from skctl.commands.run import add_call_options, perform
from skctl.console import Console
from skctl.exits import Exit, exit_for
from skctl.host import complete, open_runtime
from skctl.options import Parser
from skctl.progress import ProgressBar
from skctl.report import Report


def main(parser: Parser, argv: list[str], console: Console) -> int:
    """Run one line of chat."""
    parser.add_argument("words", nargs="*", metavar="LINE", help="Such as '/weather Paris'. By default, /help.")
    add_call_options(parser)
    options, bar = parser.read(argv), ProgressBar(console)

    async def approve(request: ApprovalRequest) -> bool:
        return options.yes or await ask(request, console, bar)

    return complete(_run(open_runtime(options, console, approve=approve), options, console, bar))


async def _run(runtime: Runtime, options: Namespace, console: Console, bar: ProgressBar) -> int:
    async with runtime:
        read = read_line(runtime, _line(options.words))
        if read.notice and not options.json:
            console.say(read.notice)
        if isinstance(read, SlashCall):
            report = Report(console, options, runtime.describe(read.skill).spec, runtime.files)
            return report.finish(read.finish(await perform(runtime, read.skill, read.arguments, options, report, bar)))
    if options.json or options.json_lines:
        console.json(read.to_json())
    elif read.error is None:
        console.print(read.data["text"])
    elif read.error.message != read.notice:
        console.say(f"error: {read.error.message}")
    return Exit.SUCCESS if read.error is None else exit_for(read.error.kind)


def _line(words: list[str]) -> str:
    """The shell has taken the quotes from a value with spaces, so they are put back."""
    first, *others = words or ["/help"]
    return " ".join([first, *map(requote, others)])
