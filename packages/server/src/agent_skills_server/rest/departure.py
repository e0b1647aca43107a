"""Stops work that nobody waits for any more."""

import asyncio

from starlette.types import Receive

_PATIENCE = 0.05


class StopOnDisconnect:
    """Leaves its block quietly if the client goes away. Enter it after the body was read.

    Watching takes a task, so it begins only once a call has proved slow.
    """

    __slots__ = ("_gone", "_pending", "_receive", "_task")

    def __init__(self, receive: Receive) -> None:
        self._receive = receive
        self._gone = False

    def __enter__(self) -> None:
        task = asyncio.current_task()
        assert task is not None
        self._task = task
        self._pending: asyncio.TimerHandle | asyncio.Task[None] = task.get_loop().call_later(_PATIENCE, self._begin)

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> bool:
        self._pending.cancel()
        return self._gone and self._task.uncancel() == 0 and kind is asyncio.CancelledError

    def _begin(self) -> None:
        self._pending = asyncio.create_task(self._watch())

    async def _watch(self) -> None:
        while (await self._receive())["type"] != "http.disconnect":
            pass
        self._gone = True
        self._task.cancel()
