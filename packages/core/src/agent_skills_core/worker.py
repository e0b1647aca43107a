"""A worker: runs one package for a host, over the protocol in `frames.py`. `python -m agent_skills_core.worker`."""

import asyncio
import gc
import importlib
import logging
import os
import re
import socket
import sys
import threading
import time
from collections.abc import Coroutine
from contextlib import suppress
from functools import cached_property, partial
from types import ModuleType
from typing import Any

from pydantic_core import to_json

from agent_skills_core import frames
from agent_skills_core.call import Call, Progress
from agent_skills_core.errors import ErrorKind, SkillError
from agent_skills_core.failures import translate
from agent_skills_core.frames import Channel, Frame, ProtocolError
from agent_skills_core.hosting import HostedPackage, Promise
from agent_skills_core.loading import Sources
from agent_skills_core.manifest import Manifest
from agent_skills_core.network import Network
from agent_skills_core.tracing import SpanRecord, current_call, log_fields, masked, span_sink
from agent_skills_core.worker_io import Exchange, LogForwarder

_BACKLOG_LIMIT = 1 << 20
_STACK_SIZE = 2 << 20  # Stacks count against the memory cap, and the default is 8 MB a thread.
_CALL_ID = re.compile(rb'\{"type":"call","id":(\d+)')


