"""The table of runs, and every change of a run's status.

A queued run has a ticket, and only that ticket can claim it. A running one has a lease, and only its holder can
start a step. Both are new for each life, so a worker that was given up for dead can do no harm.
"""

import json
import math
import os
import time
from collections.abc import Callable
from typing import Any

from agent_skills_core import ErrorKind, SkillError
from agent_skills_runtime import Outcome

from agent_skills_flows.durable.database import PATIENCE, Database, Row
from agent_skills_flows.run import Run, StepState, StepStatus

OPEN = "status IN ('queued', 'running', 'waiting')"
MOST_QUEUED = 10_000
"""Of one caller's runs."""
WHOLE_FLOW = "(flow)"
"""The key of a queued flow's own call, which shows only while the flow as a whole waits for approval."""
_QUEUED = "status = 'queued', ticket = ?, dispatched = NULL, owner = NULL, lease = NULL, updated = ?"


def token() -> str:
    """A new id, ticket or lease."""
    return os.urandom(12).hex()


def refusal(kind: ErrorKind, message: str) -> SkillError:
    """The error for a request that changed nothing."""
    return SkillError(kind, message, applied=False)


class Store:
    """Reads and changes runs. A run is known inside by its `uid`, which is never used twice."""

    def __init__(self, database: Database) -> None:
        self.db = database

    async def add(self, run: Row, plan: dict[str, Any]) -> Row:
        """The run with this caller and id: `run`, unless there was one. Raises `SkillError` if the queue is full."""
        now, text = time.time(), json.dumps(plan)
        run = run | {"created": now, "updated": now}

        def work() -> Row:
            insert = f"INSERT INTO skill_runs ({', '.join(run)}) VALUES ({', '.join('?' * len(run))})"
            if self.db.sql(f"{insert} ON CONFLICT DO NOTHING RETURNING uid", *run.values()):
                if "flow" not in plan:  # A flow that is called directly does not stay in the queue.
                    self._check_room(run["caller"])
                self.db.sql("INSERT INTO skill_run_plans VALUES (?, ?)", run["uid"], text)
            return self.db.sql("SELECT * FROM skill_runs WHERE id = ? AND caller = ?", run["id"], run["caller"])[0]

        return await self.db.transact(work)

    def _check_room(self, caller: str) -> None:
        count = "SELECT COUNT(*) AS queued FROM skill_runs WHERE status = 'queued' AND caller = ?"
        if self.db.sql(count, caller)[0]["queued"] > MOST_QUEUED:
            message = f"you have {MOST_QUEUED} runs queued, which is the limit. Wait for a worker, or cancel some."
            raise refusal(ErrorKind.RATE_LIMITED, message)

    async def row(self, uid: str, patience: float = PATIENCE) -> Row:
        """The run as it is now. Raises `SkillError` if it was pruned."""
        if rows := await self.db.query("SELECT * FROM skill_runs WHERE uid = ?", uid, patience=patience):
            return rows[0]
        raise refusal(ErrorKind.NOT_FOUND, "the run was pruned")

    async def select(self, limit: int, offset: int = 0, **equal: str | None) -> list[Row]:
        """The newest runs whose columns have these values. None stands for any."""
        given = {column: value for column, value in equal.items() if value is not None}
        if not all(value.isprintable() for value in given.values()):
            return []
        where = " AND ".join(["1 = 1", *(f"{column} = ?" for column in given)])
        statement = f"SELECT * FROM skill_runs WHERE {where} ORDER BY created DESC, uid LIMIT ? OFFSET ?"
        return await self.db.query(statement, *given.values(), limit, offset)

    async def find(self, run_id: str, caller: str | None) -> Row:
        """The one run with this id. Raises `SkillError`."""
        rows = await self.select(2, id=run_id, caller=caller)
        if not rows:
            raise refusal(ErrorKind.NOT_FOUND, f'there is no run "{run_id[:80]}"')
        if len(rows) > 1:
            raise refusal(ErrorKind.CONFLICT, f'several callers have a run "{run_id}". Name the caller.')
        return rows[0]

    async def view(self, row: Row) -> Run:
        """The run as callers see it."""
        found = await self.db.query("SELECT key, skill, status, detail FROM skill_run_steps WHERE uid = ?", row["uid"])
        found = [step for step in found if step["key"] != WHOLE_FLOW or step["status"] == "waiting"]
        steps = sorted((_state(step, row) for step in found), key=lambda step: step.started or step.ended or 0)
        outcome = row["outcome"] and json.loads(row["outcome"])
        if outcome:
            outcome = Outcome(**outcome | {"error": outcome["error"] and SkillError.from_json(outcome["error"])})
        plain = (row[name] for name in ("id", "skill", "version", "caller", "status", "created", "updated"))
        return Run(*plain, outcome=outcome, graph=json.loads(row["graph"]), steps=steps)  # type: ignore[misc]

    async def plan(self, uid: str) -> dict[str, Any]:
        """What the run was started with."""
        rows = await self.db.query("SELECT plan FROM skill_run_plans WHERE uid = ?", uid, patience=math.inf)
        return dict(json.loads(rows[0]["plan"]))

    async def replan(self, uid: str, plan: dict[str, Any], needs: list[str]) -> None:
        """Replace the plan of a queued flow with one that holds the flow's text."""

        def work() -> None:
            self.db.sql("UPDATE skill_runs SET needs = ? WHERE uid = ?", json.dumps(needs), uid)
            self.db.sql("UPDATE skill_run_plans SET plan = ? WHERE uid = ?", json.dumps(plan), uid)

        await self.db.transact(work, math.inf)

    async def claim(self, uid: str, ticket: str, lease: str) -> Row | None:
        """Take a queued run, if the ticket is still good."""
        rows = await self.db.query(
            "UPDATE skill_runs SET status = 'running', owner = ?, lease = ?, updated = ? "
            "WHERE uid = ? AND (status = 'queued' AND ticket = ? OR status = 'running' AND lease = ?) RETURNING *",
            *(self.db.owner, lease, time.time(), uid, ticket, lease),
            patience=math.inf,
        )
        return rows[0] if rows else None

    async def take_from(self, owner: str) -> None:
        """Queue the runs that a dead runtime was driving."""
        await self.requeue("status = 'running' AND owner = ?", owner)

    async def requeue(self, where: str, *values: Any) -> None:
        """Give a new ticket to the runs that match."""
        await self.db.query(f"UPDATE skill_runs SET {_QUEUED} WHERE {where}", token(), time.time(), *values)

    async def leave(self, uid: str, lease: str, status: str, answers: int, outcome: Outcome | None = None) -> None:
        """End a life. A run that was to wait is queued instead if an answer has just come."""
        text, mine = outcome and json.dumps(outcome.to_json()), "uid = ? AND lease = ? AND status = 'running'"

        def work() -> None:
            if status != "queued":
                change = "status = ?, outcome = ?, updated = ?, owner = NULL, lease = NULL"
                statement = f"UPDATE skill_runs SET {change} WHERE {mine} AND (? OR answers = ?)"
                self.db.sql(statement, status, text, time.time(), uid, lease, outcome is not None, answers)
            self.db.sql(f"UPDATE skill_runs SET {_QUEUED} WHERE {mine}", token(), time.time(), uid, lease)

        await self.db.transact(work, math.inf)

    def lock(self, uid: str) -> Row | None:
        """Inside a transaction, keep others from changing the run or its steps."""
        statement = "UPDATE skill_runs SET updated = ? WHERE uid = ? RETURNING status, lease"
        return next(iter(self.db.sql(statement, time.time(), uid)), None)

    def wake(self, uid: str) -> None:
        """Inside a transaction, tell the run that one of its steps need wait no longer."""
        self.db.sql("UPDATE skill_runs SET answers = answers + 1 WHERE uid = ?", uid)
        self.db.sql(f"UPDATE skill_runs SET {_QUEUED} WHERE uid = ? AND status = 'waiting'", token(), time.time(), uid)

    async def answer(self, run: Row, choose: Callable[[dict[str, Any]], str], answer: dict[str, Any]) -> None:
        """Answer the step that `choose` picks from the open questions, which it gets by key."""
        uid, answer = run["uid"], answer | {"id": token()}

        def work() -> None:
            status = (self.lock(uid) or run)["status"]
            rows = self.db.sql("SELECT key, detail FROM skill_run_steps WHERE uid = ? AND status = 'waiting'", uid)
            details = {row["key"]: json.loads(row["detail"]) for row in rows}
            if any(detail.get("answer") == answer for detail in details.values()):
                return
            if status not in ("queued", "running", "waiting"):
                raise refusal(ErrorKind.CONFLICT, f'run "{run["id"]}" has ended: it is {status}')
            key = choose({key: detail["question"] for key, detail in details.items() if not detail.get("answer")})
            detail = json.dumps(details[key] | {"answer": answer, "by": answer["by"]})
            self.db.sql("UPDATE skill_run_steps SET detail = ? WHERE uid = ? AND key = ?", detail, uid, key)
            self.wake(uid)

        await self.db.transact(work)

    async def cancel(self, run: Row) -> None:
        """End the run, unless it has ended."""
        error = SkillError(ErrorKind.REJECTED, f'run "{run["id"]}" was cancelled')
        outcome = json.dumps(Outcome("error", None, error, run["skill"], run["version"], run["id"]).to_json())
        statement = f"UPDATE skill_runs SET status = 'cancelled', outcome = ?, updated = ? WHERE uid = ? AND {OPEN}"
        await self.db.query(statement, outcome, time.time(), run["uid"])

    async def delete(self, uid: str) -> None:
        """Forget a run."""
        tables = ("skill_runs", "skill_run_steps", "skill_run_plans")
        await self.db.transact(lambda: [self.db.sql(f"DELETE FROM {table} WHERE uid = ?", uid) for table in tables])


def _state(step: Row, run: Row) -> StepState:
    detail = json.loads(step["detail"])
    status: StepStatus = "running" if step["status"] == "new" else step["status"]
    error = SkillError.from_json(detail["error"]) if "error" in detail else None
    if run["outcome"] and status in ("running", "waiting"):
        unknown = status == "running" or detail["question"]["kind"] == "cut_off"
        status = "failed" if unknown else "skipped"
        error = SkillError(ErrorKind.CRASHED, "the run ended before this step's result was known") if unknown else None
    elif status == "waiting" and detail.get("answer"):
        status = "running"
    question = detail["question"] if status == "waiting" else None
    times = detail.get("started"), detail.get("ended")
    return StepState(step["key"], step["skill"], status, *times, error, question, detail.get("by"))
