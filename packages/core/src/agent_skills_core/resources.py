"""Opens each provided resource once, and closes them all at shutdown."""

import asyncio
import contextvars
import inspect
import logging
from collections.abc import AsyncIterator, Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractAsyncContextManager, AbstractContextManager, asynccontextmanager, contextmanager
from typing import Any

from agent_skills_core.errors import ErrorKind, SkillError

CLOSE_TIMEOUT = 5.0
_logger = logging.getLogger("agent_skills")


class Resources:
    """The open resources of one package, by factory."""

    def __init__(self) -> None:
        self.ready: dict[Callable[..., Any], Any] = {}
        self._holders: dict[Callable[..., Any], _Holder] = {}

    async def open(self, factory: Callable[..., Any], arguments: dict[str, Any]) -> Any:
        """The factory's resource. Concurrent callers share one opening, and a failed one is not remembered."""
        holder = self._holders.get(factory)
        if holder is None or holder.failed:
            self._holders.pop(factory, None)  # Order of opening decides order of closing.
            holder = self._holders[factory] = _Holder(factory, arguments, self.ready)
        return await holder.value()

    async def aclose(self) -> None:
        """Close in reverse order of opening. One that fails or hangs does not keep the others open."""
        self.ready.clear()
        while self._holders:
            await self._holders.popitem()[1].close()


class _Holder:
    """Enters and leaves the context manager in one task of its own, as task groups inside it require."""

    def __init__(self, factory: Callable[..., Any], arguments: dict[str, Any], ready: dict[Any, Any]) -> None:
        self.failed = False
        self._ready = ready
        self._settled = asyncio.Event()
        self._closing = asyncio.Event()
        self._waiters = 0
        self._value: Any = None
        self._error: BaseException | None = None
        self._task = asyncio.create_task(self._hold(factory, arguments), context=contextvars.Context())
        self._task.add_done_callback(self._release_waiters)

    async def value(self) -> Any:
        self._waiters += 1
        try:
            await self._settled.wait()
        finally:
            self._waiters -= 1
            if not self._waiters and not self._settled.is_set():  # A hung opening must not hold up later calls.
                self.failed = True
                self._closing.set()
                self._task.cancel()
        if self._error is not None:
            raise self._error
        return self._value

    async def close(self) -> None:
        self._closing.set()
        if not self._settled.is_set():
            self._task.cancel()
        await asyncio.wait([self._task], timeout=CLOSE_TIMEOUT)
        self._task.cancel()

    async def _hold(self, factory: Callable[..., Any], arguments: dict[str, Any]) -> None:
        try:
            async with _entered(factory, arguments) as self._value:
                if self._closing.is_set():
                    return
                self._ready[factory] = self._value
                self._settled.set()
                try:
                    await self._closing.wait()
                finally:  # Also when a task inside the resource fails: the next call then opens a new one.
                    self.failed = True
                    self._ready.pop(factory, None)
        except (Exception, SystemExit) as error:
            if self._settled.is_set():
                _logger.warning("closing %s failed with %s", getattr(factory, "__name__", ""), type(error).__name__)
            else:
                self.failed, self._error = True, error
                self._settled.set()

    def _release_waiters(self, _: object) -> None:
        if not self._settled.is_set():
            self.failed = True
            self._error = SkillError(ErrorKind.UNAVAILABLE, "a resource was closed while it opened. Try again.")
            self._settled.set()


@asynccontextmanager
async def _entered(factory: Callable[..., Any], arguments: dict[str, Any]) -> AsyncIterator[Any]:
    if inspect.isasyncgenfunction(factory):
        factory = asynccontextmanager(factory)
    elif inspect.isgeneratorfunction(factory):
        factory = contextmanager(factory)
    manager = factory(**arguments)
    if isinstance(manager, AbstractAsyncContextManager):
        async with manager as value:
            yield value
    else:
        # One thread enters and leaves, so an opening that nobody waits for any more is still closed.
        thread = ThreadPoolExecutor(1, "skill-resource")
        opening = thread.submit(manager.__enter__)
        opened = False
        try:
            value = await asyncio.wrap_future(opening)
            opened = True
            yield value
        finally:
            closing = thread.submit(_leave, manager, opening)
            thread.shutdown(wait=False)
            if opened:
                await asyncio.wrap_future(closing)


def _leave(manager: AbstractContextManager[Any], opening: Future[Any]) -> None:
    if not opening.cancelled() and opening.exception() is None:
        manager.__exit__(None, None, None)