class Worker:
    """Answers the host's frames."""

    def __init__(self) -> None:
        self.closed = asyncio.Event()
        self.channel = Channel(self._receive, lambda _: self.closed.set())
        self.package: HostedPackage | None = None
        self._tasks: dict[int, asyncio.Task[None]] = {}
        self._credits: dict[int, asyncio.Future[None]] = {}

    def _receive(self, line: bytes) -> None:
        try:
            frame = frames.parse_frame(line)
        except ProtocolError as fault:  # Arguments that nest too deeply, or hold half a character.
            if not (call := _CALL_ID.match(line)):
                raise
            self._fail(int(call[1]), SkillError(ErrorKind.INVALID_INPUT, f"invalid input: {fault}", applied=False))
            return
        match frame["type"]:
            case "call":
                self._start(frame["id"], self._call(frame))
            case "more" if (credit := self._credits.pop(frame["id"], None)) and not credit.done():
                credit.set_result(None)
            case "cancel" if task := self._tasks.get(frame["id"]):
                # After the task's first step: one that never began would never answer.
                asyncio.get_running_loop().call_soon(task.cancel)
            case "ping":
                self._send({"type": "pong"})
            case "check":
                self._start(frame["id"], self._check(frame["id"]))
            case "hello":
                self._hello(frame)

    def _hello(self, hello: Frame) -> None:
        load = hello["load"]
        importer = Sources(**load["sources"]).modules if "sources" in load else partial(_import, load["module"])
        promises = [Promise(**skill) for skill in hello["skills"]]
        given = {Network: Network(**hello.get("network", {}))}
        package = self.package = HostedPackage(hello["package"], promises, importer, lambda: hello["settings"], given)
        self._handlers = {promise.name: package.handler(promise) for promise in promises}
        self._reads = {promise.name for promise in promises if promise.effect == "read"}
        self._folder = hello["folder"]
        self._no_files = Exchange(self._folder, ())
        logging.getLogger().addHandler(LogForwarder(self._log, package.kernel.injector.redact))
        logging.getLogger("agent_skills").setLevel(logging.DEBUG)
        ready: Frame = {"type": "ready", "protocol": frames.PROTOCOL}
        try:
            package.load()
            if load.get("describe"):
                ready["manifest"] = Manifest.of_modules(*importer()).to_json()
        except Exception as error:
            ready["error"] = str(error)
        gc.freeze()  # What was imported is never garbage, and need not be walked while calls wait.
        self._send(ready)

    def _start(self, number: int, work: Coroutine[Any, Any, None]) -> None:
        self._tasks[number] = asyncio.create_task(work)

    async def _check(self, number: int) -> None:
        assert self.package is not None
        try:
            await self.package.check()
            self._send({"type": "result", "id": number, "data": None})
        except SkillError as error:
            self._fail(number, error)
        finally:
            del self._tasks[number]

    async def _call(self, frame: Frame) -> None:
        number = frame["id"]
        files = Exchange(self._folder, frame["files"]) if "files" in frame else self._no_files
        call = Call(frame["skill"], frame["arguments"], files)
        call.id, call.mode, call.idempotency_key = frame["call_id"], frame["mode"], frame.get("idempotency_key")
        if "timeout" in frame:
            call.deadline = call.attempt_deadline = time.monotonic() + frame["timeout"]
        if "traceparent" in frame:
            call.traceparent = frame["traceparent"]
            if "spans" in frame and self._relay:
                self._relay.join(call.traceparent)
                span_sink.set(partial(self._span, asyncio.get_running_loop(), threading.get_ident()))
        current_call.set(call)
        if "progress" in frame:
            call.on_progress = partial(self._progress, number)
        if "stream" in frame:
            call.on_item = partial(self._item, number)
        try:
            self._send({"type": "result", "id": number, "data": await self._handlers[call.skill](call)})
        except SkillError as error:
            if isinstance(error.__cause__, MemoryError):
                error = SkillError(ErrorKind.CRASHED, "it ran out of memory", applied=error.applied)
            self._fail(number, error, started=call.started, retire=error.kind is ErrorKind.CRASHED)
        except BaseException as cause:
            await self._stopped(number, call, cause)
        finally:
            del self._tasks[number]
            self._credits.pop(number, None)
        if call.skill not in self._reads:
            self.channel.flush()  # The next call may crash, and this one must not then look unknown.

    async def _stopped(self, number: int, call: Call, cause: BaseException) -> None:
        if not self._tasks[number].cancelling():
            self._fail(number, translate(cause, call, {}, str))
            return
        if call.lingering:
            await asyncio.gather(asyncio.wrap_future(call.lingering), return_exceptions=True)
        # A child process may be carrying on the cancelled work, and only the host can be sure to stop it.
        self._send({"type": "cancelled", "id": number, "retire": _has_children()})

    @cached_property
    def _relay(self) -> ModuleType | None:
        try:
            return importlib.import_module("agent_skills_core.span_relay")
        except ImportError:  # Without OpenTelemetry's API, a package has no spans of its own.
            return None

    def _span(self, loop: asyncio.AbstractEventLoop, thread: int, span: SpanRecord) -> None:
        assert self.package is not None
        frame = {"type": "span", **masked(span, self.package.kernel.injector.redact)}
        if threading.get_ident() == thread:
            self._notify(frame)
        else:
            loop.call_soon_threadsafe(self._notify, frame)

    def _log(self, frame: Frame) -> None:
        self._notify(frame | {"fields": frame["fields"] | log_fields(current_call.get())})

    def _progress(self, number: int, event: Progress) -> None:
        self._notify({"type": "progress", "id": number, **event._asdict()})

    async def _item(self, number: int, item: Any) -> None:
        self._send({"type": "item", "id": number, "data": item})
        credit = self._credits[number] = asyncio.get_running_loop().create_future()
        await credit

    def _fail(self, number: int, error: SkillError, **extra: bool) -> None:
        wire = error.to_json() | {"message": error.message.encode(errors="replace").decode()}
        if error.blameless:
            wire["blameless"] = True
        self._send({"type": "error", "id": number, "error": wire, **extra})

    def _notify(self, frame: Frame) -> None:
        """Send at once, since the skill may not yield for a while, or drop the frame if the host is behind."""
        if self.channel.backlog < _BACKLOG_LIMIT:
            with suppress(SkillError):
                self._send(frame)
            self.channel.flush()

    def _send(self, frame: Frame) -> None:
        try:
            line = to_json(frame, fallback=str)
        except ValueError:
            raise SkillError(ErrorKind.INVALID_OUTPUT, "the result cannot be sent as JSON") from None
        if len(line) > frames.FRAME_LIMIT:
            advice = "Page it, stream it, or return a File."
            raise SkillError(ErrorKind.INVALID_OUTPUT, f"the result is over {frames.FRAME_LIMIT >> 20} MB. {advice}")
        self.channel.send(line)


def _import(module: str) -> list[Any]:
    return [importlib.import_module(module)]


def _has_children() -> bool:
    try:
        os.waitpid(-1, os.WNOHANG)  # Taking a child's status does no harm, since the worker is then retired.
    except ChildProcessError:
        return False
    return True


async def serve(wire: socket.socket) -> None:
    """Run until the host hangs up, then close the package's resources."""
    worker = Worker()
    await asyncio.get_running_loop().create_connection(lambda: worker.channel, sock=wire)
    await worker.closed.wait()
    if worker.package:
        await worker.package.aclose()


def main() -> None:
    """The worker's process."""
    wire = socket.socket(fileno=int(os.environ.pop(frames.DESCRIPTOR_VARIABLE)))
    wire.set_inheritable(False)
    threading.stack_size(_STACK_SIZE)
    asyncio.new_event_loop().run_until_complete(serve(wire))
    sys.stdout.flush()
    os._exit(0)  # A skill's threads must not keep the process.


if __name__ == "__main__":
    main()
