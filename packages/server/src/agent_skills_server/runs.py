"""Durable runs as callers meet them: their own, under their grants and rate limit, and audited."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import TYPE_CHECKING, Any, Literal

from agent_skills_core import ErrorKind, SkillError
from agent_skills_runtime import SkillInfo

from agent_skills_server.access.principal import Principal
from agent_skills_server.gateway import Gateway

if TYPE_CHECKING:
    from agent_skills_flows.run import Run


class RunDesk:
    """One request's way to the runs. Only an admin may name another `owner`. Every method raises `SkillError`."""

    def __init__(self, gateway: Gateway, principal: Principal, via: str, owner: str | None = None) -> None:
        self._gateway = gateway
        self._principal = principal
        self._via = via
        self._admin = principal.role == "admin"
        self._owner = owner if self._admin or owner is not None else principal.name
        self._facts: dict[str, Any] = {}

    async def list(self, skill: str | None, status: str | None, limit: int, offset: int) -> "list[Run]":
        """The newest first. A page is short by the runs whose skill the caller no longer sees."""
        async with self._request("list_runs"):
            found = await self._gateway.runs.list(self._owner, skill, status, limit, offset)
            return [run for run in found if self._sees(run)]

    async def get(self, run_id: str) -> "Run":
        """One run."""
        async with self._request("show_run"):
            return await self._find(run_id)

    async def approve(self, run_id: str, step: str | None, digest: str | None, *, approved: bool) -> "Run":
        """Say yes or no to a step that waits for approval."""
        async with self._request("approve_run" if approved else "refuse_run"):
            run, by = await self._steerable(run_id), self._principal.name
            runs = self._gateway.runs
            return await runs.approve(run.id, step, digest=digest, approved=approved, by=by, caller=run.caller)

    async def resume(
        self, run_id: str, step: str | None, digest: str | None, action: Literal["retry", "skip"], output: Any
    ) -> "Run":
        """Decide about a write that was cut off."""
        async with self._request("resume_run"):
            run, by = await self._steerable(run_id), self._principal.name
            return await self._gateway.runs.resume(
                run.id, step, action=action, output=output, digest=digest, by=by, caller=run.caller
            )

    async def cancel(self, run_id: str) -> "Run":
        """Stop a run."""
        async with self._request("cancel_run"):
            run = await self._steerable(run_id)
            return await self._gateway.runs.cancel(run.id, caller=run.caller)

    async def prune(self, older_than: float) -> int:
        """Delete ended runs, and say how many."""
        async with self._request("prune_runs"):
            if not self._admin:
                raise _forbidden("only an admin may prune runs")
            return await self._gateway.runs.prune(older_than, caller=self._owner)

    def skill_of(self, run: "Run") -> SkillInfo | None:
        """The run's skill as it is served now, if it still is."""
        for name in (f"{run.skill}@{run.version.partition('.')[0]}", run.skill):
            try:
                return self._gateway.runtime.describe(name)
            except SkillError:
                continue
        return None

    @asynccontextmanager
    async def _request(self, action: str) -> AsyncIterator[None]:
        result = "internal"
        try:
            await self._gateway.throttle(self._principal)
            if not self._admin and self._owner != self._principal.name:
                raise _forbidden("only an admin may name another caller")
            yield
            result = "success"
        except SkillError as error:
            result = error.kind.value
            raise
        finally:
            self._gateway.audit.record(self._principal.name, action, result, via=self._via, **self._facts)

    async def _find(self, run_id: str) -> "Run":
        runs = self._gateway.runs
        try:  # Each caller has its own ids, and an admin's own come first.
            run = await runs.get(run_id, self._principal.name if self._owner is None else self._owner)
        except SkillError as error:
            if self._owner is not None or error.kind is not ErrorKind.NOT_FOUND:
                raise
            run = await runs.get(run_id)
        if not self._sees(run):
            raise SkillError(ErrorKind.NOT_FOUND, "the skill of this run is no longer granted to you", applied=False)
        self._facts = {"skill": run.skill, "run": run.id, "owner": run.caller}
        return run

    async def _steerable(self, run_id: str) -> "Run":
        run = await self._find(run_id)
        info = self.skill_of(run)
        if not self._admin and (info is None or not self._principal.may_call(info)):
            raise _forbidden(f"you may see this run, but no longer call {run.skill}. Ask an admin.")
        return run

    def _sees(self, run: "Run") -> bool:
        return self._admin or (info := self.skill_of(run)) is None or self._principal.sees(info)


def _forbidden(message: str) -> SkillError:
    return SkillError(ErrorKind.FORBIDDEN, message, applied=False)
