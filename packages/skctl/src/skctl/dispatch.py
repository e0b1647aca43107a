"""The table of commands, and the way from a command line to one of them and back to an exit code."""

import argparse
import importlib
import traceback

from skctl.console import Console
from skctl.exits import CommandError, Exit, exit_for
from skctl.layout import indent, table
from skctl.options import Parser, suggest

COMMANDS = {
    "list": "List the skills that can be called.",
    "show": "Describe a skill: its input, output, settings and examples.",
    "run": "Call a skill.",
    "search": "Find the skills that fit a request.",
    "slash": "Run a slash command, such as '/weather Paris'.",
    "flow": "Check, draw and run flows of skills, and manage their runs.",
    "plan": "Draft a flow from a request in words. Nothing runs.",
    "export": "Write tool definitions for a model provider, or SKILL.md folders for a coding agent.",
    "serve": "Serve the skills over REST and MCP.",
    "mcp": "Serve the skills to one MCP client, on stdin and stdout.",
    "worker": "Take queued calls and durable runs, and serve nothing.",
    "doctor": "Check the configuration and every package.",
    "install": "Install a package in an environment of its own.",
    "deploy": "Have an environment's servers reload their config, one at a time.",
    "token": "Make a token for a caller of the server.",
    "init": "Make a new package of skills, or a workspace.",
    "check": "Check packages, or a skills.toml and what it would change on running servers.",
    "test": "Run the examples and cases of packages.",
    "build": "Check packages and build their wheels.",
    "sign": "Sign wheels and command folders, or make a key.",
}
"""Each name is a module of `skctl.commands`."""


def dispatch(argv: list[str], console: Console) -> int:
    """Run one command line, and return its exit code."""
    try:
        return _run(argv, console)
    except SystemExit as stop:  # How argparse ends after --help.
        return stop.code if isinstance(stop.code, int) else Exit.OTHER
    except KeyboardInterrupt:
        console.say("interrupted")
        return Exit.INTERRUPTED
    except BrokenPipeError:
        return Exit.CLOSED_PIPE
    except Exception as error:
        code = _exit_for(error)
        # Only a fault in skctl itself has no code, and its report needs the traceback.
        console.say(f"error: {error}" if code else traceback.format_exc())
        return code or Exit.OTHER


def _exit_for(error: Exception) -> Exit | None:
    if isinstance(error, CommandError):
        return error.code
    from agent_skills_core import SkillError

    if isinstance(error, SkillError):
        return exit_for(error.kind)
    return Exit.OTHER if isinstance(error, OSError) else None


def _run(argv: list[str], console: Console) -> int:
    parser = Parser("skctl", "Find, describe and call skills for AI agents.", console)
    rows = indent(table(list(COMMANDS.items())))
    parser.usage = "skctl [options] COMMAND ..."
    parser.epilog = f"commands:\n{rows}\n\nRun `skctl COMMAND --help` for a command's options."
    parser.add_argument("--version", action="store_true", help="Print the version.")
    parser.add_argument("rest", nargs=argparse.REMAINDER, help=argparse.SUPPRESS)
    options = parser.read(argv)
    if options.version:
        from importlib.metadata import version

        console.print(f"skctl {version('skctl')}")
        return Exit.SUCCESS
    if not options.rest:
        console.say(parser.format_help(), end="")
        return Exit.BAD_INPUT
    name, *rest = options.rest
    if name not in COMMANDS:
        parser.error(f'there is no command "{name}"{suggest(name, COMMANDS)}')
    command = importlib.import_module(f"skctl.commands.{name}")
    shared = argv[: len(argv) - len(options.rest)]
    code: int = command.main(Parser(f"skctl {name}", COMMANDS[name], console), [*shared, *rest], console)
    return code
