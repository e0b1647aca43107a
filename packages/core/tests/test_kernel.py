import asyncio
import logging
import threading
from collections.abc import AsyncIterator
from datetime import date
from typing import Annotated, Literal

import pytest
from agent_skills_core import Effect, ErrorKind, File, Input, Output, Settings, SkillContext, SkillError, skill
from agent_skills_core.call import Call
from agent_skills_core.filestore import FileStore
from agent_skills_core.kernel import Kernel
from agent_skills_core.testing import Harness
from pydantic import BaseModel, ConfigDict, Field, SecretStr, ValidationError, field_validator, model_validator


class Ask(Input):
    n: int = 1


class Answer(Output):
    n: int = 0
    keys: list[File] = Field(default=[])


class Keys(Settings):
    token: SecretStr
    ports: list[int] = Field(default=[])


def new_call(arguments=None, **state):
    call = Call("s", arguments or {}, FileStore())
    vars(call).update(state)
    return call


async def failure(subject, arguments=None, **options):
    async with Harness(subject, **options) as harness:
        with pytest.raises(SkillError) as caught:
            await harness.call(arguments or {})
    return caught.value


def raising(error, **options):
    @skill(effect=Effect.WRITE, **options)
    def boom(ask: Ask) -> Answer:
        raise error

    return boom


def taking(model, seen=None):
    @skill(effect=Effect.READ)
    async def take(request: model) -> Answer:
        seen.append(request)
        return Answer()

    return take


async def test_sync_skill_runs_off_the_loop_and_reports_progress():
    @skill(effect=Effect.READ)
    def work(ask: Ask, *, ctx: SkillContext) -> Answer:
        assert threading.current_thread() is not threading.main_thread()
        assert 0 < ctx.remaining <= 30 and ctx.idempotency_key == "k" and ctx.call_id
        ctx.progress(1, 2, "half")
        return Answer(n=ask.n + 1)

    async with Harness(work) as harness:
        assert await harness.call(Ask(n=2), idempotency_key="k") == Answer(n=3)
    assert harness.progress == [(1, 2, "half")]


async def test_errors_map_by_their_most_specific_class():
    errors = {LookupError: ErrorKind.REJECTED, KeyError: ErrorKind.NOT_FOUND}
    assert (await failure(raising(KeyError(), errors=errors))).to_json() == {
        "kind": "not_found",
        "message": "boom: KeyError",
        "applied": None,
    }
    assert (await failure(raising(IndexError("x"), errors=errors))).kind == ErrorKind.REJECTED


@pytest.mark.parametrize("cause", [RuntimeError("payload"), SystemExit("payload"), StopIteration("payload")])
async def test_unmapped_error_is_masked_but_chained(cause, caplog):
    error = await failure(raising(cause))
    assert error.kind == ErrorKind.INTERNAL and error.__cause__
    assert "payload" not in f"{error}{caplog.text}" and "in boom" in caplog.text


async def test_applied_is_trusted_only_from_the_body_itself():
    own = SkillError(ErrorKind.RATE_LIMITED, "slow", 2, applied=False)
    wire = (await failure(raising(own))).to_json()
    assert SkillError.from_json(wire).to_json() == wire and (wire["applied"], wire["retry_after"]) == (False, 2)
    assert (await failure(raising(ExceptionGroup("", [own])))).applied is None


async def test_failing_to_build_the_output_is_an_output_error():
    @skill(effect=Effect.READ)
    async def count(ask: Ask) -> Answer:
        return Answer(n="many")

    error = await failure(count)
    assert error.kind == ErrorKind.INVALID_OUTPUT and isinstance(error.__cause__, ValidationError)


async def test_input_errors_name_places_and_never_values():
    class Left(BaseModel):
        side: Literal["left"]

    class Right(BaseModel):
        side: Literal["right"]

    class Form(BaseModel):
        region: str = ""
        card: int = 0
        words: list[str] = []
        pick: Annotated[Left | Right, Field(discriminator="side")] | None = None

        @field_validator("card")
        @classmethod
        def luhn(cls, value):
            raise ValueError(f"bad card {value}")

        @model_validator(mode="after")
        def whole(self):
            raise ValueError(f"bad words {self.words}")

    for arguments, text in [
        ({"region": 987654}, "region: Input should be a valid string"),
        ({"regoin": "987654"}, 'did you mean "region"'),
        ({"card": 987654}, "bad card ..."),
        ({"words": ["a987654"]}, "bad words"),
        ({"pick": {"side": "987654"}}, "should be one of"),
        ({"pick": {"side": "left", "x": "987654"}}, "x: unknown field"),
        ({"words": [987654] * 12}, "and 2 more"),
    ]:
        error = await failure(taking(Form), arguments)
        assert (error.kind, error.applied) == (ErrorKind.INVALID_INPUT, False)
        assert text in error.message and "987654" not in error.message


async def test_repair_keeps_python_values_and_suits_strict_models():
    class Login(Input):
        password: SecretStr
        limit: int = 10

    class Strict(BaseModel):
        model_config = ConfigDict(strict=True, extra="allow")
        day: date

    seen = []
    async with Harness(taking(Login, seen)) as login, Harness(taking(Strict, seen)) as strict:
        await login.call({"password": SecretStr("hunter2"), "limit": None})
        await strict.call({"day": "2026-01-02", "more": 1})
    assert (seen[0].password.get_secret_value(), seen[0].limit) == ("hunter2", 10)
    assert (seen[1].day, seen[1].more) == (date(2026, 1, 2), 1)


