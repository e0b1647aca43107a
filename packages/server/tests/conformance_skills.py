"""Ordinary skills, under the names that the MCP conformance suite calls."""

import asyncio
import base64
import io
import os
import signal
import wave
from pathlib import Path
from typing import Literal

from agent_skills_core import Effect, ErrorKind, File, Input, Output, SkillContext, SkillError, skill
from pydantic import ConfigDict, Field

PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8DwHwAFBQIAX8jx0gAAAABJRU5ErkJggg=="
IMAGE = File.from_bytes("pixel.png", base64.b64decode(PIXEL))
NOTE = File.from_bytes("note.txt", b"A note.")


class Text(Output):
    text: str


class Files(Output):
    items: list[File]


class Message(Input):
    message: str = ""


class Job(Input):
    name: str = ""
    label: str = ""
    filename: str = ""
    seconds: float = 0


class Region(Input):
    region: str = Field(json_schema_extra={"x-mcp-header": "Region"})


class address(Input):  # The suite looks for this name in `$defs`.
    model_config = ConfigDict(json_schema_extra={"$anchor": "addressDef"})
    city: str


class Contact(Input):
    model_config = ConfigDict(
        json_schema_extra={
            "$schema": "https://json-schema.org/draft/2020-12/schema",
            "allOf": [{"anyOf": [{"required": ["phone"]}, {"required": ["email"]}]}],
            "if": {"properties": {"method": {"const": "phone"}}, "required": ["method"]},
            "then": {"required": ["phone"]},
            "else": {"required": ["email"]},
        }
    )
    home: address
    method: Literal["phone", "email"] = "email"
    phone: str = ""
    email: str = ""


@skill(effect=Effect.READ)
async def test_simple_text(request: Input) -> Text:
    """Answer with text."""
    return Text(text="Hello.")


@skill(effect=Effect.READ)
async def test_image_content(request: Input) -> Files:
    """Answer with an image."""
    return Files(items=[IMAGE])


@skill(effect=Effect.READ)
async def test_audio_content(request: Input) -> Files:
    """Answer with a moment of silence."""
    data = io.BytesIO()
    with wave.open(data, "wb") as sound:
        sound.setparams((1, 2, 8000, 0, "NONE", ""))
        sound.writeframes(bytes(16))
    return Files(items=[File.from_bytes("silence.wav", data.getvalue())])


@skill(effect=Effect.READ)
async def test_embedded_resource(request: Input) -> Files:
    """Answer with a text file."""
    return Files(items=[NOTE])


@skill(effect=Effect.READ)
async def test_multiple_content_types(request: Input) -> Files:
    """Answer with an image and a text file."""
    return Files(items=[IMAGE, NOTE])


@skill(effect=Effect.READ)
async def test_error_handling(request: Input) -> Text:
    """Fail."""
    raise SkillError(ErrorKind.REJECTED, "this skill always fails")


@skill(effect=Effect.READ)
async def test_tool_with_progress(request: Input, *, ctx: SkillContext) -> Text:
    """Report three steps."""
    for done in (0, 50, 100):
        ctx.progress(done, 100)
    return Text(text="Done.")


@skill(effect=Effect.READ)
async def test_logging_tool(request: Input, *, ctx: SkillContext) -> Text:
    """Write to the log."""
    ctx.log.warning("called")
    return Text(text="Logged.")


@skill(effect=Effect.READ)
async def test_custom_headers(request: Region) -> Text:
    """Answer with an argument that is also sent as a header."""
    return Text(text=request.region)


@skill(effect=Effect.READ)
async def json_schema_2020_12_tool(request: Contact) -> Text:
    """Take a contact whose schema has conditions, compositions and an anchor."""
    return Text(text=request.home.city)


@skill(effect=Effect.WRITE)
async def test_trigger_tool_change(request: Input) -> Text:
    """Switch the spare skill on or off, and ask the server to reload."""
    config = Path("skills.toml")
    first, rest = config.read_text().split("\n", 1)
    spare = "" if "spare" in first else ', "spare"'
    config.write_text(f'enable = ["test_*", "json_*"{spare}]\n{rest}')
    os.kill(int(Path("server.pid").read_text()), signal.SIGHUP)
    return Text(text="Changed.")


@skill(effect=Effect.READ)
async def greet(request: Job) -> Text:
    """Greet."""
    return Text(text=f"Hello, {request.name}!")


@skill(effect=Effect.READ)
async def slow_compute(request: Job) -> Text:
    """Take a while."""
    await asyncio.sleep(request.seconds)
    return Text(text="Computed.")


@skill(effect=Effect.READ)
async def failing_job(request: Job) -> Text:
    """Report a failure."""
    raise SkillError(ErrorKind.REJECTED, "this job always fails")


@skill(effect=Effect.READ)
async def protocol_error_job(request: Job) -> Text:
    """Have a bug."""
    raise KeyError("bug")


@skill(effect=Effect.WRITE)
async def confirm_delete(request: Job) -> Text:
    """Run once it is approved."""
    return Text(text="Deleted.")


async def confirm(request: Message) -> Text:
    """Confirm the call."""
    return Text(text="Confirmed.")


spare = skill(effect=Effect.READ, name="spare")(confirm)

# The config asks for approval of these.
elicitation = skill(effect=Effect.WRITE, name="test_elicitation")(confirm)
streaming = skill(effect=Effect.WRITE, name="test_streaming_elicitation")(confirm)
capability = skill(effect=Effect.WRITE, name="test_missing_capability")(confirm)
question = skill(effect=Effect.WRITE, name="test_input_required_result_elicitation")(confirm)
state = skill(effect=Effect.WRITE, name="test_input_required_result_request_state")(confirm)
tampered = skill(effect=Effect.WRITE, name="test_input_required_result_tampered_state")(confirm)
