"""The host's end of one worker: its start, its calls in flight, and its end."""

import asyncio
import json
import logging
import marshal
import socket
from collections import deque
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextvars import Context
from time import monotonic
from typing import Any

from agent_skills_core import ErrorKind, SkillError
from agent_skills_core.call import Call, Progress
from agent_skills_core.file import inline
from agent_skills_core.frames import (
    DESCRIPTOR_VARIABLE,
    FRAME_LIMIT,
    PROTOCOL,
    Channel,
    Frame,
    ProtocolError,
    parse_frame,
)
from agent_skills_core.manifest import Manifest
from agent_skills_core.tracing import SpanSink, masked, span_sink
from agent_skills_core.values import as_arguments
from agent_skills_core.worker_io import RECORD_FIELDS
from pydantic_core import to_json

from agent_skills_runtime.executors.child import Child, Launch
from agent_skills_runtime.executors.output import Allowance
from agent_skills_runtime.host import Collateral

START_TIMEOUT = 30.0
STOP_TIMEOUT = 6.0
TIMEOUT_GRACE = 0.2
CANCEL_GRACE = 1.0
"""Longer, since any caller can cancel at any moment, and a kill hurts the worker's other calls."""
_UNREAD_FRAMES = 1024
# Not pydantic's encoder, which would send a secret argument as its mask.
_encode = json.JSONEncoder(
    separators=(",", ":"), check_circular=False, default=lambda value: as_arguments(value, inline)
).encode
_logger = logging.getLogger("agent_skills")
_skill_logger = logging.getLogger("agent_skills.skill")


def _plain_json(frame: Frame) -> bytes | None:
    """The frame by pydantic's quicker encoder, unless it holds a model, a secret or anything else that needs care."""
    try:
        marshal.dumps(frame, 2)  # The quickest test that a value is made of built-in types alone.
        return to_json(frame)
    except ValueError:
        return None


class Inbox:
    """The frames that have come for one request."""

    __slots__ = ("began", "call", "frames", "number", "waiter")

    def __init__(self, number: int, call: Call | None) -> None:
        self.number = number
        self.call = call
        self.began = monotonic()
        self.frames: deque[Frame | SkillError] = deque()
        self.waiter: asyncio.Future[None] | None = None

    def put(self, frame: Frame | SkillError) -> None:
        self.frames.append(frame)
        if self.waiter is not None and not self.waiter.done():
            self.waiter.set_result(None)


