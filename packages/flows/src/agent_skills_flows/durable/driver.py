"""The lives that one runtime is driving."""

import asyncio
from collections.abc import Callable
from contextvars import Context

from agent_skills_core import ErrorKind
from agent_skills_core.call import Progress
from agent_skills_runtime import Runtime

from agent_skills_flows.durable.database import Row
from agent_skills_flows.durable.life import TICK, Life
from agent_skills_flows.durable.plan import missing
from agent_skills_flows.durable.store import Store, refusal, token

Listener = Callable[[Progress], None] | None


class Driver:
    """Each life is a task of its own, so that a caller who leaves cuts no write off."""

    def __init__(self, runtime: Runtime, store: Store) -> None:
        self.runtime, self.store = runtime, store
        self.closed = False
        self._lives: dict[asyncio.Task[None], Life] = {}

    async def redeem(self, uid: str, ticket: str, on_progress: Listener = None) -> None:
        """Claim a queued run and drive it, if the ticket is still good."""
        # A claim that nobody acts on would leave the run with a live owner for ever.
        claim = asyncio.ensure_future(self.store.claim(uid, ticket, token()))
        try:
            run = await asyncio.shield(claim)
        except asyncio.CancelledError:
            if run := await claim:
                await self.store.leave(uid, run["lease"], "queued", run["answers"])
            raise
        if run:
            await self.drive(run, on_progress)

    async def drive(self, run: Row, on_progress: Listener = None) -> None:
        """Drive a claimed run. Cancelling hands it back to the queue."""
        life = Life(self.runtime, self.store, run, on_progress)
        task = asyncio.create_task(life.run(), context=Context())
        self._lives[task] = life
        task.add_done_callback(self._lives.pop)
        if self.closed:
            life.stop()
        try:
            await asyncio.shield(task)
        finally:
            life.stop()

    async def finish(self, run: Row, *, take: bool, on_progress: Listener = None) -> Row:
        """The run once it has ended or waits for a person. With `take`, drive it unless a live runtime does."""
        while run["status"] in ("queued", "running"):
            if self.closed:
                raise refusal(ErrorKind.UNAVAILABLE, f'the runtime is closed. The run "{run["id"]}" can be resumed.')
            if run["status"] == "queued" and take:
                if lacking := missing(self.runtime, run):
                    message = f'the run "{run["id"]}" stays queued, since it needs {", ".join(lacking)}'
                    raise refusal(ErrorKind.MISCONFIGURED, f"{message}. Install that, or cancel the run.")
                await self.redeem(run["uid"], run["ticket"], on_progress)
            elif run["status"] == "running" and await self.store.db.dead(run["owner"]):
                await self.store.take_from(run["owner"])
            else:
                await asyncio.sleep(TICK / 2)
            if not self.closed:
                run = await self.store.row(run["uid"])
        return run

    async def aclose(self, seconds: float) -> None:
        """Hand every run back."""
        self.closed = self.store.db.give_up = True
        for life in self._lives.values():
            life.grace = seconds
            life.stop()
        await asyncio.gather(*self._lives, return_exceptions=True)
