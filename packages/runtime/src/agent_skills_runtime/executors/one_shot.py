"""Runs a command once for each call: lines on stdin, the result on stdout, the kind of failure as the exit code."""

import asyncio
import logging
import os
from contextlib import ExitStack, suppress
from typing import Any

from agent_skills_core import ErrorKind, SkillError
from agent_skills_core.call import Call, Handler
from agent_skills_core.frames import FRAME_LIMIT
from agent_skills_core.spec import SkillSpec
from agent_skills_core.tracing import log_fields
from agent_skills_core.validation import broken_output
from pydantic_core import from_json, to_json

from agent_skills_runtime.executors.checked_settings import CheckedSettings
from agent_skills_runtime.executors.child import Child, Launch
from agent_skills_runtime.executors.files import Handover, has_files

HEADER = {"version": "1.0", "schema": "skill-input-v1"}
PROCESSES_PER_SKILL = 32
_EXITS = {
    1: (ErrorKind.INVALID_INPUT, "the command refused the input, or crashed"),
    2: (ErrorKind.UNAVAILABLE, "the command's service is unavailable"),
    3: (ErrorKind.RATE_LIMITED, "the command was rate limited"),
    4: (ErrorKind.UPSTREAM_AUTH, "the command's credentials were refused"),
}
_logger = logging.getLogger("agent_skills")


class OneShot:
    """It trusts its arguments and its result, so it belongs inside `Checked`."""

    def __init__(self, launch: Launch, settings: CheckedSettings) -> None:
        self._launch = launch
        self._settings = settings
        self._children: set[Child] = set()
        self._closed = False

    def handler(self, spec: SkillSpec) -> Handler:
        slots = asyncio.Semaphore(PROCESSES_PER_SKILL)
        takes_files, gives_files = has_files(spec.input_schema), has_files(spec.output_schema)

        async def handle(call: Call) -> Any:
            async with slots:
                with ExitStack() as stack:
                    child, pipes = await self._start(call, stack)
                    files, arguments = Handover(call, child.folder, child.confined), call.arguments
                    stack.callback(files.close)
                    if takes_files:
                        arguments = await asyncio.to_thread(files.arguments, spec.input_schema)
                    lines = [HEADER, arguments, *([self._settings.of(spec)] if spec.settings_schema else [])]
                    output = await pipes.exchange(b"".join(to_json(line) + b"\n" for line in lines), child)
                    data = _result(output, child, call)
                    return await asyncio.to_thread(files.result, data, spec.output_schema) if gives_files else data

        return handle

    async def check(self) -> None:
        """Only its confinement can be tried, since to start the command is to call it."""
        await self._launch.prepare()

    async def aclose(self) -> None:
        self._closed = True
        children = list(self._children)
        for child in children:
            child.kill("was stopped with the runtime")
        for child in children:
            await child.exited.wait()

    async def _start(self, call: Call, stack: ExitStack) -> tuple[Child, "_Pipes"]:
        if self._closed:
            raise SkillError(ErrorKind.UNAVAILABLE, f"package {self._launch.package} is closed", applied=False)
        trace = call.traceparent or f"00-{os.urandom(16).hex()}-{os.urandom(8).hex()}-00"
        env = {"TRACEPARENT": trace, "SKILL_NAME": call.skill, "SKILL_CALL_ID": call.id}
        with ExitStack() as theirs:
            pipes = _Pipes(stack, theirs)
            child = await self._launch.start(
                redact=self._settings.redact, env=env, stdin=pipes.stdin, stdout=pipes.stdout
            )
        call.started = True
        if self._closed:  # While its sandbox was prepared.
            child.kill("was stopped with the runtime")
        child.output.fields |= log_fields(call)
        self._children.add(child)
        stack.callback(self._children.discard, child)
        stack.callback(child.close)
        return child, pipes


class _Pipes:
    """A child's stdin and stdout. Each stack closes one side's ends."""

    def __init__(self, ours: ExitStack, theirs: ExitStack) -> None:
        self.stdin, writing = os.pipe()
        theirs.callback(os.close, self.stdin)
        self._writer = ours.enter_context(os.fdopen(writing, "wb", buffering=0))
        self._reading, self.stdout = os.pipe()
        theirs.callback(os.close, self.stdout)
        ours.callback(os.close, self._reading)
        os.set_blocking(writing, False)
        os.set_blocking(self._reading, False)

    async def exchange(self, request: bytes, child: Child) -> bytearray:
        """What the child wrote by the time it ended. Waiting for the pipe's end would wait for its descendants."""
        loop, unsent, output = asyncio.get_running_loop(), memoryview(request), bytearray()

        def hang_up() -> None:
            if not self._writer.closed:
                loop.remove_writer(self._writer)
                self._writer.close()

        def write() -> None:
            nonlocal unsent
            with suppress(BrokenPipeError):  # A command need not read its input.
                if unsent := unsent[self._writer.write(unsent) or 0 :]:
                    return
            hang_up()

        def read() -> bool:
            try:
                output.extend(data := os.read(self._reading, 1 << 16))
            except BlockingIOError:
                return False
            if len(output) > FRAME_LIMIT:
                child.kill()
            elif data:
                return True
            loop.remove_reader(self._reading)
            return False

        loop.add_writer(self._writer, write)
        loop.add_reader(self._reading, read)
        try:
            await child.exited.wait()
            while read():
                pass
        finally:
            hang_up()
            loop.remove_reader(self._reading)
        return output


def _result(output: bytearray, child: Child, call: Call) -> Any:
    if len(output) > FRAME_LIMIT:
        raise broken_output(f"the command wrote more than {FRAME_LIMIT >> 20} MB to stdout")
    if child.returncode:
        child.output.close()
        last, fields = child.output.last_line or "none", child.output.fields
        _logger.warning("the command of %s %s. Its last output: %s", call.skill, child.ending, last, extra=fields)
        if child.returncode not in _EXITS:
            raise SkillError(ErrorKind.CRASHED, f"the command {child.ending}")
        # Only stdout is meant for the caller: stderr may hold a stack trace. No code proves that nothing was written.
        kind, meaning = _EXITS[child.returncode]
        error = SkillError(kind, output.decode(errors="replace").strip() or f"{meaning} (exit code {child.returncode})")
        raise child.gateway.explain(error) if child.gateway else error
    try:
        return from_json(output.decode("utf-8-sig"))
    except ValueError:
        raise broken_output("the command's stdout is not one JSON value in UTF-8. Logs belong on stderr.") from None
