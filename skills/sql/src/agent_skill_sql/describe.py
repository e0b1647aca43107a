"""The `describe_sql` skill."""

import json

from agent_skills_core import Effect, ErrorKind, Input, Output, SkillContext, SkillError, skill
from pydantic import Field

from agent_skill_sql.opening import Pool


class Describe(Input):
    """Which tables to describe."""

    table: str | None = Field(default=None, max_length=500, description="One table or view. By default, all.")
    offset: int = Field(default=0, ge=0, lt=2**31, description="Tables to skip.")
    limit: int = Field(default=50, ge=1, le=1000, description="The most tables to return.")


class Column(Output):
    """A column of a table or view."""

    name: str
    type: str
    nullable: bool
    default: str | None = Field(description="An SQL expression.")
    primary_key: bool
    comment: str | None


class Table(Output):
    """A table or view."""

    name: str
    kind: str = Field(description="table or view.")
    comment: str | None
    columns: list[Column]
    foreign_keys: list[str] = Field(description="Each as its SQL definition.")


class Tables(Output):
    """One page of the schema."""

    dialect: str = Field(description="postgresql or sqlite.")
    items: list[Table]
    next_offset: int | None = Field(description="The offset of the next page; null at the end.")


@skill(effect=Effect.READ, timeout=30, tags=["sql", "database"], examples=[{}, {"table": "orders"}])
async def describe_sql(request: Describe, *, context: SkillContext, database: Pool) -> Tables:
    """List the SQL database's tables and views with their columns, types and keys, and name its SQL dialect."""
    page = await database.run(
        database.tables_sql, [request.table], remaining=context.remaining, limit=request.limit, offset=request.offset
    )
    if request.table is not None and not page.rows and not request.offset:
        raise SkillError(ErrorKind.NOT_FOUND, "no table or view has that name. Leave out table to list them all.")
    items = [
        Table(name=name, kind=kind, comment=comment, columns=json.loads(columns), foreign_keys=json.loads(keys))
        for name, kind, comment, columns, keys in page.rows
    ]
    next_offset = request.offset + len(items) if page.truncated else None
    return Tables(dialect=database.dialect, items=items, next_offset=next_offset)
