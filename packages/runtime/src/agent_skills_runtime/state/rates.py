"""Rate limits that all machines count together, in microseconds on the database's clock."""

from agent_skills_runtime.config import Rate
from agent_skills_runtime.state.database import Database

_SWEEP_INTERVAL = 600_000_000


def spend(whole_at: int, now: int, rate: Rate) -> tuple[int, float]:
    """Take one call from a token bucket. Gives when it is whole again, and the seconds to wait if it was empty."""
    period = int(rate.seconds * 1e6)
    whole_at = min(max(whole_at, now), now + period)  # The upper bound matters once the clock has been set back.
    spent = whole_at + period // rate.calls
    wait = spent - now - period
    return (whole_at, wait / 1e6) if wait > 0 else (spent, 0.0)


class SharedRates:
    """The async methods raise `StoreError` if the database fails."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._swept = 0

    async def take(self, caller: str, rate: Rate) -> float:
        """Spend one call of the caller's token bucket and return 0, or return the seconds until there is one."""
        db, name = self._database, f"{rate.calls}/{rate.seconds}/{caller}"

        def work() -> float:
            with db.transaction(f"allowance:{name}"):
                now, rows = self._now(), db.sql("SELECT whole_at FROM allowances WHERE name = ?", name)
                whole_at, wait = spend(rows[0][0] if rows else 0, now, rate)
                upsert = "ON CONFLICT (name) DO UPDATE SET whole_at = excluded.whole_at"
                db.sql(f"INSERT INTO allowances VALUES (?, ?) {upsert}", name, whole_at)
            if now - self._swept > _SWEEP_INTERVAL:
                self._swept = now
                db.sql("DELETE FROM allowances WHERE whole_at < ?", now)
            return wait

        return await db.run(work)

    async def begin(self, skill: str, rate: Rate, turn: str) -> float:
        """Record a start under the name `turn` and return 0, or return the seconds until the window has room."""
        db = self._database

        def work() -> float:
            with db.transaction(f"turns:{skill}"):
                now = self._now()
                since = now - int(rate.seconds * 1e6)
                db.sql("DELETE FROM turns WHERE (skill = ? AND began <= ?) OR id = ?", skill, since, turn)
                newest = "SELECT began FROM turns WHERE skill = ? ORDER BY began DESC LIMIT 1 OFFSET ?"
                if full := db.sql(newest, skill, rate.calls - 1):
                    return float(full[0][0] - since) / 1e6
                db.sql("INSERT INTO turns VALUES (?, ?, ?)", turn, skill, now)
            return 0.0

        return await db.run(work)

    def give_back(self, turn: str) -> None:
        """Forget a start that did not happen."""
        self._database.owe("an unused turn", lambda: self._database.sql("DELETE FROM turns WHERE id = ?", turn))

    def _now(self) -> int:
        return int(self._database.sql("SELECT extract(epoch FROM clock_timestamp()) * 1000000")[0][0])
