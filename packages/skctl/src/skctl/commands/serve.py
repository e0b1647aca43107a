"""`skctl serve`."""

import gc
import logging
import os
import signal
import socket
from argparse import Namespace
from collections.abc import Callable
from functools import partial
from importlib.util import find_spec
from typing import TYPE_CHECKING

from agent_skills_runtime import Config, ConfigError
from agent_skills_runtime.report import ReloadReport

from skctl.console import Console
from skctl.exits import CommandError, Exit
from skctl.host import complete, open_runtime
from skctl.options import Parser

if TYPE_CHECKING:
    from agent_skills_server.access.sessions import Invitation


def main(parser: Parser, argv: list[str], console: Console) -> int:
    """Serve REST, MCP and the catalog until a signal ends it."""
    options = _read(parser, argv)
    if find_spec("agent_skills_server") is None:
        advice = "Install it (the extra skctl[server]) from the checkout, git URL or wheels that skctl came from."
        raise CommandError(f"this command needs agent-skills-server. {advice}", "misconfigured", Exit.BAD_INPUT)
    from agent_skills_server.access.sessions import Invitation
    from agent_skills_server.serve import address, listen
    from agent_skills_server.workers import Supervisor

    try:
        listener = listen(options.host, options.port)
    except OSError as error:
        message = f"cannot listen on {options.host}:{options.port}: {error.strerror}. Choose another --host or --port."
        raise CommandError(message, "unavailable") from error
    url, invitation = address(listener), Invitation()

    def announce() -> None:
        console.print(f"Serving REST and MCP at {url}")
        console.print(f"Open the catalog: {invitation.link(url, Config.load(options.config))}")

    def work(on_ready: Callable[[], object]) -> int:
        try:
            _serve(options, console, listener, invitation, on_ready)
        except CommandError as error:
            console.say(f"error: {error}")
            return error.code
        return Exit.SUCCESS

    with listener:
        return work(announce) if options.workers == 1 else Supervisor(work, options.workers, listener).run(announce)


def _read(parser: Parser, argv: list[str]) -> Namespace:
    add = parser.add_argument
    add("--port", type=int, default=8000, metavar="N", help="8000 by default. 0 takes a free port.")
    add("--host", default="127.0.0.1", help="The address to listen on. By default, only this machine can connect.")
    add("--workers", type=int, default=1, metavar="N", help="How many server processes share the port.")
    add("--watch", action="store_true", help="Reload when the config or a package changes.")
    levels = ("process", "sandbox", "none")
    add("--isolation", choices=levels, default="process", help="For packages whose table does not say.")
    add("--drain", type=int, default=60, metavar="SECONDS", help="How long running requests get at the end.")
    options = parser.read(argv)
    if not 0 <= options.port <= 65535:
        parser.error("--port must be from 0 to 65535")
    if not options.host:
        parser.error("--host is empty. Every address is 0.0.0.0")
    if options.workers < 1 or options.drain < 0:
        parser.error("--workers must be 1 or more, and --drain 0 or more")
    if options.workers > 1 and not hasattr(os, "fork"):
        parser.error("this system runs only one worker")
    return options


def _serve(
    options: Namespace,
    console: Console,
    listener: socket.socket,
    invitation: "Invitation",
    on_ready: Callable[[], object],
) -> None:
    from agent_skills_server.access.tokens import ensure_token
    from agent_skills_server.gateway import Gateway
    from agent_skills_server.serve import new_loop, serve

    runtime = open_runtime(options, console, isolation=options.isolation)
    ours, uvicorn = logging.getLogger("agent_skills"), logging.getLogger("uvicorn")
    uvicorn.handlers, uvicorn.propagate = ours.handlers, False

    def tell(report: ReloadReport) -> None:
        if report.ok and not ours.isEnabledFor(logging.INFO):  # Otherwise it is in the log.
            console.say(str(report))

    runtime.on_reload(tell)
    try:
        if token := ensure_token(runtime.config):
            console.print(f"The admin token, shown only now: {token}")
        gateway = Gateway(runtime)
    except ConfigError as error:
        raise CommandError(str(error), "misconfigured", Exit.BAD_INPUT) from error
    gateway.invitation = invitation
    if options.workers > 1:
        gateway.reload_others = partial(os.kill, os.getppid(), signal.SIGHUP)  # The supervisor tells every worker.
    gc.freeze()  # What was imported is never garbage, and need not be walked while calls wait.
    complete(serve(gateway, listener, watch=options.watch, drain=options.drain, on_ready=on_ready), new_loop)