class Worker:
    """One process. `on_end(worker, crashed)` is called once, when it takes no more calls."""

    child: Child

    def __init__(
        self, launch: Launch, hello: Frame, redact: Callable[[str], str], on_end: Callable[["Worker", bool], None]
    ) -> None:
        self.users = 0
        """Calls that are in it, or waiting for it to start."""
        self.greeting: Frame | None = None
        self.failure: SkillError | None = None
        self.settled = asyncio.Event()
        """It is ready, or has failed to start."""
        self._package = launch.package
        self._is_python = hello.get("load") is not None  # Programs in other languages get ASCII.
        self._redact = redact
        self._on_end: Callable[[Worker, bool], None] | None = on_end
        self._loop = asyncio.get_running_loop()
        self._channel = Channel(self._receive, self._hung_up)
        self._inboxes: dict[int, Inbox] = {}
        self._abandoned: set[int] = set()
        self._count = self._pongs = 0
        self._logs, self._spans = Allowance(2000), Allowance(2000)
        self._sink: SpanSink | None = None
        self._retired = self._blocked = self._stopping = False
        self.life = asyncio.create_task(self._live(launch, hello), context=Context())  # It outlives its first call.

    def request(self, frame: Frame, call: Call | None = None) -> Inbox:
        """Send a frame whose `id` is filled in here. The caller must `finish` the inbox."""
        if self.failure:
            raise Collateral(self.failure.kind, self.failure.message, applied=False)
        frame["id"] = self._count = self._count + 1
        if call and (sink := span_sink.get()):
            frame["spans"], self._sink = True, sink
        try:
            line = _plain_json(frame) if self._is_python else None
            line = line or _encode(frame).encode()
        except (ValueError, TypeError, RecursionError, OSError):
            raise SkillError(ErrorKind.INVALID_INPUT, "invalid input: it is not JSON", applied=False) from None
        if len(line) > FRAME_LIMIT:
            raise SkillError(ErrorKind.INVALID_INPUT, f"the input is over {FRAME_LIMIT >> 20} MB", applied=False)
        self._channel.send(line)
        inbox = self._inboxes[self._count] = Inbox(self._count, call)
        return inbox

    async def next(self, inbox: Inbox) -> Frame:
        """The request's next item or result. Raises its error."""
        if not inbox.frames:
            inbox.waiter = self._loop.create_future()
            await inbox.waiter
        frame = inbox.frames.popleft()
        if isinstance(frame, SkillError):
            raise frame
        return frame

    def more(self, inbox: Inbox) -> None:
        """Ask for a stream's next item."""
        self._channel.send(b'{"type":"more","id":%d}' % inbox.number)

    def finish(self, inbox: Inbox) -> None:
        """If the request still runs, cancel it, and make sure that it stops."""
        if self._inboxes.pop(inbox.number, None):
            self._abandoned.add(inbox.number)
            self._channel.send(b'{"type":"cancel","id":%d}\n{"type":"ping"}' % inbox.number)
            timed_out = inbox.call is not None and monotonic() >= inbox.call.attempt_deadline
            grace = TIMEOUT_GRACE if timed_out else CANCEL_GRACE
            self._loop.call_later(grace, self._insist, inbox.number, self._pongs)

    def leave(self) -> None:
        """A user is done with the worker."""
        self.users -= 1
        if self._retired and not self.users:
            self.child.kill()

    def stop(self) -> None:
        """Hang up, so that it closes its resources and exits."""
        self._stopping = True
        self._end(crashed=False)
        self._channel.close()
        if self.greeting is None:
            self.settled.set()

    async def _live(self, launch: Launch, hello: Frame) -> None:
        ours, theirs = socket.socketpair()
        with ours:
            try:
                with theirs:
                    env = {DESCRIPTOR_VARIABLE: str(theirs.fileno())}
                    self.child = await launch.start(redact=self._redact, env=env, pass_fds=[theirs.fileno()])
            except SkillError as error:
                self._fail(error)
                return
            try:
                await self._loop.create_connection(lambda: self._channel, sock=ours)
                await self._serve(hello)
            finally:
                self._channel.close()
                self.child.close()
                self._died()
                await asyncio.sleep(0)  # The transport lets go of the socket in the next turn.

    async def _serve(self, hello: Frame) -> None:
        greeting = {"type": "hello", "protocol": PROTOCOL, "package": self._package, "folder": str(self.child.folder)}
        self._channel.send(_encode(greeting | hello).encode())
        slow = self._loop.call_later(START_TIMEOUT, self.child.kill, f"did not start within {START_TIMEOUT:g} s")
        await self.settled.wait()
        slow.cancel()
        if self.greeting is None and (self._stopping or self.failure):
            self.child.kill()
        await self.child.exited.wait()
        await asyncio.sleep(0.001)  # Results that it wrote before it died are read meanwhile.

    def _hung_up(self, fault: ProtocolError | None) -> None:
        self._end(crashed=not self._retired)
        if fault:
            self.child.kill(f"broke the worker protocol: {fault}")
        else:
            self._loop.call_later(STOP_TIMEOUT if self._stopping else 0.1, self.child.kill, "closed its descriptor")
        if self.greeting is None:
            self._loop.create_task(self.child.exited.wait()).add_done_callback(lambda _: self._died())

    def _died(self) -> None:
        message = f"the worker of package {self._package} {self.child.ending}"
        if not (self.failure or self._stopping or self._retired):
            _logger.warning("%s. Its last output: %s", message, self.child.output.last_line or "none")
        self._fail(SkillError(ErrorKind.CRASHED, message, applied=False))
        counted: set[str] = set()
        inboxes, self._inboxes = self._inboxes, {}
        for inbox in inboxes.values():
            # One death is one failure for a breaker, however many calls it took with it.
            skill = inbox.call.skill if inbox.call else ""
            inbox.put((Collateral if self._blocked or skill in counted else SkillError)(ErrorKind.CRASHED, message))
            counted.add(skill)

    def _fail(self, error: SkillError) -> None:
        self.failure = self.failure or error
        self.settled.set()
        self._end(crashed=not self._retired)

    def _end(self, crashed: bool) -> None:
        on_end, self._on_end = self._on_end, None
        if on_end:
            on_end(self, crashed)

    def _insist(self, number: int, pongs: int) -> None:
        if number in self._abandoned and not self.failure:
            if self._pongs == pongs:  # Its loop is stuck, so its other calls are too.
                self._blocked = True
                self._end(crashed=False)
                self.child.kill("was killed, because a call blocked it")
            else:
                self._retire()

    def _retire(self) -> None:
        """Something in it will not stop. Let its other calls finish, then kill it."""
        self._retired = True
        self._end(crashed=False)
        if not self.users:
            self.child.kill()

    def _receive(self, line: bytes) -> None:
        frame = parse_frame(line)
        try:
            match frame["type"]:
                case "result" | "error" | "cancelled":
                    self._answered(frame)
                case "item" if inbox := self._inboxes.get(frame["id"]):
                    if len(inbox.frames) >= _UNREAD_FRAMES:
                        raise ProtocolError('it sent items without waiting for "more"')
                    inbox.put(frame)
                case "progress" if (inbox := self._inboxes.get(frame["id"])) and inbox.call:
                    self._progress(inbox.call, frame)
                case "log" if self._logs.take():
                    fields = {key: v for key, v in frame.get("fields", {}).items() if key not in RECORD_FIELDS}
                    text, fields["package"] = self._redact(frame["message"]), self._package
                    _skill_logger.log(frame.get("level", logging.INFO), "%s", text, extra=fields)
                case "span" if self._sink and self._spans.take():
                    self._sink(masked(frame, self._redact))
                case "pong":
                    self._pongs += 1
                case "ready":
                    self._greeted(frame)
        except (KeyError, TypeError, ValueError, AttributeError) as error:
            raise ProtocolError(f"a {frame['type']} frame is malformed ({type(error).__name__})") from None

    def _answered(self, frame: Frame) -> None:
        answer = frame if frame["type"] == "result" else self._error(frame)
        if inbox := self._inboxes.pop(frame["id"], None):
            if inbox.call and frame.get("started") is False:
                inbox.call.started = False
            if isinstance(answer, SkillError) and self.child.gateway:
                answer = self.child.gateway.explain(answer, inbox.began)
            inbox.put(answer)
        else:
            self._abandoned.discard(frame["id"])
        self.child.progressed()
        if frame.get("retire"):
            self._retire()

    def _error(self, frame: Frame) -> SkillError:
        wire = frame.get("error") or {"kind": "internal", "message": "the worker cancelled the call"}
        wait, applied = wire.get("retry_after"), False if wire.get("applied") is False else None
        message, blameless = self._redact(wire["message"])[:4000], wire.get("blameless") is True
        return SkillError(wire["kind"], message, wait and max(0.0, float(wait)), applied, blameless=blameless)

    def _progress(self, call: Call, frame: Frame) -> None:
        total, message = frame.get("total"), frame.get("message")
        event = Progress(frame["done"] + 0, total and total + 0, message and self._redact(message + ""))
        try:
            if call.on_progress:
                call.on_progress(event)
        except Exception:  # A broken progress bar must not take the worker down.
            _logger.exception("the progress callback failed", extra={"call_id": call.id, "skill": call.skill})

    def _greeted(self, frame: Frame) -> None:
        reason = frame.get("error")
        if frame.get("protocol") != PROTOCOL:
            reason = f"package {self._package} speaks worker protocol {frame.get('protocol')}, not {PROTOCOL}"
        if reason:
            self._fail(SkillError(ErrorKind.MISCONFIGURED, self._redact(reason), applied=False))
        else:
            self.greeting = frame
            self.child.progressed()
            self.settled.set()


def describe(launch: Launch, load: Mapping[str, Any]) -> Manifest:
    """Have a worker import a package and return its manifest. Blocks, and may be called inside an event loop."""

    async def ask() -> Manifest:
        hello = {"load": {**load, "describe": True}, "skills": [], "settings": {}}
        worker = Worker(launch, hello, str, lambda *_: None)
        await worker.settled.wait()
        worker.stop()
        await worker.life
        if worker.greeting is None:
            assert worker.failure is not None
            raise worker.failure
        return Manifest.parse(worker.greeting["manifest"])

    with ThreadPoolExecutor(1) as thread:
        return thread.submit(asyncio.run, ask()).result()
