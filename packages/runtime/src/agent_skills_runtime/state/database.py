"""The state database, as its users see it. `sqlite` and `postgres` hold what differs."""

import asyncio
import logging
import math
import os
import time
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from typing import Any, TypeVar

T = TypeVar("T")
FORMAT = 1
PATIENCE = 10.0
"""For how long after the connection is lost work waits for it. From then on it fails at once."""
# A key with an owner is running, or was cut off if that owner is dead. One without an expiry is kept for good.
SCHEMA = """
CREATE TABLE IF NOT EXISTS idempotency_keys (
    caller TEXT, skill TEXT, key TEXT, digest TEXT NOT NULL, call_id TEXT NOT NULL,
    owner TEXT, outcome TEXT, expires DOUBLE PRECISION, PRIMARY KEY (caller, skill, key));
CREATE INDEX IF NOT EXISTS idempotency_expiry ON idempotency_keys (expires);
CREATE TABLE IF NOT EXISTS notes (key TEXT PRIMARY KEY, value TEXT NOT NULL, expires DOUBLE PRECISION NOT NULL);
CREATE INDEX IF NOT EXISTS notes_expiry ON notes (expires);
"""
_logger = logging.getLogger("agent_skills")


class StoreError(Exception):
    """The state database cannot be used."""


class Disconnected(StoreError):
    """The database is out of reach, and may come back."""


class Database(ABC):
    """One thread does all the work, in order, so a release never overtakes its claim. Opens on first use."""

    shared = False
    """Whether other machines use it too."""

    def __init__(self) -> None:
        self.owner = os.urandom(7).hex()
        self._thread = ThreadPoolExecutor(1, "skill-state")
        self._open = ExitStack()
        self._db: Any = None
        self._owed: deque[tuple[str, Callable[[], object]]] = deque()
        self._last_seen = -math.inf

    async def run(self, work: Callable[[], T]) -> T:
        """Do `work` on the thread. It runs again if the connection is lost, even in a commit, so it must bear that."""
        while True:
            try:
                return await self._submit(lambda: self._connected(work))
            except Disconnected:
                if time.monotonic() > self._last_seen + PATIENCE:
                    raise
            await asyncio.sleep(0.1)

    async def query(self, statement: str, *values: Any) -> list[Any]:
        """The rows of a statement that stands alone."""
        return await self.run(lambda: self.sql(statement, *values))

    def owe(self, what: str, work: Callable[[], object]) -> None:
        """Do `work` after all earlier work, however long the database is away. A failure is logged under `what`."""
        with suppress(RuntimeError):  # Closed.
            self._thread.submit(self._owed.append, (what, work))
            self._thread.submit(self._connected, _nothing)

    async def check(self) -> None:
        """Wait for what is owed. Raises `StoreError` if the database cannot be used."""
        await self.run(_nothing)

    async def aclose(self) -> None:
        """Finish pending writes and close."""
        if await self._submit(lambda: bool(self._owed)):
            with suppress(StoreError):
                await self.check()
        await self._submit(self._disconnect)
        self._thread.shutdown(wait=False)
        for what, _ in self._owed:
            _logger.error("%s was not recorded: the state database is out of reach", what)

    def sql(self, statement: str, *values: Any) -> list[Any]:
        """The rows of one statement, with a `?` for each value. Only for work on the thread, like the next two."""
        cursor = self._db.execute(statement, values)
        return list(cursor.fetchall()) if cursor.description else []

    @contextmanager
    def transaction(self, lock: str) -> Iterator[None]:
        """All or nothing, and never beside another transaction with the same `lock`."""
        try:
            self._begin(lock)
            yield
            self.sql("COMMIT")
        except BaseException:
            with suppress(Exception):
                self.sql("ROLLBACK")
            raise

    @abstractmethod
    def holds_lock(self, owner: str) -> bool:
        """Whether another runtime lives. Its lock is dropped when its process dies, however it dies."""

    @abstractmethod
    def _connect(self) -> None:
        """Set `_db`, make the tables and take the owner's lock. What must be closed goes on `_open`."""

    @abstractmethod
    def _begin(self, lock: str) -> None: ...

    @abstractmethod
    def _translate(self, error: Exception) -> StoreError: ...

    async def _submit(self, work: Callable[[], T]) -> T:
        try:
            future = asyncio.wrap_future(self._thread.submit(work))
        except RuntimeError as error:
            raise StoreError("the state database is closed") from error
        future.add_done_callback(asyncio.Future.exception)  # A cancelled caller no longer asks for it.
        return await asyncio.shield(future)

    def _connected(self, work: Callable[[], T]) -> T:
        while self._owed:
            what, owed = self._owed[0]
            try:
                self._attempt(owed)
            except Disconnected:
                raise
            except StoreError as error:
                _logger.error("%s was not recorded: %s", what, error)
            self._owed.popleft()
        return self._attempt(work)

    def _attempt(self, work: Callable[[], T]) -> T:
        ready = self._db is not None
        try:
            if not ready:
                self._connect()
                ready = True
            self._last_seen = time.monotonic()
            return work()
        except Exception as error:
            failure = error if isinstance(error, StoreError) else self._translate(error)
        if not ready or isinstance(failure, Disconnected):
            self._disconnect()
        raise failure  # Not chained: the driver's own message may quote the URL.

    def _disconnect(self) -> None:
        self._db = None
        self._open.close()


def check_format(where: object, found: int) -> None:
    """Refuse what a newer runtime has stored."""
    if found > FORMAT:
        raise StoreError(f"{where} has format {found} and this runtime reads {FORMAT}. Upgrade the runtime.")


def _nothing() -> None:
    pass
