import asyncio
import json
import random

import pytest
from agent_skills_core import Effect, ErrorKind, File, Input, Output, SkillError, skill
from agent_skills_flows.engine import execute
from agent_skills_flows.files import survey, with_flow, without_flows
from agent_skills_flows.language import parse
from agent_skills_runtime import ConfigError, Runtime
from agent_skills_runtime.config import Config
from pydantic import SecretStr

LOG = []
NUMBERS = {"type": "object", "properties": {"ns": {"type": "array", "items": {"type": "integer"}}}, "required": ["ns"]}


class Job(Input):
    n: int = 0
    fail: str = ""
    pause: float = 0
    password: SecretStr | None = None


class Number(Output):
    n: int


class Paper(Input):
    file: File


async def work(name, job):
    LOG.append((name, job.n))
    await asyncio.sleep(job.pause)
    if job.fail or job.n < 0:
        raise SkillError(ErrorKind.UNAVAILABLE, "down", applied=None if job.fail == "maybe" else False)
    return Number(n=job.n + 1)


@skill(effect=Effect.READ)
async def get(job: Job) -> Number:
    """Read."""
    return await work("get", job)


@skill(effect=Effect.WRITE)
async def put(job: Job) -> Number:
    """Write."""
    return await work("put", job)


@put.preview
async def _(job: Job) -> Number:
    return Number(n=-job.n)


@skill(effect=Effect.IDEMPOTENT)
async def drop(job: Job) -> Number:
    """Take back."""
    return await work("drop", job)


@skill(effect=Effect.READ)
async def weigh(paper: Paper) -> Number:
    """Count bytes."""
    return Number(n=paper.file.size)


def step(name, skill="get", given=None, **more):
    return {"id": name, "skill": skill, "input": given or {}, "retry": 0, **more}


def text(*steps, name="main", **more):
    return json.dumps({"name": name, "description": "A flow.", "durable": False, "steps": steps, **more})


def undo(source, **more):
    return {"skill": "drop", "input": {"n": f"{{{{ $.{source} }}}}", **more}, "retry": 0}


@pytest.fixture
async def host(tmp_path):
    LOG.clear()
    opened = []

    def start(*flows, **config):
        for at, flow in enumerate(flows):
            (tmp_path / f"{at}.yaml").write_text(flow)
        config = {"state": tmp_path / "state", "package": {"flows": {"flows": tmp_path}}, **config}
        opened.append(Runtime([get, put, drop, weigh], config=config))
        return opened[-1]

    yield start
    for runtime in opened:
        await runtime.aclose()


class Recorded:
    def __init__(self, earlier=(), failing=()):
        self.earlier, self.errors, self.events, self.running, self.peak = earlier, failing, [], 0, 0
        self.random = random.Random(1)

    async def call(self, step):
        self.events.append(step.key)
        self.running += 1
        self.peak = max(self.peak, self.running)
        for _ in range(0 if step.key in self.errors else self.random.randint(1, 4)):
            await asyncio.sleep(0)
        self.running -= 1
        if step.key in self.errors:
            raise self.errors[step.key]
        self.events.append(f"/{step.key}")
        return step.arguments

    def began(self, key):
        return key in self.earlier

    def failing(self):
        pass

    def skipped(self, key):
        pass


@pytest.mark.parametrize("seed", range(20))
async def test_each_step_runs_once_and_after_its_needs(seed):
    rng = random.Random(seed)
    needs = {f"s{i}": [f"s{j}" for j in range(i) if rng.random() < 0.2] for i in range(15)}
    steps = Recorded()
    await execute(parse(text(*(step(name, after=after) for name, after in needs.items()))), {}, steps)
    assert sorted(steps.events) == sorted([*needs, *(f"/{name}" for name in needs)])
    assert all(steps.events.index(f"/{need}") < steps.events.index(name) for name in needs for need in needs[name])
    assert steps.peak >= sum(not after for after in needs.values())


