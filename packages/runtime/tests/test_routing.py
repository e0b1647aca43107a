import asyncio
from contextlib import AsyncExitStack
from types import SimpleNamespace

import pytest
from agent_skills_core import Contract, Effect, Input, Output, SkillError, skill
from agent_skills_runtime import ConfigError, Runtime


class Ask(Input):
    n: int = 0


class Answer(Output):
    by: str


@pytest.fixture
async def pair(tmp_path):
    """`a` and `b` implement `job`. Each raises what `down` holds for it, or hangs."""

    async def start(effect=Effect.READ, skills=None, **policy):
        world = SimpleNamespace(down={}, ran=[], job=Contract("job", Ask, Answer, effect=effect))

        def make(name):
            @skill(name=name, effect=effect, retry=0, implements=world.job, capabilities={"db": name})
            async def body(ask: Ask) -> Answer:
                world.ran.append(name)
                if (fault := world.down.get(name)) == "hang":
                    await asyncio.Event().wait()
                if fault:
                    raise SkillError(fault[0], f"{name} is down", applied=fault[1])
                return Answer(by=name)

            return body

        config = {"state": tmp_path, "contract": {"job": policy}, "skill": skills or {}}
        world.runtime = await stack.enter_async_context(Runtime([make("a"), make("b")], config=config))
        world.run = lambda arguments=None, **options: world.runtime.run("job", arguments or {}, **options)
        return world

    async with AsyncExitStack() as stack:
        yield start


UNSURE, UNAPPLIED = ("unavailable", None), ("unavailable", False)


def no_b(info):
    return info.name != "b"


async def test_order_and_capabilities(pair):
    w = await pair(order=["b"])
    assert [i.name for i in w.runtime.contracts()[0].implementations] == ["b", "a"]
    assert await w.runtime.call(w.job, Ask()) == Answer(by="b")
    assert await w.runtime.call(w.job, Ask(), requires={"db": "a"}) == Answer(by="a")
    for requires in ({"db": "a"}, '{"db": "a"}'):
        outcome = await w.run({"requires": requires})
        assert (outcome.skill, outcome.degraded) == ("a", False)
    assert (await w.run({"requires": {"db": "c"}})).error.kind == "not_found"
    assert (await w.run({"requires": ["a"]})).error.kind == "invalid_input"
    assert (await w.run({"requires": {"db": "a"}}, requires={"db": "b"})).error.kind == "invalid_input"
    assert (await w.runtime.run("a", {}, requires={"db": "b"})).error.kind == "invalid_input"
    assert (await w.runtime.inspect("job", {"requires": {"db": "a"}})).arguments == {"n": 0}


async def test_without_fallback_only_health_moves_calls_and_they_come_back(pair, monkeypatch):
    w = await pair()
    w.down["a"] = UNSURE
    assert [(await w.run()).status for _ in range(4)] == ["error"] * 3 + ["success"]
    assert w.runtime.health("a") < 0.5 < w.runtime.health("job")
    w.down.clear()
    later = asyncio.get_running_loop().time() + 10
    monkeypatch.setattr("agent_skills_runtime.route.monotonic", lambda: later)
    assert (await w.run()).skill == "a"


@pytest.mark.parametrize(
    ("effect", "fault", "moves"),
    [
        ("read", UNSURE, True),
        ("read", "hang", True),
        ("read", ("not_found", False), False),
        ("write", UNAPPLIED, True),
        ("write", UNSURE, False),
        ("write", "hang", False),
        ("idempotent", UNSURE, False),
    ],
)
async def test_fallback_obeys_the_effect(pair, effect, fault, moves):
    w = await pair(Effect(effect), fallback=True, skills={"a": {"timeout": 0.05}} if fault == "hang" else None)
    w.down["a"] = fault
    outcome = await w.run()
    assert (w.ran, outcome.skill, outcome.degraded) == ((["a", "b"], "b", True) if moves else (["a"], "a", False))


@pytest.mark.parametrize("effect", [Effect.WRITE, Effect.IDEMPOTENT])
async def test_a_key_never_reaches_a_second_implementation(pair, effect):
    w = await pair(effect, fallback=True, skills={"a": {"breaker_failures": 1}})
    await w.run(idempotency_key="done")
    w.down["a"] = UNSURE
    for _ in range(2):
        assert (await w.run(idempotency_key="unsure")).error.applied is None
    repeat = await w.run(idempotency_key="done")
    assert (repeat.skill, repeat.cached, w.ran) == ("a", True, ["a", "a"])
    assert (await w.run(idempotency_key="done", requires={"db": "b"})).error.kind == "conflict"
    outcomes = await asyncio.gather(*(w.run(idempotency_key="new") for _ in range(3)))
    assert {(o.skill, o.degraded) for o in outcomes} == {("b", True)}
    assert w.ran == ["a", "a", "b"]


