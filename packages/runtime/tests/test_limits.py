import asyncio
import random
import time
from types import SimpleNamespace

import pytest
from agent_skills_core import Effect, Input, Output, SkillError, skill
from agent_skills_runtime import Runtime
from agent_skills_runtime.stages import breaker, cache, rate
from pydantic import SecretStr


def down(**details):
    return SkillError("unavailable", "down", **details)


@pytest.fixture
def clock(monkeypatch):
    """The time that the breaker, the cache and the rate limit see. It moves only when a test moves it."""
    clock = SimpleNamespace(now=time.monotonic())

    async def sleep(seconds):
        end = clock.now + seconds
        while clock.now < end:
            await asyncio.sleep(0)

    for stage in (breaker, cache, rate):
        monkeypatch.setattr(stage, "monotonic", lambda: clock.now)
    monkeypatch.setattr(rate, "asyncio", SimpleNamespace(sleep=sleep))
    return clock


@pytest.mark.parametrize(
    ("effect", "error", "attempts"),
    [
        (Effect.READ, down(), 3),
        (Effect.IDEMPOTENT, down(), 3),
        (Effect.WRITE, down(), 1),
        (Effect.WRITE, down(applied=False), 3),
        (Effect.READ, SkillError("rejected", "no"), 1),
        (Effect.READ, down(retry_after=45), 1),
    ],
)
async def test_retry_obeys_effect_kind_and_deadline(scripted, effect, error, attempts):
    work = await scripted(*[error] * 5, effect=effect)
    assert (await work.run()).attempts == len(work.runs) == attempts


async def test_retry_waits_for_retry_after(scripted):
    work, start = await scripted(down(retry_after=0.05)), time.monotonic()
    assert (await work.run()).status == "success"
    assert time.monotonic() - start >= 0.05


async def test_an_unknown_attempt_keeps_the_whole_call_unknown(scripted):
    work = await scripted(down(), down(applied=False), effect=Effect.IDEMPOTENT, breaker_failures=2)
    error = (await work.run()).error
    assert (error.kind, error.applied) == ("unavailable", None)


async def test_the_breaker_opens_and_lets_one_probe_through(scripted, clock, until):
    gate = asyncio.Event()
    work = await scripted(down(), down(), down(), gate.wait, retries=0, breaker_failures=2)
    assert [(await work.run()).error.kind for _ in range(3)] == ["unavailable", "unavailable", "circuit_open"]
    clock.now += 11
    assert [(await work.run()).error.kind for _ in range(2)] == ["unavailable", "circuit_open"]
    clock.now += 11
    probe = asyncio.create_task(work.run())
    await until(lambda: len(work.runs) == 4)
    assert (await work.run()).error.kind == "circuit_open"
    gate.set()
    assert (await probe).status == (await work.run()).status == "success"


async def test_the_breaker_counts_a_hang_but_not_a_callers_fault(scripted):
    work = await scripted(SkillError("not_found", "no"), *[asyncio.Event().wait] * 2, breaker_failures=1, timeout=0.3)
    assert (await work.run()).error.kind == "not_found"
    assert (await work.run({"text": []})).error.kind == "invalid_input"
    assert (await work.run(timeout=0.01)).error.kind == "timeout"
    assert [(await work.run()).error.kind for _ in range(2)] == ["timeout", "circuit_open"]


async def test_the_queue_is_bounded_and_cancelled_calls_free_their_places(scripted, until):
    work = await scripted(*[asyncio.Event().wait] * 5, concurrency=5, queue=5)
    tasks = [asyncio.create_task(work.run()) for _ in range(9)]
    await until(lambda: len(work.runs) == 5)
    late = (await work.run(timeout=0.01)).error
    assert (late.kind, late.applied) == ("timeout", False)
    tasks.append(asyncio.create_task(work.run()))
    await asyncio.sleep(0)
    assert (await work.run()).error.kind == "rate_limited"
    for task in tasks:
        task.cancel()
    await asyncio.wait(tasks)
    assert {outcome.status for outcome in await asyncio.gather(*(work.run() for _ in range(10)))} == {"success"}


@pytest.mark.parametrize("seed", range(20))
async def test_no_window_holds_more_starts_than_the_rate(scripted, clock, seed):
    rng, starts, tasks = random.Random(seed), [], []
    limit = rng.randint(1, 4)
    work = await scripted(*[lambda: starts.append(clock.now)] * 99, rate_limit=f"{limit}/second")
    await work.run()
    while len(tasks) < 40 or not all(task.done() for task in tasks):
        for _ in range(rng.randint(0, 5) if len(tasks) < 40 else 0):
            tasks.append(asyncio.create_task(work.run({"text": rng.choice(["a", "a", []])}, timeout=9999)))
        if tasks and rng.random() < 0.2:
            rng.choice(tasks).cancel()
        await asyncio.sleep(0)
        clock.now += rng.choice([0, 0.125, 0.25, 3])
    assert len(starts) > 10
    assert all(later - earlier >= 1 - 1e-6 for earlier, later in zip(starts, starts[limit:], strict=False))


async def test_a_call_over_the_rate_is_told_when_to_return(scripted):
    work = await scripted(rate_limit="1/hour")
    await work.run({"text": []})
    await work.run(dry_run=True)
    assert (await work.run()).status == "success"
    error = (await work.run()).error
    assert (error.kind, error.applied, 3000 < error.retry_after <= 3600) == ("rate_limited", False, True)


async def test_the_cache_is_per_caller_and_expires(scripted, clock):
    work = await scripted(cache_ttl=5)
    (await work.run({"text": "a"})).data["text"] = "edited"
    hit = await work.run({"text": "a"})
    assert (hit.cached, hit.data) == (True, {"text": "a"})
    assert not (await work.run({"text": "a"}, caller="bob")).cached
    assert (await work.run({"text": "a"}, dry_run=True)).data is None
    assert (await work.run({"text": object()})).error.kind == "invalid_input"
    clock.now += 6
    assert not (await work.run({"text": "a"})).cached


@pytest.mark.parametrize(("kind", "expected_runs"), [(str, 2), (SecretStr, 3)])
async def test_the_cache_never_gives_a_typed_caller_a_masked_copy(kind, expected_runs):
    class Ask(Input): ...

    class Token(Output):
        value: kind

    runs = []

    @skill(effect=Effect.READ, cache_ttl=999)
    async def token(ask: Ask) -> Token:
        runs.append(ask)
        return Token(value="abcdef")

    async with Runtime([token]) as runtime:
        await runtime.call("token")
        assert [await runtime.call(token, Ask()) for _ in range(2)] == [Token(value="abcdef")] * 2
    assert len(runs) == expected_runs


async def test_the_cache_is_bounded(scripted):
    work = await scripted(cache_ttl=999)
    for number in range(cache.MAX_ENTRIES + 1):
        await work.run({"text": str(number)})
    assert [(await work.run({"text": text})).cached for text in "10"] == [True, False]
