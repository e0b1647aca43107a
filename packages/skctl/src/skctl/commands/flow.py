"""`skctl flow`."""

import importlib
from argparse import REMAINDER, SUPPRESS

from skctl.console import Console
from skctl.exits import Exit
from skctl.host import need_flows
from skctl.layout import indent, table
from skctl.options import Parser, suggest

COMMANDS = {
    "check": ("flow_files", "Check a flow, or a folder of them, without running anything."),
    "graph": ("flow_files", "Draw a flow."),
    "diff": ("flow_files", "Compare the contracts of two versions of a flow."),
    "run": ("flow_run", "Run a flow, or go on with a run that stopped."),
    "runs": ("flow_runs", "List durable runs and background calls, the newest first."),
    "show": ("flow_runs", "Show a run: its steps, what it waits for, and its result."),
    "approve": ("flow_runs", "Approve or refuse a step that waits, and go on with the run."),
    "resume": ("flow_runs", "Go on with a run, and retry or skip a write that was cut off."),
    "cancel": ("flow_runs", "Stop a run."),
    "prune": ("flow_runs", "Delete runs that have ended."),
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
    need_flows()
    module, summary = COMMANDS[name]
    command = getattr(importlib.import_module(f"skctl.commands.{module}"), name)
    code: int = command(Parser(f"skctl flow {name}", summary, console), [*argv[: -len(words)], *rest], console)
    return code
