"""Outcomes as text for a model: errors with advice, files by reference, and long results in pages."""

import json
import secrets
from collections import OrderedDict
from dataclasses import dataclass
from typing import Any

from agent_skills_core import ErrorKind, SkillError
from agent_skills_core.file import file_from_json
from agent_skills_core.filestore import FileStore
from agent_skills_core.spec import Schema

from agent_skills_runtime.executors.files import map_files
from agent_skills_runtime.executors.schema_check import SchemaCheck
from agent_skills_runtime.outcome import Outcome
from agent_skills_runtime.toolset.definitions import Tool

KEPT_CHARACTERS = 16_000_000
_KEPT_RESULTS = 256
_SHORTEST_PAGE = 500
_NOTE_ROOM = 200
PAGER = "read_more_of_result"
_PAGER_INPUT = {
    "type": "object",
    "properties": {"result_id": {"type": "string"}, "offset": {"type": "integer", "minimum": 0}},
    "required": ["result_id", "offset"],
    "additionalProperties": False,
}


@dataclass(frozen=True)
class ToolResult:
    """`text` is for the model. `outcome` is for the program, with the data uncut."""

    text: str
    outcome: Outcome

    @property
    def is_error(self) -> bool:
        """Whether the call failed."""
        return self.outcome.error is not None

    def __str__(self) -> str:
        return self.text


def as_text(data: Any) -> str:
    """Compact JSON."""
    return json.dumps(data, ensure_ascii=False, separators=(",", ":"))


def error_text(error: SkillError, *, writes: bool) -> str:
    """The error, and what a model should do about it."""
    wire = error.to_json()
    if writes and error.applied is not False:
        wire["advice"] = "It may have taken effect. Do not repeat it: check first, or ask the user."
    elif error.kind is ErrorKind.INVALID_INPUT:
        wire["advice"] = "Correct the arguments and call again."
    return as_text({"error": wire})


def by_reference(data: Any, schema: Schema, files: FileStore, caller: str) -> Any:
    """`data` with each inline file stored, and named by a reference that other tools accept."""

    def store(wire: dict[str, Any]) -> dict[str, Any]:
        if wire.get("base64") is None:
            return wire
        file = file_from_json(wire, None)
        head = {"name": file.name, "size": file.size}
        try:
            return {**head, "ref": files.keep(file, caller)}
        except (OSError, SkillError):  # The call succeeded, and must not look as if it had failed.
            return {**head, "note": "The host could not store this file."}

    return map_files(data, schema, store)


class Pages:
    """Cuts long results, and keeps the most recently read ones for the rest to be asked for."""

    def __init__(self, size: int) -> None:
        if size < _SHORTEST_PAGE:
            raise ValueError(f"max_result_chars must be at least {_SHORTEST_PAGE}, or None for no limit")
        self.tool = Tool(PAGER, "Read the next part of a tool result that was cut.", _PAGER_INPUT)
        self._size = size
        self._kept: OrderedDict[str, tuple[str, int]] = OrderedDict()

    def first(self, text: str) -> str:
        """`text`, or its first page."""
        if len(text) <= self._size:
            return text
        key = secrets.token_hex(8)
        self._kept[key] = text[:KEPT_CHARACTERS], len(text)
        while len(self._kept) > _KEPT_RESULTS or sum(len(kept) for kept, _ in self._kept.values()) > KEPT_CHARACTERS:
            self._kept.popitem(last=False)
        return self._page(key, 0)

    def read(self, arguments: Any) -> str:
        """The page that a model asks for. Raises `SkillError`."""
        arguments = self.tool.arguments(arguments)
        if fault := SchemaCheck(_PAGER_INPUT).fault(arguments):
            raise SkillError(ErrorKind.INVALID_INPUT, f"invalid input: {fault}", applied=False)
        key, offset = arguments["result_id"], int(arguments["offset"])
        if key not in self._kept:
            message = "no result is kept under this id. Ask for less, and repeat no call that changes something."
            raise SkillError(ErrorKind.NOT_FOUND, message, applied=False)
        if offset >= (length := len(self._kept[key][0])):
            raise SkillError(ErrorKind.INVALID_INPUT, f"offset must be less than {length}", applied=False)
        self._kept.move_to_end(key)
        return self._page(key, offset)

    def _page(self, key: str, offset: int) -> str:
        text, total = self._kept[key]
        page = text[offset : offset + self._size - _NOTE_ROOM]
        if (end := offset + len(page)) == total:
            return page
        ask = f"For more, call {PAGER} with {as_text({'result_id': key, 'offset': end})}"
        return f"{page}\n[Cut at {end} of {total} characters. {ask if end < len(text) else 'The rest was not kept'}.]"
