"""The package that the tests call through the command line."""

import asyncio
import itertools
import os
import threading
from collections.abc import AsyncIterator
from pathlib import Path
from typing import Any, Literal

from agent_skills_core import Effect, Example, File, Input, Output, SkillContext, SkillError, skill
from pydantic import Field

print("noise on import")


class Nothing(Input):
    pass


class Address(Input):
    city: str = Field(description="Where, 100% of the time.")


class Form(Input):
    text: str = Field(description="Any words.")
    count: int = 1
    ratio: float | None = None
    tags: list[str] = Field(default_factory=list)
    grid: list[list[int]] = Field(default_factory=list)
    pages: str | list[int] | None = None
    loud: bool = True
    no_loud: str = ""
    mode: Literal["a", "1"] = "a"
    reply_to: Address | None = None
    timeout: int = 0
    help: bool = False
    anything: Any = None


class Echo(Output):
    got: Any


@skill(effect=Effect.READ, tags=["demo"], examples=[Example(input={"text": "it's"})])
def echo(form: Form) -> Echo:
    """Repeat [bold]the[/bold] input 回声 \x1b[31m."""
    print("noise in a call")
    os.write(1, b"noise from C\n")
    return Echo(got=form.model_dump(exclude_unset=True))


class Failure(Input):
    kind: str


@skill(effect=Effect.WRITE, deprecated="echo")
async def fail(failure: Failure) -> Echo:
    """Fail as asked."""
    if failure.kind == "bug":
        raise KeyError("bug")
    raise SkillError(failure.kind, "as asked")


class Part(Input):
    file: File


class Bundle(Input):
    file: File | None = None
    files: list[File] = Field(default_factory=list)
    parts: dict[str, list[Part]] = Field(default_factory=dict)


@skill(effect=Effect.READ)
async def read_files(bundle: Bundle) -> Echo:
    """Read every file."""
    files = [bundle.file, *bundle.files, *(part.file for parts in bundle.parts.values() for part in parts)]
    return Echo(got=[[file.name, file.read_text()] for file in files if file])


class Size(Input):
    size: int = 3


class Made(Output):
    files: list[File]


@skill(effect=Effect.READ)
async def make_file(size: Size) -> Made:
    """Make a file."""
    return Made(files=[File.from_bytes("out.txt", b"x" * size.size)])


class Note(Input):
    text: str


@skill(effect=Effect.WRITE)
async def append(note: Note) -> Echo:
    """Append to a file."""
    with Path("log.txt").open("a") as log:
        log.write(note.text)
    return Echo(got=note.text)


@append.preview
async def would_append(note: Note) -> Echo:
    return Echo(got=f"would append {note.text}")


class Gate(Input):
    wait: bool = False
    endless: bool = False


async def gate_opens():
    while not Path("gate").exists():
        await asyncio.sleep(0.01)


@skill(effect=Effect.IDEMPOTENT)
async def ticks(gate: Gate) -> AsyncIterator[Echo]:
    """Count."""
    for number in itertools.count() if gate.endless else range(2):
        yield Echo(got=number)
        if gate.wait:
            await gate_opens()


@skill(effect=Effect.READ)
async def slow(nothing: Nothing, *, context: SkillContext) -> Echo:
    """Report progress, and wait."""
    context.progress(1, 2, "half\x1b[2Jway")
    await gate_opens()
    return Echo(got="done")


@skill(effect=Effect.READ)
def stuck(nothing: Nothing) -> Echo:
    """Never return."""
    threading.Event().wait()


@skill(effect=Effect.READ)
async def stuck_aside(nothing: Nothing) -> Echo:
    """Never return from the loop's own pool."""
    await asyncio.to_thread(threading.Event().wait)
