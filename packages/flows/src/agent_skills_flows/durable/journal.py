"""The steps of one life of a run. A record is found by its step's key, never by the order of calls."""

import asyncio
import json
import math
from dataclasses import dataclass, field
from typing import Any

from agent_skills_flows.durable.database import Row, StorageError
from agent_skills_flows.durable.store import Store

_UPSERT = """
INSERT INTO skill_run_steps (skill, status, lease, detail, output, uid, key) VALUES (?, ?, ?, ?, ?, ?, ?)
ON CONFLICT (uid, key) DO UPDATE SET status = excluded.status, lease = excluded.lease, detail = excluded.detail,
    output = excluded.output WHERE skill_run_steps.status NOT IN ('succeeded', 'failed')"""
_LATE = """
UPDATE skill_run_steps SET status = ?, detail = ?, output = ?
WHERE uid = ? AND key = ? AND lease = ? AND status IN ('running', 'waiting') RETURNING key"""


class Interrupted(Exception):
    """This life cannot go on. It is no `SkillError`, so no flow takes it for a step's failure."""


@dataclass
class Record:
    """One step. `lease` is that of the life that last started it."""

    skill: str
    status: str = "new"
    lease: str | None = None
    detail: dict[str, Any] = field(default_factory=dict)
    output: Any = None


class Journal:
    """Writes records while its lease holds. Steps that finish together share one commit."""

    def __init__(self, store: Store, run: Row) -> None:
        self.records: dict[str, Record] = {}
        self.uid: str = run["uid"]
        self.lease: str = run["lease"]
        self._store = store
        self._unsaved: dict[str, None] = {}
        self._turn = asyncio.Lock()
        self._fault: str | None = None

    async def read(self) -> dict[str, Record]:
        """The records as they are stored."""
        rows = await self._store.db.query("SELECT * FROM skill_run_steps WHERE uid = ?", self.uid, patience=math.inf)
        return {
            row["key"]: Record(
                row["skill"], row["status"], row["lease"], json.loads(row["detail"]), json.loads(row["output"])
            )
            for row in rows
        }

    def note(self, key: str, record: Record) -> None:
        """Store the record with the next commit."""
        self.records[key], self._unsaved[key] = record, None

    async def commit(self) -> None:
        """Store all that was noted. Raises `Interrupted` if the run is no longer this life's to drive."""
        async with self._turn:
            if self._unsaved:
                keys, self._unsaved = self._unsaved, {}
                rows = [_columns(self.records[key], self.uid, key) for key in keys]
                try:
                    if not await self._store.db.transact(lambda: self._write(rows), math.inf):
                        self._fault = "the run was cancelled or taken over"
                except StorageError as error:
                    self._fault = error.message
                except asyncio.CancelledError:  # Others' records are among them, and nobody has seen them stored.
                    self._unsaved = keys | self._unsaved
                    raise
        if self._fault:
            raise Interrupted(self._fault)

    def _write(self, rows: list[tuple[Any, ...]]) -> bool:
        sql = self._store.db.sql
        if self._store.lock(self.uid) == {"status": "running", "lease": self.lease}:
            for row in rows:
                sql(_UPSERT, *row)
            return True
        # What this life started and saw end is still the truth, and spares a person the question.
        for _, status, _, detail, output, uid, key in rows:
            if status in ("succeeded", "failed") and sql(_LATE, status, detail, output, uid, key, self.lease):
                self._store.wake(uid)
        return False


def _columns(record: Record, uid: str, key: str) -> tuple[Any, ...]:
    return record.skill, record.status, record.lease, json.dumps(record.detail), json.dumps(record.output), uid, key
