"""PostgreSQL, through a pool whose connections are reset after each statement."""

from contextlib import suppress
from typing import Any

import psycopg
from agent_skills_core import ErrorKind, SkillError
from psycopg import AsyncConnection, generators
from psycopg.adapt import PyFormat, Transformer
from psycopg.conninfo import conninfo_to_dict
from psycopg.pq import ExecStatus, TransactionStatus

from agent_skill_sql.database import TOO_SLOW, Database, Job
from agent_skill_sql.postgres_guard import catalog_writes, row_writes, screen
from agent_skill_sql.postgres_values import adapters, typed
from agent_skill_sql.settings import SqlSettings
from agent_skill_sql.statements import QUERIES, refusal
from agent_skill_sql.values import Page

Connection = AsyncConnection[Any]

_BEGIN = """BEGIN {}; SET LOCAL statement_timeout = {}; SET LOCAL DateStyle = ISO; SET LOCAL IntervalStyle = iso_8601;
    SET LOCAL extra_float_digits = 3; SET LOCAL standard_conforming_strings = on"""
# By SQLSTATE, or its first two characters.
_KINDS = {
    **dict.fromkeys(["25006", "42501"], ErrorKind.FORBIDDEN),
    **dict.fromkeys(["08", "40", "53", "55P03", "57", "58"], ErrorKind.UNAVAILABLE),
    **dict.fromkeys(["08P01", "0A", "21", "22", "42", "54"], ErrorKind.INVALID_INPUT),
    "23": ErrorKind.CONFLICT,
}


class Postgres(Database):
    """A database on a server."""

    dialect = "postgresql"
    sign = "$"
    tables_sql = """
        SELECT t.oid::regclass::text, CASE WHEN relkind IN ('v', 'm') THEN 'view' ELSE 'table' END,
          obj_description(t.oid, 'pg_class'),
          (SELECT coalesce(json_agg(json_build_object('name', attname, 'type', format_type(atttypid, atttypmod),
                    'nullable', NOT attnotnull, 'default', pg_get_expr(adbin, adrelid),
                    'primary_key', EXISTS (SELECT FROM pg_constraint
                                           WHERE conrelid = t.oid AND contype = 'p' AND attnum = ANY (conkey)),
                    'comment', col_description(t.oid, attnum)) ORDER BY attnum), '[]')::text
           FROM pg_attribute LEFT JOIN pg_attrdef ON (adrelid, adnum) = (attrelid, attnum)
           WHERE attrelid = t.oid AND attnum > 0 AND NOT attisdropped),
          (SELECT coalesce(json_agg(pg_get_constraintdef(oid) ORDER BY conname), '[]')::text
           FROM pg_constraint WHERE conrelid = t.oid AND contype = 'f')
        FROM pg_class t JOIN pg_namespace n ON n.oid = relnamespace
        WHERE relkind IN ('r', 'p', 'f', 'v', 'm') AND NOT relispartition AND nspname !~ '^(pg_|information_schema$)'
          AND has_schema_privilege(n.oid, 'USAGE') AND has_any_column_privilege(t.oid, 'SELECT')
          AND ($1::text IS NULL
               OR lower($1) IN (lower(relname), lower(nspname || '.' || relname), lower(t.oid::regclass::text)))
        ORDER BY nspname, relname"""

    def __init__(self, settings: SqlSettings) -> None:
        super().__init__(settings)
        try:
            given = conninfo_to_dict(settings.url.get_secret_value())
        except psycopg.Error:  # Its text quotes the URL.
            raise refusal(ErrorKind.MISCONFIGURED, "url is not valid. Percent-encode its password.") from None
        if "@" in str(given.get("host", ""))[1:] or not f"0{given.get('port', '')}".replace(",", "").isdecimal():
            raise refusal(ErrorKind.MISCONFIGURED, "url has no valid host and port. Percent-encode its password.")
        defaults = {"connect_timeout": 10, "application_name": "agent-skill-sql"}
        self._options: dict[str, Any] = {**defaults, **given, "client_encoding": "UTF8"}
        self._adapters = adapters()
        self._idle: list[Connection] = []

    async def close(self) -> None:
        while self._idle:
            await self._idle.pop().close()

    async def _run(self, job: Job) -> Page:
        connection = None
        try:
            connection = await self._begin(job)
            return await self._transact(connection, job)
        except psycopg.Error as error:
            raise _failure(error, job) from None
        except (UnicodeError, RecursionError) as error:
            raise refusal(ErrorKind.INVALID_INPUT, f"a value cannot be carried: {type(error).__name__}.") from None
        finally:
            if connection:
                await self._release(connection)

    async def _begin(self, job: Job) -> Connection:
        """A connection in a new transaction. Idle ones that the server has dropped are passed over."""
        while True:
            reused = bool(self._idle)
            connection = self._idle.pop() if reused else await self._connect()
            try:
                await connection.execute(_BEGIN.format("" if job.write else "READ ONLY", job.milliseconds))
            except BaseException as error:
                await connection.close()
                if not (reused and isinstance(error, psycopg.Error)):
                    raise
            else:
                return connection

    async def _connect(self) -> Connection:
        try:
            return await AsyncConnection.connect(
                autocommit=True, prepare_threshold=None, context=self._adapters, **self._options
            )
        except psycopg.Error as error:
            # libpq gives no SQLSTATE for a failed connection, so there is only the text to go by.
            text, kind = str(error), ErrorKind.UNAVAILABLE
            if "authentication failed" in text or "no password supplied" in text:
                kind = ErrorKind.UPSTREAM_AUTH
            elif "does not exist" in text:
                kind = ErrorKind.MISCONFIGURED
            raise refusal(kind, text) from None

    async def _release(self, connection: Connection) -> None:
        try:
            if connection.pgconn.transaction_status != TransactionStatus.ACTIVE:
                with suppress(psycopg.Error):
                    await connection.rollback()
                    await connection.execute("DISCARD ALL")
                    self._idle.append(connection)
        finally:
            if connection not in self._idle:
                await connection.close()

    async def _transact(self, connection: Connection, job: Job) -> Page:
        superuser = connection.info.parameter_status("is_superuser") == "on"
        if not job.trusted:
            await screen(connection, job, superuser)
        if job.write:
            return await self._write(connection, job)
        if superuser:  # With row_security off, a policy that would hide rows from the lesser role is an error.
            await connection.execute(
                "SELECT set_config('search_path', array_to_string(ARRAY(SELECT quote_ident(name)"
                " FROM unnest(current_schemas(false)) name), ','), true);"
                "SET LOCAL ROLE pg_read_all_data; SET LOCAL row_security = off"
            )
        if job.verb not in QUERIES:
            return await _stream(connection, job.sql, job.values, job.limit, job.offset)
        await _stream(connection, f"DECLARE page NO SCROLL CURSOR FOR {job.sql}", job.values, 0)
        if job.offset:
            await connection.execute(f"MOVE {job.offset} IN page")
        await connection.execute(f"SET LOCAL statement_timeout = {job.milliseconds}")
        return await _stream(connection, f"FETCH {job.limit + 1} FROM page", [], job.limit)

    async def _write(self, connection: Connection, job: Job) -> Page:
        before = None if self.settings.allow_schema_changes else await catalog_writes(connection)
        written = await row_writes(connection) if job.verb in QUERIES | {"call"} else None
        page = await _stream(connection, job.sql, job.values, job.limit)
        if written is not None and not page.affected:  # The server gives no count for writes inside a query or call.
            page.affected = await row_writes(connection) - written
        await connection.execute("SET CONSTRAINTS ALL IMMEDIATE")
        if before is not None and await catalog_writes(connection) != before:
            raise refusal(ErrorKind.FORBIDDEN, "the statement changes the schema, which needs allow_schema_changes.")
        job.committing = True
        await connection.commit()
        return page


