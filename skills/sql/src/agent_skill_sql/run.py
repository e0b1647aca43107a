"""The `query_sql` and `execute_sql` skills."""

from typing import Any

from agent_skills_core import Effect, ErrorKind, Input, Output, SkillContext, skill
from pydantic import Field

from agent_skill_sql.opening import Pool
from agent_skill_sql.settings import SqlSettings
from agent_skill_sql.statements import READS, SCHEMA_CHANGES, WRITES, bind, refusal, split_verb
from agent_skill_sql.values import PAGE_BYTES, Parameter, to_cell


class Statement(Input):
    """One SQL statement and its values."""

    sql: str = Field(min_length=1, max_length=100_000, description="One statement, with $1, $2, ... for values.")
    parameters: list[Parameter] | dict[str, Parameter] = Field(
        default=[],
        description="A list of values for $1, $2, ... or for each ?; or an object of values for :name. "
        'Give exact decimals, dates and JSON as strings, and bytes as {"base64": "..."}. '
        "On SQLite, give a number that is compared as a number: there, any string is greater than a sum.",
    )
    limit: int = Field(default=100, ge=1, le=10_000, description="The most rows to return.")


class Query(Statement):
    """One statement that reads, and which of its rows to return."""

    offset: int = Field(default=0, ge=0, lt=2**31, description="Rows to skip. Use ORDER BY to keep pages in step.")


class _Result(Output):
    columns: list[str] = Field(description="The columns' names, in order.")
    rows: list[list[Any]] = Field(description='Decimals and dates are strings, and bytes are {"base64": "..."}.')
    truncated: bool = Field(description="Whether more rows follow these.")


class Rows(_Result):
    """One page of a query's rows."""

    next_offset: int | None = Field(description="The offset of the next page; null at the end.")


class Changes(_Result):
    """What a committed statement changed, and the rows of its RETURNING clause."""

    rows_affected: int = Field(description="How many rows were inserted, updated or deleted.")


class Draft(Output):
    """What would be sent to the database."""

    sql: str
    parameters: list[Any] = Field(description="The values of the numbered placeholders.")
    changes_schema: bool


@skill(
    effect=Effect.READ,
    timeout=30,
    tags=["sql", "database"],
    examples=[{"sql": "SELECT id, total FROM orders WHERE customer = $1 ORDER BY id", "parameters": ["Ada"]}],
)
async def query_sql(query: Query, *, context: SkillContext, database: Pool) -> Rows:
    """Run one read-only SQL query on the PostgreSQL or SQLite database and return a page of its rows.

    Call describe_sql first for the dialect, tables and columns. Put values in parameters, never in the SQL text.
    """
    if split_verb(query.sql)[0] not in READS:
        raise refusal(ErrorKind.FORBIDDEN, "only reads are allowed: start with SELECT, WITH, VALUES or EXPLAIN.")
    page = await database.run(
        query.sql, query.parameters, remaining=context.remaining, limit=query.limit, offset=query.offset
    )
    if page.truncated and not page.rows:
        advice = "Select fewer columns, or a part of the long one with substr()."
        raise refusal(ErrorKind.INVALID_INPUT, f"row {query.offset} is larger than {PAGE_BYTES:,} bytes. {advice}")
    next_offset = query.offset + len(page.rows) if page.truncated else None
    return Rows(columns=page.columns, rows=page.rows, truncated=page.truncated, next_offset=next_offset)


@skill(
    effect=Effect.WRITE,
    timeout=30,
    tags=["sql", "database"],
    examples=[{"sql": "UPDATE orders SET total = $1 WHERE id = $2", "parameters": ["19.90", 7]}],
)
async def execute_sql(statement: Statement, *, context: SkillContext, settings: SqlSettings, database: Pool) -> Changes:
    """Change the SQL database with one INSERT, UPDATE or DELETE statement, committed whole or not at all.

    Works only if the host has allowed writing; CREATE, ALTER and DROP need a further permission. To read, use
    query_sql. Put values in parameters, never in the SQL text.
    """
    _permit(statement, settings)
    page = await database.run(
        statement.sql, statement.parameters, remaining=context.remaining, limit=statement.limit, write=True
    )
    return Changes(columns=page.columns, rows=page.rows, truncated=page.truncated, rows_affected=page.affected)


@execute_sql.preview
async def draft_sql(statement: Statement, *, settings: SqlSettings, database: Pool) -> Draft:
    """Check the settings and the placeholders, without contacting the database."""
    _permit(statement, settings)
    verb, sql = split_verb(statement.sql)
    sql, values = bind(sql, statement.parameters, database.sign)
    return Draft(sql=sql, parameters=to_cell(values), changes_schema=verb in SCHEMA_CHANGES)


def _permit(statement: Statement, settings: SqlSettings) -> None:
    verb = split_verb(statement.sql)[0]
    if not settings.writable:
        raise refusal(ErrorKind.FORBIDDEN, "writing is off. Only the host can turn it on, with the setting writable.")
    if verb in SCHEMA_CHANGES and not settings.allow_schema_changes:
        raise refusal(ErrorKind.FORBIDDEN, f"{verb.upper()} needs the host's setting allow_schema_changes.")
    if verb not in WRITES | SCHEMA_CHANGES:
        raise refusal(ErrorKind.FORBIDDEN, f"{verb.upper()} is not allowed. Send one INSERT, UPDATE or DELETE.")