async def test_for_each_keeps_order_and_its_limit():
    each = step("a", given={"n": "{{ $.item }}"}, for_each="{{ $.input.ns }}", concurrency=3)
    flow, steps = parse(text(each, input=NUMBERS, output={"all": "{{ $.a }}"})), Recorded()
    assert await execute(flow, {"ns": list(range(20))}, steps) == {"all": [{"n": n} for n in range(20)]}
    assert steps.peak == 3
    assert await execute(flow, {"ns": []}, steps) == {"all": []}
    with pytest.raises(SkillError, match="not a list"):
        await execute(flow, {"ns": "abc"}, steps)


async def test_a_later_life_replays_what_began_and_builds_on_nothing_undone():
    flow = parse(text(step("bad"), step("a", "put", undo=undo("a.n ?? 0")), step("b", "put", after=["a"])))
    steps = Recorded({"bad", "a", "a:undo"}, {"bad": SkillError("rejected", "no", applied=False)})
    with pytest.raises(SkillError, match="Undone: a"):
        await execute(flow, {}, steps)
    assert "b" not in steps.events


async def test_an_interruption_undoes_nothing():
    each = step("b", after=["a"], for_each=[1])
    steps = Recorded(failing={"b[0]": OSError("gone")})
    with pytest.raises(OSError, match="gone"):
        await execute(parse(text(step("a", "put", undo=undo("a.n")), each)), {}, steps)
    assert steps.events == ["a", "/a", "b[0]"]


async def test_when_and_on_error(host):
    flow = text(
        step("a", given={"n": 1}),
        step("no", "put", when="$.a.n > 5"),
        step("yes", given={"n": "{{ $.no.n ?? 7 }}"}, when="$.a.n == 2"),
        step("lost", given={"fail": "surely"}, on_error="continue"),
        step("spare", given={"fail": "surely"}, on_error={"value": {"n": "{{ $.a.n }}"}}),
        output={"yes": "{{ $.yes.n ?? 0 }}", "lost": "{{ $.lost.n ?? -1 }}", "spare": "{{ $.spare.n }}"},
    )
    assert await host(flow).call("main", {}) == {"yes": 8, "lost": -1, "spare": 2}
    assert ("put", 0) not in LOG


@pytest.mark.parametrize("double", [lambda last: last + last, lambda last: [last, last]], ids=["text", "list"])
async def test_fallbacks_cannot_double_without_bound(monkeypatch, double):
    monkeypatch.setattr("agent_skills_flows.engine.fallbacks.MAX_READ", 10_000)

    class Down:
        async def call(self, call):
            raise SkillError(ErrorKind.UNAVAILABLE, "down", applied=False)

        def failing(self):
            pass

    def chain(length):
        values = ["ab", *(double(f"{{{{ $.s{n}.v }}}}") for n in range(length))]
        steps = [step(f"s{n}", on_error={"value": {"v": value}}) for n, value in enumerate(values)]
        return parse(text(*steps, output={"v": f"{{{{ $.s{length}.v }}}}"}), "main.yaml")

    assert await execute(chain(2), {}, Down()) == {"v": double(double("ab"))}
    with pytest.raises(SkillError, match="more than 10,000 characters"):
        await execute(chain(16), {}, Down())


async def test_for_each_stops_collects_and_is_bounded(host):
    def each(name, **more):
        loop = step("a", given={"n": "{{ $.item }}"}, for_each="{{ $.input.ns }}", concurrency=1, max_items=3, **more)
        return text(loop, name=name, input=NUMBERS, output={"all": "{{ $.a }}"})

    runtime = host(each("stop"), each("collect", on_error="collect"))
    assert "max_items is 3" in (await runtime.run("stop", {"ns": [1, 2, 3, 4]})).error.message
    assert "a[1] failed" in (await runtime.run("stop", {"ns": [1, -1, 2]})).error.message
    assert LOG == [("get", 1), ("get", -1)]
    assert (await runtime.call("collect", {"ns": [1, -1, 2]}))["all"] == {
        "items": [{"n": 2}, {"n": 3}],
        "errors": [{"index": 1, "item": -1, "kind": "unavailable", "message": "get: down"}],
    }


