"""One process that serves a runtime over HTTP: its socket, its signals and its end."""

import asyncio
import logging
import os
import signal
import socket
import sys
from collections.abc import Callable, Generator
from contextlib import contextmanager, suppress

import uvicorn

from agent_skills_server.app import create_app
from agent_skills_server.gateway import Gateway
from agent_skills_server.mcp.http import McpEndpoint
from agent_skills_server.rollout.roster import Roster

DRAIN = 60
"""Seconds that running requests get when the server stops."""
_BACKLOG = 2048
_UNACCEPTED = (
    "a new server process stays out of service: the config or packages on disk are not those that this server has"
    " accepted. Revert them, have a reload or deploy accepted, or restart the server."
)
_logger = logging.getLogger("agent_skills.server")


def listen(host: str, port: int) -> socket.socket:
    """A listening socket. Port 0 takes a free one. Raises `OSError`."""
    _allow_many_connections()
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    return socket.create_server((host.strip("[]"), port), family=family, backlog=_BACKLOG)


def _allow_many_connections() -> None:
    """Under the usual limit of 1,024 open files, the callers of one slow skill would keep all others out."""
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        for wanted in (10_240, 65_536):  # macOS may refuse more than the first, whatever its hard limit says.
            with suppress(ValueError, OSError):
                if 0 <= soft < wanted:
                    resource.setrlimit(resource.RLIMIT_NOFILE, (wanted if hard < 0 else min(wanted, hard), hard))


def address(listener: socket.socket) -> str:
    """The URL of a listening socket."""
    host, port = listener.getsockname()[:2]
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def new_loop() -> asyncio.AbstractEventLoop:
    """The quickest event loop of this platform."""
    if sys.platform == "win32":  # pragma: no cover
        return asyncio.new_event_loop()
    import uvloop

    return uvloop.new_event_loop()


class HttpServer(uvicorn.Server):
    """`await server.serve([listener])` runs until `should_exit` is set. It leaves signals and logging to its owner."""

    def __init__(self, gateway: Gateway, drain: int = DRAIN, on_ready: Callable[[], object] = tuple) -> None:
        self._mcp = McpEndpoint(gateway)
        config = uvicorn.Config(
            create_app(gateway, self._mcp),
            interface="asgi3",
            http="httptools",
            ws="none",
            lifespan="on",
            log_config=None,
            access_log=False,
            server_header=False,
            proxy_headers=False,
            backlog=_BACKLOG,
            timeout_keep_alive=75,  # Longer than clients and proxies keep theirs, so no POST meets a closing socket.
            timeout_graceful_shutdown=drain,
        )
        super().__init__(config)
        self._on_ready, self._drain = on_ready, drain
        self.deadline = 0.0
        """When the time for draining is over, by the loop's clock."""

    @contextmanager
    def capture_signals(self) -> Generator[None]:
        """Uvicorn would raise the signal again at the end, before the runtime is closed."""
        yield

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        """Start the application, accept connections, and say so."""
        await super().startup(sockets)
        self._on_ready()

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        """Close the port, and wait for the requests that have work to finish."""
        self.deadline = asyncio.get_running_loop().time() + self._drain
        self._mcp.end_streams()
        await super().shutdown(sockets)


async def serve(
    gateway: Gateway,
    listener: socket.socket,
    *,
    watch: bool = False,
    drain: int = DRAIN,
    on_ready: Callable[[], object] = tuple,
) -> None:
    """Serve until SIGTERM or SIGINT, then drain and close the runtime. SIGHUP reloads. Needs the main thread."""
    loop, interrupted = asyncio.get_running_loop(), False
    reloads: set[asyncio.Task[object]] = set()

    def stop(number: int, _: object) -> None:
        nonlocal interrupted
        if number == signal.SIGINT:
            if interrupted:
                os._exit(128 + number)
            interrupted = True
        server.should_exit = True

    def reload() -> None:
        reloads.add(task := loop.create_task(gateway.runtime.reload()))
        task.add_done_callback(reloads.discard)

    async with gateway.runtime as runtime:
        if Roster.joined:
            roster, seat = Roster.joined
            if not roster.admit(seat, runtime):
                _logger.error(_UNACCEPTED)
                return
        server = HttpServer(gateway, drain, on_ready)
        signal.signal(signal.SIGTERM, stop)
        signal.signal(signal.SIGINT, stop)
        if sys.platform != "win32":
            loop.add_signal_handler(signal.SIGHUP, reload)
            signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGHUP])
        if watch:
            runtime.watch()
        await server.serve([listener])
        if gateway.has_runs:
            await gateway.runs.drain(max(server.deadline - loop.time(), 0))
