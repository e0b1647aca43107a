"""Takes queued runs, and those of runtimes that have died."""

import asyncio
import logging
import time
from contextlib import suppress
from contextvars import Context

from agent_skills_runtime.config import SkillConfig
from agent_skills_runtime.state.connecting import reason_of

from agent_skills_flows.durable.driver import Driver
from agent_skills_flows.durable.plan import missing
from agent_skills_flows.durable.queues import POLL, Queues

_PATROL, _SWEEP = 1.0, 3600.0
_logger = logging.getLogger("agent_skills.runs")


class Worker:
    """DBOS is loaded when there is first something to queue, so a host without runs pays next to nothing."""

    def __init__(self, driver: Driver) -> None:
        self._driver, self._runtime, self._store, self._db = driver, driver.runtime, driver.store, driver.store.db
        self._loop = asyncio.get_running_loop()
        self._queues: Queues | None = None
        self._lives: dict[tuple[str, str], asyncio.Task[None]] = {}
        self._strays: set[tuple[str, str]] = set()
        self._patrolled = self._swept = -_SWEEP
        self._stop = asyncio.Event()
        self._task = asyncio.create_task(self._work(), context=Context())

    async def aclose(self) -> None:
        """Take nothing more. Other workers free the slots that this one still holds."""
        self._stop.set()
        await self._task
        await asyncio.gather(*self._lives.values(), return_exceptions=True)
        if self._queues:
            await asyncio.to_thread(self._queues.close)

    async def _work(self) -> None:
        said = ""
        while not self._stop.is_set():
            pause = POLL
            try:
                if time.monotonic() - self._patrolled >= _PATROL:
                    await self._patrol()
                await self._dispatch()
                said = ""
            except Exception as error:  # A worker outlives any trouble with the database.
                if said != (said := reason_of(error, self._db.url)) and not self._driver.closed:
                    _logger.warning("runs cannot be taken for now: %s", said)
                pause = _PATROL
            with suppress(TimeoutError):
                await asyncio.wait_for(self._stop.wait(), pause)

    async def _dispatch(self) -> None:
        # A caller who waits claims its run at once, and that alone should not load DBOS.
        statement = (
            "SELECT DISTINCT queue, needs FROM skill_runs WHERE status = 'queued' AND updated NOT BETWEEN ? AND ?"
        )
        for kind in await self._db.query(statement, time.time() - POLL / 2, time.time()):
            if missing(self._runtime, kind) or self._driver.closed:
                continue
            name, queues = kind["queue"], await self._listening(kind["queue"])
            config = self._runtime.config.skill.get(name.partition("@")[0], SkillConfig())
            await asyncio.to_thread(queues.limit, name, config)
            fresh = "status = 'queued' AND dispatched IS NULL AND queue = ? AND needs = ? ORDER BY created LIMIT 100"
            for run in await self._db.query(f"SELECT uid, ticket FROM skill_runs WHERE {fresh}", name, kind["needs"]):
                await asyncio.to_thread(queues.enqueue, name, run["uid"], run["ticket"])
                statement = "UPDATE skill_runs SET dispatched = ticket WHERE uid = ? AND ticket = ?"
                await self._db.query(statement, run["uid"], run["ticket"])

    async def _listening(self, *wanted: str) -> Queues:
        if self._queues is None or not set(wanted) <= set(self._queues.names):
            names = {*wanted, *(info.pin for info in self._runtime.skills())}
            if old := self._queues:  # DBOS takes its list of queues once. Lives go on meanwhile.
                self._queues, names = None, names | set(old.names)
                await asyncio.to_thread(old.close)
            await self._enrol()
            self._queues = await asyncio.to_thread(Queues, self._db, self._from_dbos, sorted(names))
        return self._queues

    async def _enrol(self) -> None:
        await self._db.query("INSERT INTO skill_run_workers VALUES (?) ON CONFLICT DO NOTHING", self._db.owner)

    async def _from_dbos(self, uid: str, ticket: str) -> None:
        await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(self._attend(uid, ticket), self._loop))

    async def _attend(self, uid: str, ticket: str) -> None:
        key = uid, ticket
        if self._driver.closed:
            await asyncio.Future()  # The ticket stays taken, and so is replaced by whoever finds this worker gone.
        if key not in self._lives:
            self._lives[key] = asyncio.create_task(self._redeem(uid, ticket), context=Context())
            self._lives[key].add_done_callback(lambda _: self._lives.pop(key))
        await asyncio.shield(self._lives[key])

    async def _redeem(self, uid: str, ticket: str) -> None:
        try:
            if not missing(self._runtime, await self._store.row(uid)):
                await self._driver.redeem(uid, ticket)
        finally:
            await self._replace([(uid, ticket)])

    async def _replace(self, tickets: list[tuple[str, str]]) -> None:
        for uid, ticket in tickets:
            await self._store.requeue("uid = ? AND ticket = ? AND status = 'queued'", uid, ticket)

    async def _patrol(self) -> None:
        self._patrolled = time.monotonic()
        for row in await self._db.query("SELECT DISTINCT owner FROM skill_runs WHERE status = 'running'"):
            if await self._db.dead(row["owner"]):
                await self._store.take_from(row["owner"])
        if (queues := self._queues) is None:
            return
        owners = {row["owner"] for row in await self._db.query("SELECT owner FROM skill_run_workers")}
        if self._db.owner not in owners:
            await self._enrol()
        for owner in owners:
            if await self._db.dead(owner):
                await self._free(queues, await asyncio.to_thread(queues.held_by, owner))
                await self._db.query("DELETE FROM skill_run_workers WHERE owner = ?", owner)
        # A ticket that was taken just as the connection broke never arrives.
        strays = set(await asyncio.to_thread(queues.held_by, self._db.owner)) - self._lives.keys()
        await self._free(queues, [*strays & self._strays])
        self._strays = strays
        if self._patrolled - self._swept >= _SWEEP:
            self._swept = self._patrolled
            await asyncio.to_thread(queues.sweep)

    async def _free(self, queues: Queues, tickets: list[tuple[str, str]]) -> None:
        if tickets:
            await self._replace(tickets)
            await asyncio.to_thread(queues.void, tickets)
