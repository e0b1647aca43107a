"""The database that several machines share. Its tables are in the schema `skill_state`."""

import threading
from contextlib import suppress
from hashlib import blake2b
from typing import Any

from agent_skills_runtime.state.connecting import open_postgres, reason_of
from agent_skills_runtime.state.database import FORMAT, SCHEMA, Database, Disconnected, StoreError, check_format

HEARTBEAT = 1.0
RESTART_GRACE = 5.0
"""A restart drops every lock. This is how long the living have to take theirs again."""
_SHARED_SCHEMA = """
CREATE TABLE files (place TEXT PRIMARY KEY, name BYTEA NOT NULL, expires BIGINT NOT NULL, chunks INTEGER);
CREATE INDEX ON files (expires);
CREATE TABLE file_chunks (
    place TEXT REFERENCES files ON DELETE CASCADE, number INTEGER, data BYTEA NOT NULL, PRIMARY KEY (place, number));
CREATE TABLE file_holds (place TEXT REFERENCES files ON DELETE CASCADE, holder TEXT, PRIMARY KEY (place, holder));
CREATE INDEX ON file_holds (holder);
CREATE TABLE turns (id TEXT PRIMARY KEY, skill TEXT NOT NULL, began BIGINT NOT NULL);
CREATE INDEX ON turns (skill, began);
CREATE TABLE allowances (name TEXT PRIMARY KEY, whole_at BIGINT NOT NULL);
CREATE TABLE format (format INTEGER NOT NULL);
"""
_SESSION = """
SET search_path = skill_state; SET default_transaction_isolation = 'read committed';
SET idle_in_transaction_session_timeout = '30s'
"""


class Postgres(Database):
    """The database at `url`. A lost connection is made again, with or without work to do."""

    shared = True

    def __init__(self, url: str) -> None:
        super().__init__()
        self._url = url
        self._closing = threading.Event()
        self._heart = threading.Thread(target=self._beat, name="skill-state-heart", daemon=True)

    async def aclose(self) -> None:
        self._closing.set()
        await super().aclose()

    def sql(self, statement: str, *values: Any) -> list[Any]:
        return super().sql(statement.replace("?", "%s"), *values)

    def holds_lock(self, owner: str) -> bool:
        young = "extract(epoch FROM now() - pg_postmaster_start_time()) < ?"
        return bool(
            self.sql(f"SELECT {young} OR NOT pg_try_advisory_xact_lock(?)", RESTART_GRACE, _number(owner))[0][0]
        )

    def _connect(self) -> None:
        try:
            import psycopg  # noqa: F401
        except ImportError:
            raise StoreError("`database` needs a driver: pip install 'agent-skills-runtime[postgres]'") from None

        self._db = open_postgres(self._url, _number(self.owner), self._open)
        self._db.execute(_SESSION)
        with self.transaction("schema"):
            if not self.sql("SELECT 1 FROM pg_tables WHERE schemaname = 'skill_state' AND tablename = 'format'"):
                self._db.execute(f"CREATE SCHEMA IF NOT EXISTS skill_state; {SCHEMA} {_SHARED_SCHEMA}")
                self.sql("INSERT INTO format VALUES (?)", FORMAT)
            check_format("the shared database", self.sql("SELECT format FROM format")[0][0])
        if self._heart.ident is None:
            self._heart.start()

    def _begin(self, lock: str) -> None:
        self._db.execute(f"BEGIN; SELECT pg_advisory_xact_lock({_number(lock)})")

    def _translate(self, error: Exception) -> StoreError:
        import psycopg

        lost = isinstance(error, psycopg.Error) and (self._db is None or self._db.closed)
        return (Disconnected if lost else StoreError)(f"the state database failed: {reason_of(error, self._url)}")

    def _beat(self) -> None:
        while not self._closing.wait(HEARTBEAT):
            with suppress(StoreError, RuntimeError):
                self._thread.submit(self._ping).result()

    def _ping(self) -> None:
        if not self._closing.is_set():
            self._connected(lambda: self.sql("SELECT 1"))


def _number(lock: str) -> int:
    return int.from_bytes(blake2b(lock.encode(), digest_size=7, person=b"skill_state").digest())
