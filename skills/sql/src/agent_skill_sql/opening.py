"""Opens the database that the settings name, importing only its own driver."""

from collections.abc import AsyncIterator
from typing import Annotated

from agent_skills_core import Provide

from agent_skill_sql.database import Database
from agent_skill_sql.settings import SQLITE, SqlSettings


async def open_database(settings: SqlSettings) -> AsyncIterator[Database]:
    """The pool that the package's calls share."""
    database: Database
    if settings.url.get_secret_value().startswith(SQLITE):
        from agent_skill_sql.sqlite import Sqlite

        database = Sqlite(settings)
    else:
        from agent_skill_sql.postgres import Postgres

        database = Postgres(settings)
    try:
        yield database
    finally:
        await database.close()


Pool = Annotated[Database, Provide(open_database)]