async def test_timeout_retry_and_approval_are_per_step(host):
    runtime = host(
        text(step("a", given={"pause": 60}, timeout=0.02), name="slow"),
        text(step("a", given={"n": -1}, retry=1), name="twice"),
        text(step("a", "put", {"n": 5}, approval=True), name="asks"),
    )
    assert (await runtime.run("slow", {})).error.kind == "timeout"
    await runtime.run("twice", {})
    assert (await runtime.run("asks", {}, approve=lambda request: False)).error.applied is False
    await runtime.call("asks", {}, approve=lambda request: request.arguments["n"] == 5)
    assert LOG == [("get", 0), ("get", -1), ("get", -1), ("put", 5)]


async def test_undo_runs_in_reverse_and_waits_for_calls_under_way(host):
    flow = text(
        step("a", "put", {"n": 10}, undo=undo("a.n", fail="surely")),
        step("b", "put", {"n": "{{ $.item }}"}, for_each=[1, 2], after=["a"], undo=undo("item")),
        step("slow", "put", {"n": 20, "pause": 0.05}, after=["b"], undo=undo("slow.n")),
        step("bad", given={"n": -1}, after=["b"]),
        step("never", "put", {"n": 99}, after=["slow"]),
    )
    error = (await host(flow).run("main", {})).error
    assert [n for name, n in LOG if name == "drop"] == [21, 2, 1, 11]
    assert ("put", 99) not in LOG
    assert "Undone: slow, b[1], b[0]. Undo failed: a" in error.message
    assert error.applied is True


@pytest.mark.parametrize(
    ("first", "applied"),
    [
        (step("a", "put"), True),
        (step("a", "drop"), True),
        (step("a", "put", {"fail": "maybe"}), None),
        (step("a", "put", {"fail": "maybe"}, on_error="continue"), None),
        (step("a", "put", undo=undo("a.n")), None),
        (step("a", "put", {"fail": "surely"}), False),
        (step("a"), False),
    ],
)
async def test_applied_is_honest_through_nesting(host, first, applied):
    inner = text(first, step("b", given={"n": -1}, after=["a"]), name="inner")
    outcome = await host(inner, text(step("in", "inner", retry=1))).run("main", {})
    assert outcome.error.applied is applied
    assert LOG.count((first["skill"], 0)) == (2 if applied is False else 1)


async def test_steps_run_under_the_callers_grants(host):
    runtime = host(text(step("a", "drop"), step("b", "put", after=["a"])))
    error = (await runtime.run("main", {}, may_call=lambda info: info.name != "put")).error
    assert (error.kind, error.applied, LOG) == ("forbidden", False, [])
    assert "Grant" in error.message
    assert "put" not in error.message
    await runtime.call("main", {}, may_call=lambda info: True)
    assert LOG == [("drop", 0), ("put", 0)]


async def test_a_file_reaches_a_step(host):
    schema = host().describe("weigh").spec.input_schema
    runtime = host(text(step("a", "weigh", {"file": "{{ $.input.file }}"}), input=schema, output={"n": "{{ $.a.n }}"}))
    for size in (3, 3_000_000):
        assert await runtime.call("main", {"file": File("a.bin", bytes(size))}) == {"n": size}


async def test_a_dry_run_reads_and_previews(host):
    flow = text(
        step("a", given={"n": 1}),
        step("b", "put", {"n": "{{ $.a.n }}", "password": "hunter2"}, undo=undo("b.n")),
        step("c", "put", {"n": "{{ $.b.n }}"}),
        step("d", after=["b"]),
        step("e", "put", when="$.b.n > 0"),
        step("f", "drop", {"n": "{{ $.item }}"}, for_each=[4], after=["b"]),
        step("g", "put", when="$.a.n > 9"),
        durable=True,
    )
    data = (await host(flow).run("main", {}, dry_run=True)).data
    assert LOG == [("get", 1)]
    assert [(w["step"], w["input"]["n"], w["preview"]) for w in data["writes"]] == [
        ("b", 2, {"n": -2}),
        ("f[0]", 4, None),
    ]
    assert [later["step"] for later in data["later"]] == ["c", "d", "e"]
    assert "hunter2" not in json.dumps(data)


