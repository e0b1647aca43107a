"""The runtime that a command works with, its logs and its event loop."""

import asyncio
import logging
from argparse import Namespace
from collections.abc import Callable, Coroutine
from concurrent.futures import ThreadPoolExecutor
from importlib.util import find_spec
from typing import Any, TypeVar

from agent_skills_runtime import ConfigError, Runtime
from agent_skills_runtime.config import Config
from agent_skills_runtime.telemetry.logs import JsonFormatter

from skctl.console import Console
from skctl.exits import CommandError, Exit

T = TypeVar("T")


def open_runtime(
    options: Namespace,
    console: Console,
    *,
    warn: bool = True,
    adjust: Callable[[Config], Config] | None = None,
    **runtime_options: Any,
) -> Runtime:
    """The runtime that the shared options describe. `warn` says whether to name packages that fail to load."""
    logger = logging.getLogger("agent_skills")
    logger.handlers = [_Log(console, options.verbose)]
    level = logging.DEBUG if options.verbose else logging.WARNING
    if options.log_format == "json":
        # Other libraries' lines too, so that a collector can parse all of stderr.
        logger.handlers = logging.getLogger().handlers = [_JsonLog(console)]
        level = min(level, logging.INFO)
    logger.setLevel(level if warn else logging.ERROR)
    logger.propagate = False
    try:
        if adjust:
            return Runtime(config=adjust(Config.load(options.config)), **runtime_options)
        if options.config is None:
            return Runtime.discover(**runtime_options)
        return Runtime.from_file(options.config, **runtime_options)
    except ConfigError as error:
        raise CommandError(str(error), "misconfigured", Exit.BAD_INPUT) from error
    finally:
        logger.setLevel(level)


def need_flows() -> None:
    """Raises `CommandError` unless the package of flows and runs is installed."""
    if find_spec("agent_skills_flows") is None:
        message = "this command needs agent-skills-flows. Install the extra skctl[flows] from where skctl came from."
        raise CommandError(message, "misconfigured", Exit.BAD_INPUT)


def complete(work: Coroutine[Any, Any, T], loop_factory: Callable[[], asyncio.AbstractEventLoop] | None = None) -> T:
    """`asyncio.run`, without waiting at the end for a thread that a skill left stuck."""
    with asyncio.Runner(loop_factory=loop_factory) as runner:
        runner.get_loop().set_default_executor(_ImpatientPool())
        return runner.run(work)


class _ImpatientPool(ThreadPoolExecutor):
    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        super().shutdown(wait=False, cancel_futures=True)


class _JsonLog(logging.Handler):
    def __init__(self, console: Console) -> None:
        super().__init__()
        self._console = console
        self.setFormatter(JsonFormatter())

    def emit(self, record: logging.LogRecord) -> None:
        self._console.say(self.format(record))


class _Log(logging.Handler):
    def __init__(self, console: Console, verbose: bool) -> None:
        super().__init__()
        self._console = console
        self._verbose = verbose

    def emit(self, record: logging.LogRecord) -> None:
        if self._verbose:
            call = "".join(f" {getattr(record, key)}" for key in ("skill", "call_id") if hasattr(record, key))
            self._console.say(f"{record.levelname.lower()}{call}: {self.format(record)}")
        else:
            text = record.getMessage().partition("\n")[0]  # The rest is a stack.
            self._console.say(f"{record.levelname.lower()}: {text}")
