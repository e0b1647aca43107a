"""How files and log records leave and enter a worker."""

import asyncio
import logging
import os
import threading
from collections.abc import Callable, Collection
from pathlib import Path

from agent_skills_core.errors import ErrorKind, SkillError
from agent_skills_core.file import File
from agent_skills_core.filestore import FileStore
from agent_skills_core.frames import Frame

_MESSAGE_LIMIT = 16_000
RECORD_FIELDS = frozenset(vars(logging.makeLogRecord({}))) | {"message", "asctime"}


class Exchange(FileStore):
    """One call's files: it may open the paths that the host listed, and leaves large results in the worker's folder."""

    def __init__(self, folder: str, paths: Collection[str]) -> None:
        super().__init__(Path(folder))
        self._paths = paths

    def open_path(self, path: str) -> File:
        if path not in self._paths:
            raise SkillError(ErrorKind.FORBIDDEN, "the host did not hand over this path", applied=False)
        return File(Path(path).name, Path(path))

    def keep(self, file: File, caller: str, *, keyed: bool = False) -> str:
        assert self.folder is not None
        file.save(self.folder / (ref := os.urandom(16).hex()))
        return ref


class LogForwarder(logging.Handler):
    """Sends records to the host, from any thread, with the package's secrets masked."""

    def __init__(self, send: Callable[[Frame], None], redact: Callable[[str], str]) -> None:
        super().__init__()
        self._send = send
        self._redact = redact
        self._loop = asyncio.get_running_loop()
        self._thread = threading.get_ident()

    def emit(self, record: logging.LogRecord) -> None:
        try:
            text = self._redact(self.format(record))[:_MESSAGE_LIMIT]
        except Exception:
            self.handleError(record)
            return
        # Only our own records have masked their fields.
        fields = vars(record) if record.name.startswith("agent_skills") else {}
        extra = {key: value for key, value in fields.items() if key not in RECORD_FIELDS}
        frame = {"type": "log", "level": record.levelno, "message": text, "fields": extra}
        if threading.get_ident() == self._thread:
            self._send(frame)
        else:
            self._loop.call_soon_threadsafe(self._send, frame)
