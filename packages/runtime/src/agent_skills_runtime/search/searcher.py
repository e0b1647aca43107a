"""Keeps an index of the registry in service."""

import asyncio
from dataclasses import replace
from typing import TYPE_CHECKING

from agent_skills_core import ErrorKind, SkillError

from agent_skills_runtime.package import Grants
from agent_skills_runtime.registry import Registry
from agent_skills_runtime.search.match import Match

if TYPE_CHECKING:
    from agent_skills_runtime.search.index import Index

QUERY_LIMIT = 10_000


class Searcher:
    """Indexes on a thread, at the first search of each registry."""

    def __init__(self) -> None:
        self._index: Index | None = None
        self._building: tuple[Registry, asyncio.Task[Index]] | None = None

    async def search(self, registry: Registry, query: str, limit: int, may_call: Grants | None) -> list[Match]:
        """See `Runtime.search`."""
        if len(query) > QUERY_LIMIT:
            raise SkillError(ErrorKind.INVALID_INPUT, f"the query is over {QUERY_LIMIT:,} characters", applied=False)
        if limit < 1:
            raise SkillError(ErrorKind.INVALID_INPUT, "the limit must be at least 1", applied=False)
        if self._building is None or self._building[0] is not registry:
            self._building = registry, asyncio.create_task(asyncio.to_thread(self._build, registry))
        try:
            index = await asyncio.shield(self._building[1])  # Other searches may be waiting for it too.
        except Exception:
            self._building = None
            raise
        granted = None if may_call is None else [may_call(info) for info in index.skills]
        if index.embedder.model:
            found = await asyncio.to_thread(index.rank, query, limit, granted)
        else:
            found = index.rank(query, limit, granted)
        return [replace(m, info=registry.by_name[m.info.pin].seen_by(may_call)) for m in found]

    def _build(self, registry: Registry) -> "Index":
        from agent_skills_runtime.search.index import Index

        # All callers share the index, so it holds only what each of them may see of a contract.
        skills = [route.seen_by(lambda _: False) for route in registry.routes]
        self._index = index = Index(skills, registry.config.search, self._index)
        return index
