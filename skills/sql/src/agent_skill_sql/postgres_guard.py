"""Refuses what a read-only transaction lets through: functions that write files, signal sessions or change role.

The server's catalog says which those are. A name counts wherever it stands, strings and comments included, so no
difference between two readings of the statement can hide one.
"""

import re
from typing import Any

from agent_skills_core import ErrorKind
from psycopg import AsyncConnection

from agent_skill_sql.database import Job
from agent_skill_sql.statements import refusal

_HARMLESS = (
    r"^(random(_normal)?|clock_timestamp|timeofday|nextval|currval|lastval|setval|pg_sleep(_for|_until)?|uuidv\d"
    r"|gen_random_(uuid|bytes)|gen_salt|uuid_generate_\w+|pgp_\w+|pg_\w+_size|pg_is_in_recovery|pg_blocking_pids"
    r"|pg_partition_(tree|ancestors)|current_query)$"
)
# These run SQL, or read a table, that is given as a value.
_INDIRECT = r"_to_xml|^(crosstab\d?|connectby|xpath_table|ts_stat|ts_rewrite)$"
_NAMES = """
    SELECT proname, lanpltrusted AND pronamespace <> 'pg_catalog'::regnamespace
    FROM pg_catalog.pg_proc p JOIN pg_catalog.pg_language l ON l.oid = prolang
    WHERE prorettype NOT IN ('trigger'::regtype, 'event_trigger'::regtype)
      AND 'internal'::regtype <> ALL (proargtypes)
      AND (provolatile = 'v' AND proname !~ %s OR proname ~ %s OR lanispl AND NOT lanpltrusted
           OR proacl IS NOT NULL AND pronamespace = 'pg_catalog'::regnamespace
              AND NOT has_function_privilege('public', p.oid, 'EXECUTE'))
    UNION ALL
    SELECT relname, false FROM pg_catalog.pg_class
    WHERE oid < 16384 AND relnamespace = 'pg_catalog'::regnamespace AND relkind IN ('r', 'v')
      AND (NOT has_table_privilege('public', oid, 'SELECT') OR relname IN ('pg_user_mappings', 'pg_stats'))"""
_CATALOG_WRITES = """
    SELECT current_setting('track_counts')::bool, sum(pg_stat_get_xact_tuples_inserted(oid)
           + pg_stat_get_xact_tuples_updated(oid) + pg_stat_get_xact_tuples_deleted(oid))
    FROM pg_catalog.pg_class WHERE oid < 16384 AND relkind = 'r'"""


async def screen(connection: AsyncConnection[Any], job: Job, superuser: bool) -> None:
    """Refuse a statement that names a function or catalog which reaches beyond the data."""
    text = job.sql.lower()
    if 'u&"' in text:
        raise refusal(ErrorKind.FORBIDDEN, 'names written as U&"..." are not allowed. Write the characters themselves.')
    cursor = await connection.execute(_NAMES, [_HARMLESS, _INDIRECT])
    for name, own in await cursor.fetchall():
        if name.lower() not in text or not re.search(rf"(?<![a-z_]){re.escape(name.lower())}(?!\w)", text):
            continue
        if not own:
            why = "it reaches beyond the data. If the word is only text, pass it as a parameter"
        elif superuser and not job.write and _may_call(name.lower(), text):
            why = "it is VOLATILE and the login is a superuser. The host can mark it STABLE or use an ordinary role"
        else:
            continue
        raise refusal(ErrorKind.FORBIDDEN, f"{name} is not allowed: {why}.")


def _may_call(name: str, text: str) -> bool:
    """A function is called as `name(row)` or `row.name`, perhaps with a comment between. A bare name is a column."""
    word = re.escape(name)
    return bool(re.search(rf'{word}"?\s*(\(|--|/\*)|\.\s*("?{word}|--|/\*)', text))


async def row_writes(connection: AsyncConnection[Any]) -> int:
    """A count that grows with each row that this transaction inserts, updates or deletes."""
    sql = "SELECT coalesce(sum(n_tup_ins + n_tup_upd + n_tup_del), 0) FROM pg_catalog.pg_stat_xact_user_tables"
    [(writes,)] = await (await connection.execute(sql)).fetchall()
    return int(writes)


async def catalog_writes(connection: AsyncConnection[Any]) -> Any:
    """A count that grows with each change of the schema in this transaction, however it was made."""
    [(counted, writes)] = await (await connection.execute(_CATALOG_WRITES)).fetchall()
    if not counted:
        raise refusal(ErrorKind.MISCONFIGURED, "the server needs track_counts = on, to notice changes of the schema.")
    return writes
