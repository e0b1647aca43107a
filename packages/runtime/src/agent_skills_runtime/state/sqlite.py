"""The embedded database, shared by every process that uses the state folder."""

import sqlite3
from contextlib import closing
from pathlib import Path

from agent_skills_runtime.state.database import FORMAT, SCHEMA, Database, StoreError, check_format


class Sqlite(Database):
    """`state.db` in `folder`."""

    def __init__(self, folder: Path) -> None:
        super().__init__()
        self._folder, self._file, self._owners = folder, folder / "state.db", folder / "owners"

    async def check(self) -> None:
        if self._file.exists():  # Merely looking must not make one.
            await super().check()

    def holds_lock(self, owner: str) -> bool:
        from filelock import FileLock, Timeout

        try:
            with FileLock(self._owners / owner, blocking=False):
                pass
        except Timeout:
            return True
        (self._owners / owner).unlink(missing_ok=True)
        return False

    def _connect(self) -> None:
        from filelock import FileLock  # Slow to import, and most runs use no key.

        self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._owners.mkdir(exist_ok=True)
        with FileLock(self._folder / "state.lock", timeout=10):  # Switching to WAL does not wait for a busy database.
            self._file.touch(0o600)  # It holds results, and the folder may be older and open to others.
            self._db = self._open.enter_context(closing(sqlite3.connect(self._file, timeout=10, isolation_level=None)))
            check_format(self._file, self.sql("PRAGMA user_version")[0][0])
            self._db.executescript(
                f"PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; {SCHEMA} PRAGMA user_version = {FORMAT}"
            )
        self._open.callback((self._owners / self.owner).unlink, missing_ok=True)
        self._open.enter_context(FileLock(self._owners / self.owner))

    def _begin(self, lock: str) -> None:
        self.sql("BEGIN IMMEDIATE")

    def _translate(self, error: Exception) -> StoreError:
        return StoreError(f"the state database failed: {error}")
