"""What a running skill may know about its call."""

import asyncio
import logging
import shutil
import tempfile
import threading
import time
import traceback
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

from agent_skills_core.call import Call, Progress
from agent_skills_core.file import File
from agent_skills_core.values import leaves

_logger = logging.getLogger("agent_skills.skill")


class SkillContext:
    """Ask for it with a keyword-only parameter. It is safe to use from a sync skill's thread."""

    def __init__(self, call: Call, redact: Callable[[str], str]) -> None:
        self._call = call
        self._redact = redact
        self._loop = asyncio.get_running_loop()
        self._thread = threading.get_ident()
        self._workdir: Path | None = None
        self._over = False

    @property
    def call_id(self) -> str:
        """The same for every attempt of one call."""
        return self._call.id

    @property
    def idempotency_key(self) -> str | None:
        """The caller's key, to pass on to a service that takes one."""
        return self._call.idempotency_key

    @property
    def remaining(self) -> float:
        """Seconds left: 0 once the call has timed out or was cancelled. Long sync work should check it and stop."""
        return 0.0 if self._over else max(0.0, self._call.attempt_deadline - time.monotonic())

    @cached_property
    def log(self) -> "logging.LoggerAdapter[logging.Logger]":
        """A logger whose records carry the call id and the skill, with the package's secrets masked."""
        return _CallLogger(self._call, self._redact)

    @property
    def workdir(self) -> Path:
        """A private folder, removed when the call ends. A `File` returned from it survives."""
        if self._workdir is None:
            self._workdir = Path(tempfile.mkdtemp(prefix="skill-"))
        return self._workdir

    def progress(self, done: float, total: float | None = None, message: str | None = None) -> None:
        """Tell the caller how far the work has come."""
        if self._call.on_progress is None or self._over:
            return
        event = Progress(done, total, message and self._redact(message))
        if threading.get_ident() == self._thread:
            self._report(event)
        else:
            with suppress(RuntimeError):  # The loop closed while the thread ran on.
                self._loop.call_soon_threadsafe(self._report, event)

    def _report(self, event: Progress) -> None:
        try:
            if self._call.on_progress:
                self._call.on_progress(event)
        except Exception:  # A broken progress bar must not abort a write halfway.
            self.log.exception("the progress callback failed")

    def _rescue_files(self, result: Any) -> None:
        if self._workdir is not None:
            for file in leaves(result, File):
                file.detach_from(self._workdir)

    def _close(self) -> None:
        self._over = True
        if self._call.lingering is None:
            self._remove_workdir()
        else:
            self._call.lingering.add_done_callback(lambda _: self._remove_workdir())

    def _remove_workdir(self) -> None:
        if self._workdir is not None:
            shutil.rmtree(self._workdir, ignore_errors=True)


class _CallLogger(logging.LoggerAdapter[logging.Logger]):
    def __init__(self, call: Call, redact: Callable[[str], str]) -> None:
        super().__init__(_logger)
        self._fields = {"call_id": call.id, "skill": call.skill}
        self._redact = redact

    def log(self, level: int, msg: object, *args: Any, **kwargs: Any) -> None:
        if not self.isEnabledFor(level):
            return
        try:
            text = logging.LogRecord("", level, "", 0, msg, args, None).getMessage()
        except (TypeError, ValueError, KeyError):  # A slip in a log line must not abort a write halfway.
            text = f"{msg} {args}"
        # The traceback joins the text here because a handler would print it unmasked.
        if cause := kwargs.get("exc_info"):
            cause = cause[1] if isinstance(cause, tuple) else cause
            lines = traceback.format_exception(cause) if isinstance(cause, BaseException) else [traceback.format_exc()]
            text = f"{text}\n{''.join(lines).rstrip()}"
        extra = {key: self._masked(value) for key, value in (kwargs.get("extra") or {}).items()}
        self.logger.log(level, "%s", self._redact(text), extra=extra | self._fields, stacklevel=2)

    def _masked(self, value: object) -> object:
        masked = self._redact(text := str(value))
        return value if masked == text else masked
