"""Skills that tell what they did through results and files alone, so that they work under any executor."""

import asyncio
import time
from collections.abc import AsyncIterator
from pathlib import Path

from agent_skills_core import Effect, ErrorKind, File, Input, Output, Settings, SkillContext, SkillError, skill
from pydantic import SecretStr


class Ask(Input):
    text: str = ""
    count: int = 0


class Reply(Output):
    text: str


class Upload(Input):
    file: File
    times: int = 1


class Download(Output):
    file: File
    folder: str


class Account(Settings):
    user: str = "nobody"
    token: SecretStr


@skill(effect=Effect.READ)
async def echo(ask: Ask) -> Reply:
    return Reply(text=ask.text)


@skill(effect=Effect.WRITE, errors={KeyError: ErrorKind.NOT_FOUND})
async def fail(ask: Ask) -> Reply:
    if ask.text == "output":
        return Reply.model_construct(text=5)
    declared = SkillError(ErrorKind.REJECTED, "no", retry_after=3, applied=False)
    raise {"mapped": KeyError("gone"), "declared": declared, "exit": SystemExit(1)}.get(ask.text, OSError(ask.text))


@skill(effect=Effect.READ)
async def count(ask: Ask, *, context: SkillContext) -> AsyncIterator[Reply]:
    for number in range(ask.count):
        context.progress(number + 1, ask.count)
        yield Reply(text=str(number))
    if ask.text:
        raise SkillError(ErrorKind.UNAVAILABLE, ask.text)


@skill(effect=Effect.READ)
async def endless(ask: Ask) -> AsyncIterator[Reply]:
    try:
        while True:
            yield Reply(text="more")
    finally:
        Path(ask.text, "stopped").touch()


@skill(effect=Effect.WRITE)
async def hang(ask: Ask) -> Reply:
    try:
        with Path(ask.text, "started").open("a") as file:
            file.write("x")
        await asyncio.Event().wait()
    finally:
        Path(ask.text, "stopped").touch()


@skill(effect=Effect.READ)
def block(ask: Ask, *, context: SkillContext) -> Reply:
    Path(ask.text, "started").touch()
    while context.remaining and not Path(ask.text, "go").exists():
        time.sleep(0.002)
    Path(ask.text, "stopped").touch()
    return Reply(text="done")


@skill(effect=Effect.READ)
def repeat(upload: Upload, *, context: SkillContext) -> Download:
    path = context.workdir / upload.file.name
    path.write_bytes(upload.file.read_bytes() * upload.times)
    return Download(file=File.from_path(path), folder=str(context.workdir))


@skill(effect=Effect.READ)
async def login(ask: Ask, *, account: Account, context: SkillContext) -> Reply:
    token = account.token.get_secret_value()
    context.log.warning("using %s", token)
    if ask.text:
        raise SkillError(ErrorKind.UPSTREAM_AUTH, f"{token} was refused")
    return Reply(text=f"{account.user}:{token[::-1]}")


@skill(effect=Effect.WRITE)
def append(ask: Ask) -> Reply:
    with Path(ask.text).open("a") as file:
        file.write("x")
    return Reply(text="written")


@append.preview
def describe_append(ask: Ask) -> Reply:
    return Reply(text="would write")
