"""The `read_file` skill."""

import codecs
import io
import os
import shutil
from pathlib import Path
from typing import Annotated

from agent_skills_core import Effect, ErrorKind, File, Input, Output, Provide, SkillContext, SkillError, skill
from pydantic import Field, field_validator

from agent_skill_files.paging import Pager, open_pager
from agent_skill_files.root import PathText, Root, explained, regular_file, shown
from agent_skill_files.settings import FilesSettings

_NOT_FOR_FILES = {"idna", "punycode", "unicode-escape", "raw-unicode-escape", "utf-7"}


class ReadRequest(Input):
    """Which file to read, and which part of it."""

    path: PathText = Field(description="The file, relative to the root folder, such as notes/todo.txt.")
    offset: int = Field(default=0, ge=0, description="Characters to skip. Pass the last next_offset to read on.")
    limit: int = Field(default=20_000, ge=1, le=1_000_000, description="The most characters to return.")
    encoding: str = Field(default="utf-8", max_length=40, description="Such as utf-16, cp1252 or gbk, if not UTF-8.")
    as_file: bool = Field(default=False, description="Return the whole file, of any type, in place of text.")

    @field_validator("encoding")
    @classmethod
    def _is_known(cls, encoding: str) -> str:
        try:
            "a".encode(encoding)
            if (name := codecs.lookup(encoding).name) not in _NOT_FOR_FILES:
                return name
        except LookupError:
            pass
        raise ValueError("name a text encoding, such as utf-8, utf-16, cp1252 or gbk")


class Content(Output):
    """A page of a file's text, or the whole file."""

    path: str = Field(description="Where the file really is, relative to the root folder.")
    size: int = Field(description="The whole file's length in bytes.")
    text: str = Field(description="This page. Empty with as_file.")
    next_offset: int | None = Field(description="If not null, the text goes on: call again with this offset.")
    file: File | None = Field(default=None, description="The file, with as_file.")


@skill(
    effect=Effect.READ,
    timeout=60,
    tags=["files", "document"],
    examples=[{"path": "notes/todo.txt"}, {"path": "reports/may.pdf", "as_file": True}],
)
def read_file(
    request: ReadRequest,
    *,
    context: SkillContext,
    settings: FilesSettings,
    pager: Annotated[Pager, Provide(open_pager)],
) -> Content:
    """Read a text file from the root folder, one page at a time.

    For a PDF, a spreadsheet or an image, set as_file and hand the file to a skill that reads that type.
    """
    with explained(request.path):
        root = Root(settings.root)
        place = root.locate(request.path)
        with root.folder(place.parent) as folder:
            size = regular_file(folder, place).st_size
            descriptor = os.open(place.name, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=folder)
        with os.fdopen(descriptor, "rb") as source:
            if not request.as_file:
                text, next_offset = _page(source, request, pager, context)
                return Content(path=shown(place), size=size, text=text, next_offset=next_offset)
            settings.check_size(size)
            # A copy, because the path may lead somewhere else by the time that the file is opened.
            with (copy := context.workdir / "content").open("wb") as target:
                shutil.copyfileobj(source, target)
    file = File.from_path(copy, shown(Path(place.name)))
    return Content(path=shown(place), size=file.size, text="", next_offset=None, file=file)


def _page(
    source: io.BufferedReader, request: ReadRequest, pager: Pager, context: SkillContext
) -> tuple[str, int | None]:
    encoding = "utf-8-sig" if request.encoding == "utf-8" else request.encoding
    try:
        with io.TextIOWrapper(source, encoding, newline="") as reader:
            text, next_offset = pager.page(reader, request.offset, request.limit, context)
        if "\0" not in text:
            return text, next_offset
    except UnicodeError:
        pass
    advice = 'Set "encoding" (such as utf-16, cp1252 or gbk) or, for a binary file, "as_file".'
    raise SkillError(ErrorKind.INVALID_INPUT, f'"{request.path}" is not {request.encoding} text. {advice}')
