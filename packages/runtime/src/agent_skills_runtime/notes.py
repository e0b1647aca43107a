"""Short-lived text values in the state database, for what several processes must agree on."""

import os
import time

from agent_skills_runtime.state.database import Database

_CENTURY = 100 * 365 * 86400.0


class Notes:
    """Each method is atomic across processes, and raises `StoreError` if the database fails."""

    def __init__(self, database: Database) -> None:
        self._query = database.query

    async def add(self, key: str, value: str, lifetime: float) -> bool:
        """Keep `value` for `lifetime` seconds, unless the key is taken. Says whether it was free."""
        now = time.time()
        await self._query("DELETE FROM notes WHERE expires < ?", now)
        sql = "INSERT INTO notes (key, value, expires) VALUES (?, ?, ?) ON CONFLICT DO NOTHING RETURNING key"
        return bool(await self._query(sql, key, value, now + lifetime))

    async def get(self, key: str) -> str | None:
        """The value, if there is one."""
        rows = await self._query("SELECT value FROM notes WHERE key = ? AND expires >= ?", key, time.time())
        return rows[0][0] if rows else None

    async def take(self, key: str) -> str | None:
        """Remove the value and return it. Of several takers, one gets it."""
        rows = await self._query("DELETE FROM notes WHERE key = ? AND expires >= ? RETURNING value", key, time.time())
        return rows[0][0] if rows else None

    async def secret(self, purpose: str) -> bytes:
        """A random key that is made once, and is the same in every process."""
        await self.add(f"secret:{purpose}", os.urandom(32).hex(), _CENTURY)
        return bytes.fromhex(await self.get(f"secret:{purpose}") or "")