async def test_grants_and_approval_hold(pair):
    w = await pair(fallback=True)
    w.down["a"] = UNSURE
    assert (await w.run(may_call=no_b)).error.kind == "unavailable"
    assert "b has" not in (await w.run(may_call=no_b, requires={"db": "b"})).error.message
    assert (await w.run(may_call=lambda info: info.name == "job")).error.kind == "forbidden"
    assert [i.name for i in w.runtime.contracts(no_b)[0].implementations] == ["a"]
    assert (await w.run(approval=True)).error.kind == "approval_required"
    assert w.ran == ["a"]


@pytest.mark.parametrize("stale", [0, 60])
async def test_stale_answers_are_the_callers_own(pair, stale):
    w = await pair(fallback=True, stale=stale, order=["b"])
    await w.runtime.call(w.job, Ask())
    await w.run({"n": 1})
    w.down.update(a=UNSURE, b=UNSURE)
    outcome = await w.run({"n": 1})
    assert (outcome.data, outcome.cached, outcome.degraded) == (({"by": "b"}, True, True) if stale else (None, 0, 0))
    assert outcome.skill == "b"
    if stale:
        assert await w.runtime.call(w.job, Ask()) == Answer(by="b")
    for arguments, options in [({"n": 2}, {}), ({"n": 1}, {"caller": "eve"}), ({"n": 1}, {"may_call": no_b})]:
        assert (await w.run(arguments, **options)).error


@pytest.mark.parametrize(
    ("policy", "message"),
    [({"order": ["c"]}, "c does not implement"), ({"stale": 1}, "only a read"), ({"falback": True}, "fallback")],
)
async def test_bad_tables(pair, policy, message):
    with pytest.raises(ConfigError, match=message):
        await pair(Effect.WRITE, **policy)


class Wider(Input):
    n: int = 0
    more: bool = False


class Richer(Output):
    by: str
    more: int = 1


class Narrower(Input):
    n: int = 1
    more: bool


@pytest.mark.parametrize(
    ("takes", "gives", "effect", "fault"),
    [
        (Wider, Richer, "read", None),
        (Narrower, Answer, "read", "another default; its input does not fit"),
        (Ask, Ask, "read", "its output does not fit"),
        (Ask, Answer, "write", "its effect is write"),
    ],
)
async def test_implementations_are_checked_at_load(takes, gives, effect, fault):
    job = Contract("job", Ask, Answer, effect=Effect.READ)

    @skill(effect=effect, implements=job)
    async def own(ask: takes) -> gives:
        return gives(by="own")

    if fault:
        with pytest.raises(ConfigError, match=f"own does not implement job: .*{fault}"):
            Runtime([own])
    else:
        async with Runtime([own]) as runtime:
            assert await runtime.call(job, Ask()) == Answer(by="own")


async def test_a_reload_changes_the_order_and_keeps_stale_answers(pair, tmp_path):
    w, file = await pair(stale=60), tmp_path / "skills.toml"
    w.runtime.follow(file)
    await w.run()
    w.down["a"] = UNSURE
    for table, expected in [("[skill.b]\ntimeout = 9", ("a", True)), ("order = ['b']", ("b", False))]:
        file.write_text(f"state = '.'\n[contract.job]\nstale = 60\n{table}")
        assert (await w.runtime.reload()).ok
        outcome = await w.run()
        assert (outcome.skill, outcome.cached) == expected


async def test_requires_shows_only_the_callers_implementations(pair):
    runtime = (await pair()).runtime
    for grants, values in ((no_b, ["a"]), (None, ["a", "b"])):
        listed = next(info for info in runtime.skills(grants) if info.name == "job")
        found = (await runtime.search("job", may_call=grants))[0].info
        for info in (listed, found, runtime.describe("job", grants), runtime.contracts(grants)[0].info):
            assert info.spec.input_schema["properties"]["requires"]["properties"]["db"]["enum"] == values
            assert info is listed


async def test_a_clean_retry_does_not_hide_an_unsure_attempt(pair):
    w = await pair(Effect.IDEMPOTENT, skills={"a": {"retries": 1}}, fallback=True)
    faults = iter([UNSURE, UNAPPLIED])
    w.down = SimpleNamespace(get=lambda _: next(faults, None))
    assert (await w.run()).error.applied is not False
    assert w.ran == ["a", "a"]
