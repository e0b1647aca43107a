"""Idempotency keys in the state database."""

import json
import time
from contextlib import suppress
from typing import Any, NamedTuple

from agent_skills_core.call import Call
from agent_skills_core.filestore import KEY_LIFETIME

from agent_skills_runtime.state.database import Database, StoreError

_SWEEP_INTERVAL = 3600
_KEY = "caller = ? AND skill = ? AND key = ?"
_RELEASE = f"DELETE FROM idempotency_keys WHERE {_KEY} AND call_id = ?"


class Record(NamedTuple):
    """What an earlier call left under a key. Neither running nor with an outcome, it was cut off."""

    digest: str
    call_id: str
    running: bool
    outcome: dict[str, Any] | None


class KeyStore:
    """A claim names its runtime, so that others can tell a running call from one that was cut off."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._swept = 0.0

    async def claim(self, call: Call, digest: str, *, take_over: bool) -> Record | None:
        """Durably record that `call` is about to run, or return what is already under its key."""
        db, key, call_id, written = self._database, _key(call), call.id, False

        def work() -> Record | None:
            nonlocal written
            self._sweep()
            with db.transaction(json.dumps(key)):
                record = self._read(key)
                if record and written and record.call_id == call_id:  # Only the reply to the commit was lost.
                    return None
                if record and (record.running or record.outcome or not take_over):
                    return record
                db.sql(f"DELETE FROM idempotency_keys WHERE {_KEY}", *key)
                columns = "caller, skill, key, call_id, digest, owner"
                sql = f"INSERT INTO idempotency_keys ({columns}) VALUES (?, ?, ?, ?, ?, ?)"
                db.sql(sql, *key, call_id, digest, db.owner)
                written = True
            return None

        try:
            return await db.run(work)
        except BaseException as error:
            if written or not isinstance(error, StoreError):  # After a cancellation the work may be yet to run.
                db.owe(f"{call.skill}: the end of call {call_id}", lambda: written and db.sql(_RELEASE, *key, call_id))
            raise

    async def surely_unused(self, call: Call) -> bool:
        """Whether no earlier call is known under the key. False if the database cannot say."""
        try:
            return await self._database.run(lambda: self._read(_key(call))) is None
        except StoreError:
            return False

    async def finish(self, call: Call, outcome: dict[str, Any] | None) -> None:
        """Keep the outcome. Only a success ever expires: after anything else the write may or may not have happened."""
        routed = {"answered_by": call.answered_by, "degraded": call.degraded} if call.answered_by else {}
        text = outcome and json.dumps(outcome | routed | {"version": call.version, "attempts": call.attempts})
        expires = time.time() + KEY_LIFETIME if outcome and "data" in outcome else None
        sql = f"UPDATE idempotency_keys SET owner = NULL, outcome = ?, expires = ? WHERE {_KEY} AND call_id = ?"
        await self._settle(call, sql, text, expires)

    async def release(self, call: Call) -> None:
        """Free the key of a call that can safely run again."""
        await self._settle(call, _RELEASE)

    async def _settle(self, call: Call, sql: str, *values: Any) -> None:
        db, values = self._database, (*values, *_key(call), call.id)
        db.owe(f"{call.skill}: the outcome of call {call.id}", lambda: db.sql(sql, *values))
        with suppress(StoreError):  # The caller still needs the result; the claim keeps repeats from running.
            await db.check()

    def _sweep(self) -> None:
        if (now := time.time()) - self._swept > _SWEEP_INTERVAL:
            self._swept = now
            self._database.sql("DELETE FROM idempotency_keys WHERE expires < ?", now)

    def _read(self, key: tuple[str, ...]) -> Record | None:
        db = self._database
        columns = "digest, call_id, owner, outcome"
        sql = f"SELECT {columns} FROM idempotency_keys WHERE {_KEY} AND (expires IS NULL OR expires >= ?)"
        if not (rows := db.sql(sql, *key, time.time())):
            return None
        digest, call_id, owner, outcome = rows[0]
        running = owner is not None and (owner == db.owner or db.holds_lock(owner))
        if owner is not None and not running and db.sql(sql, *key, time.time()) != rows:
            return self._read(key)  # It ended in good order between the two looks.
        return Record(digest, call_id, running, outcome and json.loads(outcome))


def _key(call: Call) -> tuple[str, ...]:
    return call.caller, call.skill, str(call.idempotency_key)
