"""`skctl worker`."""

import asyncio
import os
import signal
import sys
from argparse import Namespace

from agent_skills_runtime import Runtime

from skctl.console import Console
from skctl.exits import Exit
from skctl.host import complete, need_flows, open_runtime
from skctl.options import Parser


def main(parser: Parser, argv: list[str], console: Console) -> int:
    """Take queued runs until a signal ends it."""
    add = parser.add_argument
    add("--watch", action="store_true", help="Reload when the config or a package changes.")
    levels = ("process", "sandbox", "none")
    add("--isolation", choices=levels, default="process", help="For packages whose table does not say.")
    add("--drain", type=int, default=60, metavar="SECONDS", help="How long running writes get at the end.")
    options = parser.read(argv)
    if options.drain < 0:
        parser.error("--drain must be 0 or more")
    need_flows()
    complete(_work(open_runtime(options, console, isolation=options.isolation), options, console))
    return Exit.SUCCESS


async def _work(runtime: Runtime, options: Namespace, console: Console) -> None:
    from agent_skills_flows.runs import Runs

    loop, stopping = asyncio.get_running_loop(), asyncio.Event()

    def stop(number: int, _: object) -> None:
        if number == signal.SIGINT and stopping.is_set():
            os._exit(Exit.INTERRUPTED)
        loop.call_soon_threadsafe(stopping.set)

    signal.signal(signal.SIGTERM, stop)
    signal.signal(signal.SIGINT, stop)
    async with runtime:
        if sys.platform != "win32":
            loop.add_signal_handler(signal.SIGHUP, lambda: asyncio.run_coroutine_threadsafe(runtime.reload(), loop))
        if options.watch:
            runtime.watch()
        runs = Runs.of(runtime)
        await runs.start()
        console.print("Taking queued runs")
        await stopping.wait()
        await runs.drain(options.drain)