async def _stream(connection: Connection, sql: str, values: list[Any], limit: int, skip: int = 0) -> Page:
    """Send exactly one statement, and read its rows one by one. `Cursor.stream` loses an empty result's columns."""
    wire, adapt, page = connection.pgconn, Transformer(connection), Page(limit)
    dumped = adapt.dump_sequence([typed(value) for value in values], [PyFormat.TEXT] * len(values))
    wire.send_query_params(sql.encode(), dumped, param_types=adapt.types)
    wire.set_single_row_mode()
    await connection.wait(generators.send(wire))
    error, seen = None, 0
    try:
        while result := await connection.wait(generators.fetch(wire)):
            if result.status == ExecStatus.FATAL_ERROR:
                error = error or psycopg.errors.error_from_result(result)
            elif result.status != ExecStatus.SINGLE_TUPLE:
                page.columns = [(result.fname(at) or b"").decode() for at in range(result.nfields)]
                if not (result.command_status or b"").startswith(b"SELECT"):
                    page.affected = result.command_tuples or 0
            elif (seen := seen + 1) > skip and not page.truncated:
                adapt.set_pgresult(result, set_loaders=not page.rows)
                page.add(adapt.load_row(0, tuple))
    except psycopg.OperationalError as lost:
        error = error or lost
    if error:
        raise error
    return page


def _failure(error: psycopg.Error, job: Job) -> SkillError:
    state = error.sqlstate or ("22" if isinstance(error, psycopg.DataError) else "08")
    kind = _KINDS.get(state) or _KINDS.get(state[:2], ErrorKind.REJECTED)
    parts = error.diag.message_primary or str(error), error.diag.message_detail, error.diag.message_hint
    message = "\n".join(filter(None, parts))
    if job.committing and kind is ErrorKind.UNAVAILABLE and state not in ("40001", "40P01"):
        return SkillError(kind, f"the commit was not confirmed, so the change may have been made: {message}")
    return refusal(ErrorKind.TIMEOUT, TOO_SLOW) if state == "57014" else refusal(kind, message)
