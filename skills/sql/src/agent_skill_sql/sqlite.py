"""SQLite, in a pool of threads that each keep a connection for reading."""

import asyncio
import sqlite3
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from itertools import islice
from pathlib import Path

from agent_skills_core import ErrorKind, SkillError

from agent_skill_sql.database import TOO_SLOW, Database, Job
from agent_skill_sql.settings import SQLITE, SqlSettings
from agent_skill_sql.statements import refusal
from agent_skill_sql.values import Page

_VALUE_BYTES = 64_000_000
_LOOKUPS = {"table_info", "table_xinfo", "table_list", "index_list", "index_info", "index_xinfo", "foreign_key_list"}
_CHECKS = {"foreign_key_check", "integrity_check", "quick_check"}
_FACTS = {"data_version", "user_version", "schema_version", "page_size", "page_count", "encoding", "foreign_keys"}
_KINDS = {
    sqlite3.SQLITE_AUTH: ErrorKind.FORBIDDEN,
    sqlite3.SQLITE_READONLY: ErrorKind.FORBIDDEN,
    sqlite3.SQLITE_CONSTRAINT: ErrorKind.CONFLICT,
    sqlite3.SQLITE_BUSY: ErrorKind.UNAVAILABLE,
    sqlite3.SQLITE_FULL: ErrorKind.UNAVAILABLE,
    sqlite3.SQLITE_IOERR: ErrorKind.UNAVAILABLE,
    sqlite3.SQLITE_CANTOPEN: ErrorKind.MISCONFIGURED,
    sqlite3.SQLITE_NOTADB: ErrorKind.MISCONFIGURED,
    sqlite3.SQLITE_CORRUPT: ErrorKind.MISCONFIGURED,
}


class Sqlite(Database):
    """A database file."""

    dialect = "sqlite"
    sign = "?"
    tables_sql = """
        SELECT t.name, t.type, why_unreadable(t.name),
          (SELECT json_group_array(json_object('name', name, 'type', type, 'nullable', NOT "notnull",
                   'default', dflt_value, 'primary_key', pk > 0, 'comment', NULL))
           FROM pragma_table_xinfo(CASE WHEN why_unreadable(t.name) IS NULL THEN t.name END) WHERE hidden != 1),
          (SELECT json_group_array(key) FROM (
             SELECT 'FOREIGN KEY (' || group_concat("from", ', ') || ') REFERENCES ' || "table"
                    || coalesce('(' || group_concat("to", ', ') || ')', '') AS key
             FROM pragma_foreign_key_list(t.name) GROUP BY id))
        FROM sqlite_master t
        WHERE t.type IN ('table', 'view') AND t.name NOT GLOB 'sqlite_*' AND ($1 IS NULL OR t.name = $1 COLLATE NOCASE)
        ORDER BY t.name"""

    def __init__(self, settings: SqlSettings) -> None:
        super().__init__(settings)
        self._path = Path(settings.url.get_secret_value().removeprefix(SQLITE)).absolute()
        self._readers: dict[int, tuple[object, sqlite3.Connection]] = {}
        self._threads = ThreadPoolExecutor(settings.pool_size, "sqlite")

    async def close(self) -> None:
        await asyncio.to_thread(self._threads.shutdown)
        while self._readers:
            self._readers.popitem()[1][1].close()

    async def _run(self, job: Job) -> Page:
        try:
            return await asyncio.wrap_future(self._threads.submit(self._transact, job))
        except OSError as error:
            raise refusal(ErrorKind.MISCONFIGURED, f"the file in url cannot be opened: {error.strerror}.") from None
        except (sqlite3.Error, OverflowError, UnicodeError) as error:
            code = getattr(error, "sqlite_errorcode", 0) & 0xFF
            if code == sqlite3.SQLITE_INTERRUPT:
                raise refusal(ErrorKind.TIMEOUT, TOO_SLOW) from None
            unknown = job.committing and code == sqlite3.SQLITE_IOERR
            kind = _KINDS.get(code, ErrorKind.INVALID_INPUT)
            raise SkillError(kind, str(error), applied=None if unknown else False) from None
        finally:
            job.deadline = 0  # Stops the thread of a cancelled call.

    def _open(self, mode: str) -> sqlite3.Connection:
        uri = f"{self._path.as_uri()}?mode={mode}"
        wait = min(self.settings.statement_timeout, 3)  # A wait for a lock cannot be interrupted.
        connection = sqlite3.connect(
            uri, wait, isolation_level=None, check_same_thread=False, cached_statements=0, uri=True
        )
        connection.setlimit(sqlite3.SQLITE_LIMIT_ATTACHED, 0)
        connection.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, _VALUE_BYTES)
        connection.execute("PRAGMA query_only = ON" if mode == "ro" else "PRAGMA foreign_keys = ON")
        connection.create_function("why_unreadable", 1, lambda name: _why_unreadable(connection, name))
        connection.set_authorizer(_authorize)
        return connection

    @contextmanager
    def _connection(self, job: Job) -> Iterator[sqlite3.Connection]:
        if job.write:
            with closing(self._open("rwc" if self.settings.allow_schema_changes else "rw")) as connection:
                connection.execute("BEGIN IMMEDIATE")
                yield connection
            return
        # A kept connection would go on reading a file that has been replaced.
        file, thread = self._path.stat(), threading.get_ident()
        stamp = file.st_ino, file.st_mtime_ns, file.st_size
        if thread in self._readers and self._readers[thread][0] != stamp:
            self._readers.pop(thread)[1].close()
        if thread not in self._readers:
            self._readers[thread] = stamp, self._open("ro")
        yield self._readers[thread][1]

    def _transact(self, job: Job) -> Page:
        with self._connection(job) as connection, closing(connection.cursor()) as cursor:
            connection.set_progress_handler(lambda: time.monotonic() > job.deadline, 1000)
            page = Page(job.limit)
            cursor.execute(job.sql, job.values)
            page.columns = [column[0] for column in cursor.description or ()]
            for row in islice(cursor, job.offset, None):
                if not page.truncated:
                    page.add(row)
                if page.truncated and not job.write:
                    break
            if job.write:
                page.affected = cursor.execute("SELECT changes()").fetchone()[0]
                job.committing = True  # Set before the check, so that no commit follows a timeout that said none did.
                if time.monotonic() > job.deadline:
                    raise refusal(ErrorKind.TIMEOUT, TOO_SLOW)
                connection.set_progress_handler(None, 0)
                cursor.execute("COMMIT")
            return page


def _why_unreadable(connection: sqlite3.Connection, name: str) -> str | None:
    """SQLite keeps a view whose table was dropped, and a virtual table whose extension is missing."""
    try:
        connection.execute("SELECT count(*) FROM pragma_table_xinfo(?)", [name]).fetchall()
    except sqlite3.OperationalError as error:
        return f"Cannot be read: {error}"
    return None


def _authorize(action: int, first: str | None, second: str | None, *_: str | None) -> int:
    if action == sqlite3.SQLITE_PRAGMA:
        name = str(first).lower()
        allowed = name in _LOOKUPS or name in _CHECKS or (name in _FACTS and second is None)
    else:
        allowed = action != sqlite3.SQLITE_FUNCTION or second not in ("load_extension", "fts3_tokenizer")
    return sqlite3.SQLITE_OK if allowed else sqlite3.SQLITE_DENY
