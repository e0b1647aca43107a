"""Skills that query PostgreSQL and SQLite."""

from agent_skills_core import Permissions

from agent_skill_sql.describe import Describe, Tables, describe_sql
from agent_skill_sql.run import Changes, Query, Rows, Statement, execute_sql, query_sql
from agent_skill_sql.settings import SqlSettings

__all__ = [
    "Changes",
    "Describe",
    "Query",
    "Rows",
    "SqlSettings",
    "Statement",
    "Tables",
    "describe_sql",
    "execute_sql",
    "query_sql",
]

# SQLite keeps its journal beside the database, and in WAL mode even a reader makes files there.
PERMISSIONS = Permissions(network=("{url}",), write=("{url}/..",))
