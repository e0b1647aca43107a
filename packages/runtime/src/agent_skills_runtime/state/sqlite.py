"""The embedded database, shared by every process that uses the state folder."""

from pathlib import Path

from agent_skills_runtime.state.connecting import DURABLE, is_held, opening_sqlite
from agent_skills_runtime.state.database import FORMAT, SCHEMA, Database, StoreError, check_format


class Sqlite(Database):
    """`state.db` in `folder`."""

    def __init__(self, folder: Path) -> None:
        super().__init__()
        self._file, self._owners = folder / "state.db", folder / "owners"

    async def check(self) -> None:
        if self._file.exists():  # Merely looking must not make one.
            await super().check()

    def holds_lock(self, owner: str) -> bool:
        return is_held(self._owners / owner)

    def _connect(self) -> None:
        with opening_sqlite(self._file, self._owners / self.owner, 10, self._open) as self._db:
            check_format(self._file, self.sql("PRAGMA user_version")[0][0])
            self._db.executescript(f"{DURABLE} {SCHEMA} PRAGMA user_version = {FORMAT}")

    def _begin(self, lock: str) -> None:
        self.sql("BEGIN IMMEDIATE")

    def _translate(self, error: Exception) -> StoreError:
        return StoreError(f"the state database failed: {error}")
