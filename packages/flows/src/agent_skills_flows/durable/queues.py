"""DBOS's queues, which hand each ticket to one worker under limits that all workers share. Every method blocks."""

import re
from collections.abc import Awaitable, Callable, Iterable
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta
from typing import Any

from agent_skills_runtime.config import SkillConfig

from agent_skills_flows.durable.database import FORMAT, Database
from agent_skills_flows.durable.own_dbos import borrow

RUNS_PER_WORKER = 64
"""Of one skill at once. The rest stay in the queue for other workers."""
POLL = 0.1
_LONGEST_RATE_WINDOW = timedelta(days=1)


class Queues:
    """One queue for each major version of a skill. A ticket is a DBOS workflow that lasts one life of a run."""

    def __init__(self, database: Database, redeem: Callable[[str, str], Awaitable[None]], names: list[str]) -> None:
        self.names = names
        self._limits: dict[str, SkillConfig] = {}
        with ExitStack() as stack:
            self._package = stack.enter_context(borrow())
            self._dbos = dbos = self._package.DBOS
            # The version is pinned, since DBOS would leave the tickets of any other to wait for ever.
            config: dict[str, Any] = {"name": "agent-skills", "application_version": f"format-{FORMAT}"}
            config |= {"executor_id": database.owner, "log_level": "CRITICAL", "use_listen_notify": False}
            config["serializer"] = self._package.DBOSPortableJSONSerializer()
            if database.url:
                url = re.sub("^postgres:", "postgresql:", database.url)
                config |= {"system_database_url": url, "dbos_system_schema": "skill_queues", "sys_db_pool_size": 4}
            else:
                config["system_database_url"] = f"sqlite:///{database.file}"
            dbos(config=config)

            async def life(uid: str, ticket: str) -> None:
                await redeem(uid, ticket)

            self._life = dbos.workflow(name="life")(life)
            dbos.listen_queues(names)
            dbos.launch()
            self._open = stack.pop_all()

    def limit(self, name: str, config: SkillConfig) -> None:
        """Make the queue, or change its limits."""
        if self._limits.get(name) != config:
            rate = config.rate_limit
            self._dbos.register_queue(
                name,
                global_concurrency=config.concurrency,
                worker_concurrency=min(config.concurrency, RUNS_PER_WORKER),
                limiter=rate and {"limit": rate.calls, "period": rate.seconds},
                polling_interval_sec=POLL,
                on_conflict="always_update",
            )
            self._limits[name] = config

    def enqueue(self, name: str, uid: str, ticket: str) -> None:
        """Queue a ticket, unless it has been queued before."""
        with self._package.SetWorkflowID(f"{uid}:{ticket}"):
            self._dbos.enqueue_workflow(name, self._life, uid, ticket)

    def held_by(self, owner: str) -> list[tuple[str, str]]:
        """The run and the ticket in each slot that a worker has taken."""
        return [(found[0], found[2]) for found in (id.partition(":") for id in self._ids("PENDING", executor_id=owner))]

    def void(self, tickets: Iterable[tuple[str, str]]) -> None:
        """Free the slots of these tickets."""
        self._dbos.cancel_workflows([f"{uid}:{ticket}" for uid, ticket in tickets])

    def sweep(self) -> None:
        """Delete the used tickets that no rate limit counts any more."""
        before = (datetime.now(UTC) - 2 * _LONGEST_RATE_WINDOW).isoformat()
        while old := self._ids(["SUCCESS", "ERROR", "CANCELLED"], end_time=before, limit=500):
            self._dbos.delete_workflows(old)

    def close(self) -> None:
        """Stop DBOS's threads and close its connections."""
        self._open.close()

    def _ids(self, status: str | list[str], **filters: Any) -> list[str]:
        found = self._dbos.list_workflows(status=status, load_input=False, load_output=False, **filters)
        return [workflow.workflow_id for workflow in found]