async def test_instance_of_another_copy_of_the_model_is_converted():
    class Twin(Input):
        n: int

    seen = []
    async with Harness(taking(Ask, seen)) as harness:
        await harness.call(Twin(n=4))
        await harness.call_json("")
    assert seen == [Ask(n=4), Ask()]


async def test_secrets_are_masked_in_errors_logs_and_progress():
    @skill(effect=Effect.READ, errors={OSError: ErrorKind.UNAVAILABLE})
    async def leak(ask: Ask, *, keys: Keys, ctx: SkillContext) -> Answer:
        url = keys.token.get_secret_value()
        error = OSError("password hunter@2 refused")
        ctx.log.info("at %s", url, extra={"headers": {"auth": url}, "n": 1})
        ctx.log.info("%d", url)
        ctx.log.error("failed", exc_info=(OSError, error, None))
        ctx.log.log(1, "too quiet")
        ctx.progress(0, message=url)
        raise error

    async with Harness(leak, overrides={Keys: Keys(token="db://ada:hunter%402@db/x")}) as harness:
        with pytest.raises(SkillError, match=r"password \*\*\* refused"):
            await harness.call({})
    assert len(harness.logs) == 3 and harness.logs[0].n == 1 and "OSError" in harness.logs[2].getMessage()
    assert "hunter" not in repr([vars(record) for record in harness.logs] + harness.progress)


async def test_settings_come_as_text_and_faults_name_the_fix():
    @skill(effect=Effect.READ)
    async def ports(ask: Ask, *, keys: Keys) -> Answer:
        return Answer(n=sum(keys.ports))

    async with Harness(ports, settings={"token": "abc", "ports": "[1, 2]", "other": 1}) as harness:
        assert (await harness.call({})).n == 3
    error = await failure(ports, settings={"token": "abc", "ports": "hunter2"})
    assert (error.kind, error.applied) == (ErrorKind.MISCONFIGURED, False) and "hunter2" not in error.message
    with pytest.raises(SkillError, match="SKILL_MY_PKG_TOKEN"):
        Kernel("my-pkg").injector.check_settings(ports.body.needs)


async def test_dry_run_never_runs_the_body():
    subject = raising(AssertionError())
    async with Harness(subject) as harness:
        assert await harness.preview({}) is None
        with pytest.raises(SkillError, match="invalid input"):
            await harness.preview({"n": "x"})

    @subject.preview
    async def describe(ask: Ask) -> Ask:
        return Ask(n=1 // ask.n)

    async with Harness(subject) as harness:
        assert await harness.preview({}) == {"n": 1}
        with pytest.raises(SkillError) as caught:
            await harness.preview({"n": 0})
    assert caught.value.applied is False


async def test_inspection_shows_arguments_without_secrets():
    class Login(Input):
        password: SecretStr

    handler = Kernel("p").handler(taking(Login))
    first, second = [await handler(new_call({"password": word}, mode="inspect")) for word in ("one", "two")]
    assert first["arguments"] == second["arguments"] and first["digest"] != second["digest"]


async def test_workdir_goes_but_returned_files_survive():
    folders = []

    @skill(effect=Effect.READ)
    async def make(ask: Ask, *, ctx: SkillContext) -> Answer:
        folders.append(ctx.workdir)
        (ctx.workdir / "a.txt").write_text("hi")
        return Answer(keys=[File.from_path(ctx.workdir / "a.txt")])

    async with Harness(make) as harness:
        assert (await harness.call({})).keys[0].read_text() == "hi"
        assert (await harness.call_json({}))["keys"] == [{"name": "a.txt", "size": 2, "base64": "aGk="}]
    assert len(set(folders)) == 2 and not any(folder.exists() for folder in folders)


async def test_cancelled_thread_keeps_its_workdir_until_it_ends():
    started, release, seen = threading.Event(), threading.Event(), []

    @skill(effect=Effect.WRITE)
    def slow(ask: Ask, *, ctx: SkillContext) -> Answer:
        seen.append(ctx.workdir)
        started.set()
        release.wait(30)
        ctx.progress(1)
        seen.extend([ctx.workdir.exists(), ctx.remaining])
        return Answer()

    kernel, call = Kernel("p"), new_call()
    task = asyncio.create_task(kernel.handler(slow)(call))
    await asyncio.to_thread(started.wait, 30)
    task.cancel()
    with pytest.raises(asyncio.CancelledError):
        await task
    ended = asyncio.wrap_future(call.lingering)
    release.set()
    await ended
    await kernel.aclose()
    assert call.started and seen[1:] == [True, 0] and not seen[0].exists()


async def test_stream_is_checked_item_by_item_and_always_closed(caplog):
    closed, got = [], []

    @skill(effect=Effect.READ)
    async def count(ask: Ask, *, ctx: SkillContext) -> AsyncIterator[Answer]:
        try:
            for n in range(ask.n):
                ctx.progress(n)
                yield Answer.model_construct(n=n if n < 2 else "many")
        finally:
            closed.append(True)

    async def receive(item):
        got.append(item["n"])

    async with Harness(count) as harness:
        assert [item.n for item in (await harness.call({"n": 2})).items] == [0, 1]
    call = new_call({"n": 9}, on_item=receive, on_progress=lambda event: 1 / 0)
    with caplog.at_level(logging.ERROR), pytest.raises(SkillError, match="contract"):
        await Kernel("p").handler(count)(call)
    assert got == [0, 1] and call.streamed and len(closed) == 2 and "progress callback failed" in caplog.text
