import asyncio
import threading
from contextlib import nullcontext
from typing import Annotated

import pytest
from agent_skills_core import Effect, Input, Output, Provide, Settings, SkillError, resources, skill
from agent_skills_core.resources import Resources
from agent_skills_core.testing import Harness


async def test_resources_open_once_nest_and_close_in_reverse(caplog):
    events = []

    class Where(Settings):
        host: str = "db"

    def pool(where: Where):
        events.append("open")
        yield where.host
        events.append("close pool")

    async def client(host: Annotated[str, Provide(pool)]):
        yield host.encode()
        events.append("close client")
        raise OSError("hunter2")

    @skill(effect=Effect.READ)
    async def use(request: Input, *, name: Annotated[bytes, Provide(client)]) -> Output:
        events.append(name)
        return Output()

    async with Harness(use) as harness:
        await asyncio.gather(harness.call({}), harness.call({}))
        await harness.call({})
    async with Harness(use, overrides={bytes: b"fake"}) as harness:
        await harness.call({})
    assert events == ["open", b"db", b"db", b"db", "close client", "close pool", b"fake"]
    assert "OSError" in caplog.text and "hunter2" not in caplog.text
    assert "host" in use.spec().settings_schema["properties"]


@pytest.mark.parametrize(("fault", "seen"), [(OSError, OSError), (asyncio.CancelledError, SkillError)])
async def test_failed_opening_is_not_remembered(fault, seen):
    faults = [fault]

    def factory():
        if faults:
            raise faults.pop()
        return nullcontext(1)

    held = Resources()
    with pytest.raises(seen):
        await held.open(factory, {})
    assert await held.open(factory, {}) == 1
    await held.aclose()


async def test_one_cancelled_caller_does_not_spoil_a_shared_opening():
    entered, gate = asyncio.Event(), asyncio.Event()

    async def factory():
        entered.set()
        await gate.wait()
        yield 1

    held = Resources()
    first, second = (asyncio.create_task(held.open(factory, {})) for _ in range(2))
    await entered.wait()
    first.cancel()
    await asyncio.wait([first])
    gate.set()
    assert await second == 1
    await held.aclose()


async def test_shutdown_releases_callers_of_a_hung_opening():
    entered = asyncio.Event()

    async def factory():
        entered.set()
        yield await asyncio.Future()

    held = Resources()
    waiter = asyncio.create_task(held.open(factory, {}))
    await entered.wait()
    await held.aclose()
    with pytest.raises(SkillError, match="closed while it opened"):
        await waiter


async def test_abandoned_sync_opening_is_still_closed():
    entered, gate, closed = threading.Event(), threading.Event(), threading.Event()

    class Slow:
        def __enter__(self):
            entered.set()
            gate.wait(30)

        def __exit__(self, *exc_info):
            closed.set()

    held = Resources()
    waiter = asyncio.create_task(held.open(Slow, {}))
    await asyncio.to_thread(entered.wait, 30)
    waiter.cancel()
    await asyncio.wait([waiter])
    await held.aclose()
    gate.set()
    assert await asyncio.to_thread(closed.wait, 30)
    assert not held.ready


async def test_resource_whose_background_task_dies_is_opened_again():
    dead = asyncio.Event()

    async def factory():
        trigger = asyncio.Event()

        async def reader():
            await trigger.wait()
            raise OSError

        try:
            async with asyncio.TaskGroup() as group:
                task = group.create_task(reader())
                yield trigger
                task.cancel()
        finally:
            dead.set()

    held = Resources()
    first = await held.open(factory, {})
    first.set()
    await dead.wait()
    assert not held.ready and await held.open(factory, {}) is not first
    await held.aclose()


async def test_hung_close_is_cancelled(monkeypatch):
    monkeypatch.setattr(resources, "CLOSE_TIMEOUT", 0.01)
    cancelled = asyncio.Event()

    async def factory():
        try:
            yield 1
            await asyncio.Future()
        finally:
            cancelled.set()

    held = Resources()
    await held.open(factory, {})
    await held.aclose()
    assert await asyncio.wait_for(cancelled.wait(), 30)
