"""Idempotency keys in an embedded SQLite database, shared by every process that uses the state folder."""

import asyncio
import json
import logging
import os
import sqlite3
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from agent_skills_core.call import Call
from agent_skills_core.filestore import KEY_LIFETIME

T = TypeVar("T")
FORMAT = 1
_SWEEP_INTERVAL = 3600
_MINE = "caller = ? AND skill = ? AND key = ? AND call_id = ?"
# A row with an owner is running, or was cut off if that owner is dead. One without an expiry is kept for good.
_SCHEMA = f"""
CREATE TABLE IF NOT EXISTS idempotency_keys (
    caller TEXT, skill TEXT, key TEXT, digest TEXT NOT NULL, call_id TEXT NOT NULL,
    owner TEXT, outcome TEXT, expires REAL, PRIMARY KEY (caller, skill, key));
CREATE INDEX IF NOT EXISTS idempotency_expiry ON idempotency_keys (expires);
CREATE TABLE IF NOT EXISTS notes (key TEXT PRIMARY KEY, value TEXT NOT NULL, expires REAL NOT NULL);
CREATE INDEX IF NOT EXISTS notes_expiry ON notes (expires);
PRAGMA user_version = {FORMAT};
"""
_logger = logging.getLogger("agent_skills")


class StoreError(Exception):
    """The state database cannot be used."""


class Record(NamedTuple):
    """What an earlier call left under a key. Neither running nor with an outcome, it was cut off."""

    digest: str
    call_id: str
    running: bool
    outcome: dict[str, Any] | None


class KeyStore:
    """One thread does all the work, in order, so a release never overtakes its claim. Opens on first use."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._owner = os.urandom(12).hex()
        self._thread = ThreadPoolExecutor(1, "skill-keys")
        self._open = ExitStack()
        self._db: sqlite3.Connection | None = None
        self._swept = 0.0

    async def claim(self, call: Call, digest: str, *, take_over: bool) -> Record | None:
        """Durably record that `call` is about to run, or return what is already under its key."""
        try:
            return await self._submit(self._claim, _identity(call), digest, take_over)
        except asyncio.CancelledError:
            self._thread.submit(self._execute, f"DELETE FROM idempotency_keys WHERE {_MINE}", _identity(call))
            raise

    async def finish(self, call: Call, outcome: dict[str, Any] | None) -> None:
        """Keep the outcome. Only a success ever expires: after anything else the write may or may not have happened."""
        text = outcome and json.dumps(outcome | {"version": call.version, "attempts": call.attempts})
        expires = time.time() + KEY_LIFETIME if outcome and "data" in outcome else None
        sql = f"UPDATE idempotency_keys SET owner = NULL, outcome = ?, expires = ? WHERE {_MINE}"
        await self._settle(call, sql, (text, expires, *_identity(call)))

    async def release(self, call: Call) -> None:
        """Free the key of a call that can safely run again."""
        await self._settle(call, f"DELETE FROM idempotency_keys WHERE {_MINE}", _identity(call))

    async def query(self, sql: str, *values: Any) -> list[Any]:
        """The rows of one statement."""
        return await self._submit(lambda: self._connect().execute(sql, values).fetchall())

    async def check(self) -> None:
        """Raise `StoreError` if a database exists and cannot be used."""
        if (self._folder / "state.db").exists():
            await self._submit(self._connect)

    async def aclose(self) -> None:
        """Finish pending writes and close."""
        await self._submit(self._open.close)
        self._thread.shutdown(wait=False)

    async def _settle(self, call: Call, sql: str, values: tuple[Any, ...]) -> None:
        try:
            await self._submit(self._execute, sql, values)
        except StoreError as error:  # The caller still needs the result; the claim keeps repeats from running.
            fields = {"call_id": call.id, "skill": call.skill}
            _logger.error("%s: the outcome was not recorded: %s", call.skill, error, extra=fields)

    async def _submit(self, function: Callable[..., T], *arguments: Any) -> T:
        try:
            return await asyncio.shield(asyncio.wrap_future(self._thread.submit(function, *arguments)))
        except (sqlite3.Error, OSError, RuntimeError, UnicodeError) as error:
            raise StoreError(f"the state database failed: {error}") from error

    def _connect(self) -> sqlite3.Connection:
        if self._db is None:
            from filelock import FileLock  # Slow to import, and most runs use no key.

            self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            (self._folder / "owners").mkdir(exist_ok=True)
            # Switching to WAL does not wait for a busy database.
            with ExitStack() as opened, FileLock(self._folder / "state.lock", timeout=10):
                file = self._folder / "state.db"
                file.touch(0o600)  # It holds results, and the folder may be older and open to others.
                db = opened.enter_context(closing(sqlite3.connect(file, timeout=10, isolation_level=None)))
                if (found := db.execute("PRAGMA user_version").fetchone()[0]) > FORMAT:
                    raise StoreError(f"{file} has format {found} and this runtime reads {FORMAT}. Upgrade the runtime.")
                db.executescript(f"PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; {_SCHEMA}")
                # The system drops this lock when the process dies, however it dies.
                alive = self._folder / "owners" / self._owner
                opened.callback(alive.unlink, missing_ok=True)
                opened.enter_context(FileLock(alive))
                self._open.push(opened.pop_all())
            self._db = db
        return self._db

    def _execute(self, sql: str, values: tuple[Any, ...]) -> None:
        self._connect().execute(sql, values)

    def _claim(self, identity: tuple[str, ...], digest: str, take_over: bool) -> Record | None:
        db, now = self._connect(), time.time()
        with db:
            db.execute("BEGIN IMMEDIATE")
            if now - self._swept > _SWEEP_INTERVAL:
                self._swept = now
                db.execute("DELETE FROM idempotency_keys WHERE expires < ?", (now,))
            row = db.execute(
                "SELECT digest, call_id, owner, outcome FROM idempotency_keys "
                "WHERE caller = ? AND skill = ? AND key = ? AND (expires IS NULL OR expires >= ?)",
                (*identity[:3], now),
            ).fetchone()
            if row:
                record = Record(row[0], row[1], self._alive(row[2]), row[3] and json.loads(row[3]))
                if record.running or record.outcome or not take_over:
                    return record
            columns = "caller, skill, key, call_id, digest, owner"
            sql = f"INSERT OR REPLACE INTO idempotency_keys ({columns}) VALUES (?, ?, ?, ?, ?, ?)"
            db.execute(sql, (*identity, digest, self._owner))
        return None

    def _alive(self, owner: str | None) -> bool:
        from filelock import FileLock, Timeout

        if owner in (None, self._owner):
            return owner is not None
        file = self._folder / "owners" / str(owner)
        try:
            with FileLock(file, blocking=False):
                pass
        except Timeout:
            return True
        file.unlink(missing_ok=True)
        return False


def _identity(call: Call) -> tuple[str, ...]:
    return call.caller, call.skill, str(call.idempotency_key), call.id
