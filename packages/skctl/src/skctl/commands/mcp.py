"""`skctl mcp`."""

import gc
import os
from importlib.util import find_spec

from agent_skills_runtime import ConfigError

from skctl.console import Console
from skctl.exits import CommandError, Exit
from skctl.host import complete, open_runtime
from skctl.options import Parser


def main(parser: Parser, argv: list[str], console: Console) -> int:
    """Serve one MCP client on stdin and stdout, until it leaves."""
    add = parser.add_argument
    add("--watch", action="store_true", help="Reload when the config or a package changes.")
    levels = ("process", "sandbox", "none")
    add("--isolation", choices=levels, default="process", help="For packages whose table does not say.")
    options = parser.read(argv)
    if find_spec("agent_skills_server") is None:
        advice = "Install it (the extra skctl[server]) from the checkout, git URL or wheels that skctl came from."
        raise CommandError(f"this command needs agent-skills-server. {advice}", "misconfigured", Exit.BAD_INPUT)
    source = _claim_stdin()
    from agent_skills_server.gateway import Gateway
    from agent_skills_server.mcp.stdio import serve_stdio
    from agent_skills_server.serve import new_loop

    try:
        gateway = Gateway(open_runtime(options, console, isolation=options.isolation))
    except ConfigError as error:
        raise CommandError(str(error), "misconfigured", Exit.BAD_INPUT) from error
    gc.freeze()  # What was imported is never garbage, and need not be walked while calls wait.
    complete(serve_stdio(gateway, source, console.descriptor, watch=options.watch), new_loop)
    return Exit.SUCCESS


def _claim_stdin() -> int:
    """Keep the client's messages from skills and their children, which find stdin empty."""
    source, empty = os.dup(0), os.open(os.devnull, os.O_RDONLY)
    os.dup2(empty, 0)
    os.close(empty)
    return source