@pytest.mark.parametrize(
    ("flows", "fault"),
    [
        ([text(step("a", "two"), name="one"), text(step("a", "one"), name="two")], "cycle: (one|two) -> "),
        ([text(step("a", "main"))], "cycle: main -> main"),
        ([text(step("a")), text(step("a"))], "also used in"),
        ([text(step("a"), name="put")], "already a skill named put"),
        ([text(step("a", "gett"))], "flow main: .*gett"),
        (["steps: ["], r"0\.yaml:\d"),
    ],
)
async def test_bad_flows_do_not_load(host, flows, fault):
    with pytest.raises(ConfigError, match=fault):
        host(*flows)


async def test_a_file_brings_the_flows_that_it_calls(tmp_path):
    (tmp_path / "a.yaml").write_text(text(step("a", "inner"), output={"n": "{{ $.a.n }}"}))
    (tmp_path / "b.YML").write_text(text(step("a"), name="inner", output={"n": "{{ $.a.n }}"}))
    (tmp_path / "compose.yaml").write_text("services: {}")
    config = with_flow(tmp_path / "a.yaml", "main", Config.parse({"state": tmp_path, "enable": ["get", "inner"]}))
    assert with_flow(tmp_path / "a.yaml", "main", config).package == config.package
    async with Runtime([get], config=config) as runtime:
        assert await runtime.call("main", {}) == {"n": 1}
    async with Runtime([get], config=without_flows(config)) as runtime:
        assert list(survey(tmp_path / "a.yaml", runtime, config).specs) == ["inner", "main"]


SOURCE = """
from agent_skills_core import Effect, Input, Output, skill
class Nothing(Input): ...
class Count(Output):
    {field}: int
@skill(effect=Effect.READ)
async def count(nothing: Nothing) -> Count:
    "Count."
    return Count({field}=1)
"""


async def test_a_swap_that_breaks_a_flow_names_it(tmp_path):
    def release(field, version):
        (tmp_path / "counting.py").write_text(SOURCE.format(field=field))
        tables = f'[package.counting]\npath = "counting.py"\nversion = "{version}"\n[package.f]\nflows = "."'
        (tmp_path / "skills.toml").write_text(tables)

    def write(field, key="n"):
        (tmp_path / "f.yaml").write_text(text(step("a", "count"), name="tally", output={key: f"{{{{ $.a.{field} }}}}"}))

    release("n", "1.0.0")
    write("n")
    async with Runtime([], config=Config.load(tmp_path / "skills.toml")) as runtime:
        release("total", "2.0.0")
        report = await runtime.reload()
        assert not report.changed
        assert "flow tally" in str(report)
        assert await runtime.call("tally", {}) == {"n": 1}
        write("total", key="renamed")
        assert "without a new major" in str(await runtime.reload())
        write("total")
        assert (await runtime.reload()).ok
        assert runtime.describe("count").version == "2.0.0"
        assert await runtime.call("tally", {}) == {"n": 1}


@pytest.mark.parametrize("how", ["timeout", "cancel", "cancel while undoing"])
async def test_a_flow_in_memory_undoes_when_it_is_cut_off(host, caplog, how):
    last = {"n": -1} if how == "cancel while undoing" else {"n": 7, "pause": 60}
    inner = text(
        step("a", "put", {"n": 2}, undo=undo("a.n", pause=0.05)), step("b", "put", last, after=["a"]), name="inner"
    )
    runtime = host(inner, text(step("a", "put", undo=undo("a.n")), step("b", "inner", after=["a"])))
    if how == "timeout":
        await runtime.run("main", {}, dry_run=True)  # Loads what the first call would.
        assert (await runtime.run("main", {}, timeout=1)).error.kind == "timeout"
    else:
        task = asyncio.create_task(runtime.call("main", {}))
        while (("put", 7) if how == "cancel" else ("drop", 3)) not in LOG and not task.done():
            await asyncio.sleep(0)
        task.cancel()
        with pytest.raises(asyncio.CancelledError):
            await task
    assert [n for name, n in LOG if name == "drop"] == [3, 1]
    assert "Undone: a. In doubt: b." in caplog.text
