"""`skctl flow`."""

import importlib
from argparse import REMAINDER, SUPPRESS
from importlib.util import find_spec

from skctl.console import Console
from skctl.exits import CommandError, Exit
from skctl.layout import indent, table
from skctl.options import Parser, suggest

COMMANDS = {
    "check": ("flow_files", "Check a flow, or a folder of them, without running anything."),
    "graph": ("flow_files", "Draw a flow."),
    "run": ("flow_run", "Run a flow, or go on with a run that stopped."),
}
"""Each name is a function, with the parameters of `main`, in that module of `skctl.commands`."""


def main(parser: Parser, argv: list[str], console: Console) -> int:
    """Hand over to a sub-command."""
    rows = indent(table([(name, summary) for name, (_, summary) in COMMANDS.items()]))
    parser.usage = "skctl flow COMMAND ..."
    parser.epilog = f"commands:\n{rows}\n\nRun `skctl flow COMMAND --help` for a command's options."
    parser.add_argument("rest", nargs=REMAINDER, help=SUPPRESS)
    words = parser.read(argv).rest
    if not words:
        console.say(parser.format_help(), end="")
        return Exit.BAD_INPUT
    name, *rest = words
    if name not in COMMANDS:
        parser.error(f'there is no command "flow {name}"{suggest(name, COMMANDS)}')
    if find_spec("agent_skills_flows") is None:
        message = "this command needs agent-skills-flows. Install the extra skctl[flows] from where skctl came from."
        raise CommandError(message, "misconfigured", Exit.BAD_INPUT)
    module, summary = COMMANDS[name]
    command = getattr(importlib.import_module(f"skctl.commands.{module}"), name)
    code: int = command(Parser(f"skctl flow {name}", summary, console), [*argv[: -len(words)], *rest], console)
    return code
