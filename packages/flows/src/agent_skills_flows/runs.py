"""`Runs`: durable flows and queued calls. Run ids are each caller's own; `caller=None` means any caller."""

from __future__ import annotations

from collections.abc import AsyncIterator, Callable
from typing import Any, Literal, Self

from agent_skills_runtime import Runtime, SkillInfo

from agent_skills_flows.run import Run


class Runs:
    """The runs on a runtime's state folder or database."""

    @classmethod
    def of(cls, runtime: Runtime) -> Self:
        raise NotImplementedError

    async def start(self) -> None: ...
    async def submit(
        self,
        skill: str,
        arguments: Any = None,
        *,
        run_id: str | None = None,
        caller: str = "",
        may_call: Callable[[SkillInfo], bool] | None = None,
    ) -> Run: ...
    async def get(self, run_id: str, caller: str | None = None) -> Run: ...
    async def list(
        self,
        caller: str | None = None,
        skill: str | None = None,
        status: str | None = None,
        limit: int = 50,
        offset: int = 0,
    ) -> list[Run]: ...
    def watch(self, run_id: str, caller: str | None = None) -> AsyncIterator[Run]: ...
    async def wait(self, run_id: str, caller: str | None = None) -> Run: ...
    async def approve(
        self,
        run_id: str,
        step: str | None = None,
        *,
        digest: str | None = None,
        approved: bool = True,
        by: str = "",
        caller: str | None = None,
    ) -> Run: ...
    async def resume(
        self,
        run_id: str,
        step: str | None = None,
        *,
        action: Literal["retry", "skip"] = "retry",
        output: Any = None,
        by: str = "",
        caller: str | None = None,
    ) -> Run: ...
    async def cancel(self, run_id: str, caller: str | None = None) -> Run: ...
    async def prune(self, older_than_seconds: float, caller: str | None = None) -> int: ...
