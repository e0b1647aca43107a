"""The host's end of one sandbox's network, on a thread of its own so that the package can stall only itself.

The host reads where a `connect` is going, dials that itself if the rules allow, and connects the package's socket
to the door: a listener inside the sandbox, whose connections the host accepts.
"""

import asyncio
import errno
import os
import select
import socket
import sys
import threading
from collections import deque
from contextlib import ExitStack, suppress
from pathlib import Path
from time import monotonic

from agent_skills_core import ErrorKind, SkillError
from agent_skills_core.network import Network, refusal_message

from agent_skills_runtime.sandbox.network import enter
from agent_skills_runtime.sandbox.network.names import STAND_INS, Names
from agent_skills_runtime.sandbox.network.notices import Notice
from agent_skills_runtime.sandbox.network.relay import relay
from agent_skills_runtime.sandbox.network.routes import Refused, Stream, dial

CONNECTIONS = 128
"""Open at once for all the processes of a package. Each takes two of the host's descriptors."""
_PAUSE = 0.001
"""Between two `connect` calls, which bounds the host's time that a flood takes."""
_HOLD = 0.05
"""How long a `connect` that must not block waits for the outcome. A later failure shows as a closed connection."""
_DIAL_TIMEOUT = 30.0
_NAME_SERVER = ("127.0.0.1", 53)
_SYMPTOMS = (ErrorKind.UNAVAILABLE, ErrorKind.INTERNAL, ErrorKind.MISCONFIGURED)
_ENTER = Path(enter.__file__).read_text()
PYTHON = os.path.realpath(sys.executable)


def inside(network: Network) -> Network:
    """What the package is told. The proxy and its password stay in the host, which alone knows what is public."""
    public = any(rule.target == "public" for rule in network.rules)
    return Network([*network.allow, *([str(STAND_INS)] if public else [])], None, network.ca_file)


