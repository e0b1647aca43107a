"""The connection that runs are recorded on, and the lock that tells others that this runtime lives."""

import asyncio
import os
import sqlite3
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any, TypeVar

from agent_skills_core import ErrorKind, SkillError
from agent_skills_runtime.state.connecting import DURABLE, is_held, open_postgres, opening_sqlite, reason_of

T = TypeVar("T")
Row = dict[str, Any]
FORMAT = 1
PATIENCE = 20.0
"""How long a caller waits for a database that has gone away."""
GRACE = 3.0
"""How long a runtime has to take its lock again after PostgreSQL has dropped its connection."""
_SCHEMA = """
CREATE TABLE IF NOT EXISTS skill_runs (
    uid TEXT PRIMARY KEY, caller TEXT NOT NULL, id TEXT NOT NULL, skill TEXT NOT NULL, version TEXT NOT NULL,
    queue TEXT NOT NULL, needs TEXT NOT NULL, digest TEXT NOT NULL,
    graph TEXT NOT NULL, status TEXT NOT NULL,
    created DOUBLE PRECISION NOT NULL, updated DOUBLE PRECISION NOT NULL, ticket TEXT, dispatched TEXT,
    owner TEXT, lease TEXT, answers INTEGER NOT NULL DEFAULT 0, outcome TEXT, UNIQUE (id, caller));
CREATE INDEX IF NOT EXISTS skill_runs_status ON skill_runs (status, dispatched, created);
CREATE INDEX IF NOT EXISTS skill_runs_created ON skill_runs (created);
CREATE TABLE IF NOT EXISTS skill_run_plans (uid TEXT PRIMARY KEY, plan TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS skill_run_steps (
    uid TEXT, key TEXT, skill TEXT NOT NULL, status TEXT NOT NULL, lease TEXT, detail TEXT NOT NULL, output TEXT,
    PRIMARY KEY (uid, key));
CREATE TABLE IF NOT EXISTS skill_run_workers (owner TEXT PRIMARY KEY)
"""
_SETUP_LOCK = 0x736B696C6C72756E


class StorageError(SkillError):
    """The runs' database cannot be used."""


class Database:
    """SQLite in `folder`, or PostgreSQL at `url`. One thread does all the work, in order. Opens on first use."""

    def __init__(self, folder: Path, url: str | None) -> None:
        self.url, self.file = url, folder / "runs.db"
        self.owner = os.urandom(7).hex()
        self.connections = 0
        """How often it has connected."""
        self.give_up = False
        """Set at shutdown: nobody waits for a lost database any more."""
        self._thread = ThreadPoolExecutor(1, "skill-runs")
        self._open = ExitStack()
        self._missed: dict[str, tuple[int, float]] = {}
        self._db: Any = None
        self._lost: tuple[type[Exception], ...] = ()
        self._errors: tuple[type[Exception], ...] = (sqlite3.Error, OSError)

    @property
    def exists(self) -> bool:
        """False until there has been a run in the state folder. Merely looking must not make one."""
        return self.url is not None or self.file.exists()

    def sql(self, statement: str, *values: Any) -> list[Row]:
        """The rows of one statement. Only for the work given to `transact`."""
        cursor = self._db.execute(statement.replace("?", "%s") if self.url else statement, values)
        names = [column[0] for column in cursor.description or ()]
        return [dict(zip(names, row, strict=True)) for row in cursor.fetchall()] if names else []

    async def query(self, statement: str, *values: Any, patience: float = PATIENCE) -> list[Row]:
        """The rows of a statement that stands alone."""
        return await self._insist(lambda: self.sql(statement, *values), patience) if self.exists else []

    async def transact(self, work: Callable[[], T], patience: float = PATIENCE) -> T:
        """Commit `work`. It runs again if the connection is lost, even during the commit, so it must bear that."""
        return await self._insist(lambda: self._atomically(work), patience)

    async def dead(self, owner: str) -> bool:
        """Whether that runtime has lost its lock for good. The system frees the lock however the process ends."""
        if owner == self.owner or await self._insist(lambda: self._holds_lock(owner), PATIENCE):
            self._missed.pop(owner, None)
            return False
        if self._missed.get(owner, (0, 0))[0] != self.connections:
            self._missed[owner] = self.connections, time.monotonic()
        return not self.url or time.monotonic() - self._missed[owner][1] >= GRACE

    async def aclose(self) -> None:
        """Finish pending work, and let go of the lock."""
        await asyncio.wrap_future(self._thread.submit(self._disconnect))
        self._thread.shutdown()

    async def _insist(self, work: Callable[[], T], patience: float) -> T:
        limit = time.monotonic() + patience
        while True:
            try:
                return await asyncio.shield(asyncio.wrap_future(self._thread.submit(self._connected, work)))
            except Exception as error:
                if not isinstance(error, self._errors):
                    raise
                passing = isinstance(error, self._lost) and self.connections and not self.give_up
                if not passing or time.monotonic() >= limit:
                    reason = reason_of(error, self.url)
                    raise StorageError(ErrorKind.UNAVAILABLE, f"the database of runs failed: {reason}") from None
            await asyncio.sleep(0.1)

    def _connected(self, work: Callable[[], T]) -> T:
        try:
            if self._db is None:
                self._connect()
            return work()
        except self._lost:
            self._disconnect()
            raise

    def _atomically(self, work: Callable[[], T]) -> T:
        self._db.execute("BEGIN" if self.url else "BEGIN IMMEDIATE")
        try:
            result = work()
            self._db.execute("COMMIT")
        except BaseException:
            with suppress(*self._errors):
                self._db.execute("ROLLBACK")
            raise
        return result

    def _connect(self) -> None:
        try:
            self._db = self._postgres(self.url) if self.url else self._sqlite()
            self._atomically(self._prepare)
        except BaseException:
            self._disconnect()
            raise
        self.connections += 1

    def _disconnect(self) -> None:
        self._db = None
        self._open.close()

    def _postgres(self, url: str) -> Any:
        import psycopg

        self._lost, self._errors = (psycopg.OperationalError,), (psycopg.Error,)
        db = open_postgres(url, int(self.owner, 16), self._open)
        db.execute("SET idle_in_transaction_session_timeout = '60s'")
        return db

    def _sqlite(self) -> Any:
        with opening_sqlite(self.file, self._lock_file(self.owner), 30, self._open) as db:
            db.executescript(DURABLE)
        return db

    def _prepare(self) -> None:
        if self.url:
            self.sql("SELECT pg_advisory_xact_lock(?)", _SETUP_LOCK)
        self.sql("CREATE TABLE IF NOT EXISTS skill_run_format (format INTEGER NOT NULL)")
        if not (found := self.sql("SELECT format FROM skill_run_format")):
            for statement in _SCHEMA.split(";"):
                self.sql(statement)
            self.sql("INSERT INTO skill_run_format VALUES (?)", FORMAT)
        elif found[0]["format"] > FORMAT:
            message = f"the runs are stored in format {found[0]['format']}, and this version reads {FORMAT}"
            raise StorageError(ErrorKind.MISCONFIGURED, f"{message}. Upgrade agent-skills-flows.", applied=False)

    def _lock_file(self, owner: str) -> Path:
        return self.file.with_name("run-owners") / owner

    def _holds_lock(self, owner: str) -> bool:
        if self.url:
            return not self.sql("SELECT pg_try_advisory_xact_lock(?) AS free", int(owner, 16))[0]["free"]
        return is_held(self._lock_file(owner))
