"""What the two databases share: the deadline, and the limit on statements at once."""

import asyncio
import time
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from agent_skills_core import ErrorKind, SkillError

from agent_skill_sql.settings import SqlSettings
from agent_skill_sql.statements import bind, split_verb
from agent_skill_sql.values import Page, Parameter

TOO_SLOW = "the statement took too long and was cancelled. Narrow it, or filter on an indexed column."


@dataclass
class Job:
    """One statement on its way through a database."""

    verb: str
    sql: str
    values: list[Any]
    write: bool
    offset: int
    limit: int
    deadline: float
    trusted: bool = False
    committing: bool = False

    @property
    def milliseconds(self) -> int:
        """The time left. Never 0, which a database reads as no limit."""
        return max(1, int((self.deadline - time.monotonic()) * 1000))


class Database(ABC):
    """A pool of connections that runs each statement in a transaction of its own."""

    dialect: str
    sign: str
    tables_sql: str
    """Lists name, kind, comment, columns and foreign keys of the table named $1, or of all."""

    def __init__(self, settings: SqlSettings) -> None:
        self.settings = settings
        self._slots = asyncio.Semaphore(settings.pool_size)

    async def run(
        self,
        sql: str,
        parameters: Sequence[Parameter] | Mapping[str, Parameter],
        *,
        remaining: float,
        limit: int,
        offset: int = 0,
        write: bool = False,
    ) -> Page:
        """Run one statement, and stop just before the host would: only here is it known whether it was committed."""
        trusted = sql is self.tables_sql
        verb, sql = split_verb(sql)
        job = Job(verb, *bind(sql, parameters, self.sign), write, offset, limit, time.monotonic() + remaining * 0.95)
        job.trusted = trusted
        try:
            async with asyncio.timeout(remaining * 0.95), self._slots:
                job.deadline = min(job.deadline, time.monotonic() + self.settings.statement_timeout)
                return await self._run(job)
        except TimeoutError:
            if job.committing:
                raise SkillError(ErrorKind.TIMEOUT, "no answer to the commit. The change may have been made.") from None
            raise SkillError(ErrorKind.TIMEOUT, TOO_SLOW, applied=False) from None

    @abstractmethod
    async def _run(self, job: Job) -> Page:
        """Run the job, and stop the database's work if cancelled."""

    @abstractmethod
    async def close(self) -> None:
        """Close the idle connections."""