class Gateway:
    """Pass `descriptor` to the sandbox, run `prefix` in it, and then call `start`. It ends with the sandbox."""

    def __init__(self, network: Network, slots: threading.Semaphore) -> None:
        self._network, self._slots, self._names = network, slots, Names()
        self._ours, self._theirs = socket.socketpair()
        self.descriptor = self._theirs.fileno()
        self.prefix = (PYTHON, "-I", "-S", "-c", _ENTER, str(self.descriptor))
        self.variables = {"RES_OPTIONS": "use-vc"}  # The C library then asks for names over TCP.
        self._refusals: deque[tuple[float, str, int]] = deque(maxlen=64)
        self._expected: dict[int, asyncio.Future[socket.socket]] = {}

    def start(self) -> None:
        """Call it even if the process did not start."""
        self._theirs.close()
        threading.Thread(target=self._run, name="skill-network", daemon=True).start()

    def explain(self, error: SkillError, since: float | None = None) -> SkillError:
        """Libraries have their own words for a refused connection. Put ours to a call that began at `since`.

        Without `since` the process served one call, whose exit code may also stand for invalid input.
        """
        recent = [(host, port) for at, host, port in self._refusals.copy() if at >= (since or 0)]
        symptom = error.kind in _SYMPTOMS or (since is None and error.kind == ErrorKind.INVALID_INPUT)
        if not (recent and symptom):
            return error
        host, port = max(reversed(recent), key=lambda refused: refused[0] in error.message)
        return SkillError(ErrorKind.FORBIDDEN, refusal_message(host, port), applied=error.applied, blameless=True)

    def _run(self) -> None:
        with self._ours:
            descriptors = socket.recv_fds(self._ours, 1, 2)[1]
        with ExitStack() as stack:
            for descriptor in descriptors:
                os.set_inheritable(descriptor, False)
                stack.callback(os.close, descriptor)
            if len(descriptors) == 2:
                door = stack.enter_context(socket.socket(fileno=os.dup(descriptors[1])))
                asyncio.run(self._serve(descriptors[0], door))

    async def _serve(self, notices: int, door: socket.socket) -> None:
        loop, ready, poll = asyncio.get_running_loop(), asyncio.Event(), select.poll()
        tasks: set[asyncio.Task[None]] = set()
        poll.register(notices, select.POLLIN)
        door.setblocking(False)
        accepting = asyncio.create_task(self._accept(door))
        while True:
            ready.clear()
            loop.add_reader(notices, ready.set)
            await ready.wait()
            loop.remove_reader(notices)
            events = dict(poll.poll(0)).get(notices, 0)
            if events & select.POLLHUP:
                break
            with suppress(OSError):
                if events & select.POLLIN:
                    task = asyncio.create_task(self._connect(Notice(notices), door))
                    tasks.add(task)
                    task.add_done_callback(tasks.discard)
            await asyncio.sleep(_PAUSE)
        accepting.cancel()
        if tasks:  # What it wrote just before it ended is still on its way.
            await asyncio.wait(tasks, timeout=1)

    async def _accept(self, door: socket.socket) -> None:
        while True:
            with suppress(OSError):
                connection, (_, port) = await asyncio.get_running_loop().sock_accept(door)
                if (waiter := self._expected.pop(port, None)) and not waiter.done():
                    waiter.set_result(connection)
                    continue
                connection.close()
            await asyncio.sleep(_PAUSE)

    async def _connect(self, notice: Notice, door: socket.socket) -> None:
        with ExitStack() as stack:
            try:
                if (destination := notice.destination()) is None:
                    return notice.answer(None)
                with notice.borrow() as theirs:
                    if theirs.type != socket.SOCK_STREAM or theirs.family not in (socket.AF_INET, socket.AF_INET6):
                        return notice.answer(None)
                    if theirs.getsockopt(socket.IPPROTO_TCP, socket.TCP_INFO, 1) != b"\7":  # Not in TCP_CLOSE.
                        return notice.answer(None)
                    if not self._slots.acquire(blocking=False):
                        return notice.answer(errno.EMFILE)
                    stack.callback(self._slots.release)
                    dialing = None
                    if destination != _NAME_SERVER:
                        dialing = asyncio.create_task(self._dial(*destination, stack))
                        stack.callback(lambda: dialing.cancel() or dialing.cancelled() or dialing.exception())
                        await asyncio.wait([dialing], timeout=None if os.get_blocking(theirs.fileno()) else _HOLD)
                        if dialing.done():
                            dialing.result()
                    arrival = self._lead_in(notice, theirs, door, stack)
                near = await asyncio.open_connection(sock=await asyncio.wait_for(arrival, 5))
                stack.callback(near[1].transport.abort)
                await (relay(near, dialing) if dialing else self._names.serve(*near))
            except Refused:
                notice.answer(errno.EACCES)
            except (OSError, EOFError, ValueError, IndexError, OverflowError, asyncio.LimitOverrunError) as error:
                code = getattr(error, "errno", None)
                notice.answer(code if code in errno.errorcode else errno.EHOSTUNREACH)

    def _lead_in(
        self, notice: Notice, theirs: socket.socket, door: socket.socket, stack: ExitStack
    ) -> asyncio.Future[socket.socket]:
        notice.check()
        address = "127.0.0.1" if theirs.family == socket.AF_INET else "::ffff:127.0.0.1"
        notice.answer(theirs.connect_ex((address, door.getsockname()[1])))
        port = theirs.getsockname()[1]
        arrival = self._expected[port] = asyncio.get_running_loop().create_future()
        stack.callback(lambda: self._expected.get(port) is arrival and self._expected.pop(port))
        return arrival

    async def _dial(self, address: str, port: int, stack: ExitStack) -> Stream:
        host = self._names.host(address)
        try:
            async with asyncio.timeout(_DIAL_TIMEOUT):
                far = await dial(self._network, host, port)
        except Refused:
            self._refusals.append((monotonic(), host, port))
            raise
        stack.callback(far[1].transport.abort)
        return far
