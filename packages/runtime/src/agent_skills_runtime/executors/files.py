"""Moves files across a process boundary by path, so that a large one is never held as base64."""

import os
import re
import shutil
import stat
from collections.abc import Callable
from pathlib import Path
from typing import Any

from agent_skills_core import ErrorKind, File, SkillError
from agent_skills_core.call import Call
from agent_skills_core.file import FILE_MARK, INLINE_LIMIT, file_from_json, file_to_json, inline
from agent_skills_core.filestore import KEY_LIFETIME, REF_LIFETIME
from agent_skills_core.repair import repair
from agent_skills_core.spec import Schema
from agent_skills_core.validation import broken_output
from agent_skills_core.values import as_arguments

from agent_skills_runtime.executors.schema_walk import Place, is_file, rewrite

_FILE_KEYS = {"name", "size", "base64", "text", "ref", "path"}
_PLAIN_NAME = re.compile(r"\w[\w.-]*")


def has_files(schema: Any) -> bool:
    """Whether a value of this schema may hold a file."""
    if isinstance(schema, dict):
        return schema.get(FILE_MARK) is True or any(map(has_files, schema.values()))
    return isinstance(schema, list) and any(map(has_files, schema))


def map_files(value: Any, schema: Schema, change: Callable[[Any], Any]) -> Any:
    """`value` with each `File`, and each JSON form of one where the schema has a file, replaced by `change`."""

    def visit(part: Any, shapes: list[Schema], place: Place) -> Any:
        # Whoever opens a file ignores its null keys, so one of them must not carry a path past `change`.
        keys = {key for key in part if key in _FILE_KEYS or part[key] is not None} if isinstance(part, dict) else set()
        has_source = keys - {"name", "size"} and keys <= _FILE_KEYS
        return change(part) if isinstance(part, File) or (has_source and is_file(part, shapes)) else part

    return rewrite(value, schema, visit)


class Handover:
    """The files of one call into a child whose scratch space is `folder`. Its methods block on the disk.

    A `confined` child cannot open the host's files, so it gets copies.
    """

    def __init__(self, call: Call, folder: Path, confined: bool = False) -> None:
        self.paths: list[str] = []
        """What the child may open."""
        self._call = call
        self._folder = folder
        self._confined = confined
        self._spooled: list[Path] = []

    def arguments(self, schema: Schema) -> Any:
        """The call's arguments, with each file as `{"name", "path"}` or, if small and in memory, as base64."""
        try:
            plain = as_arguments(self._call.arguments, lambda file: file)
            return map_files(repair(plain, schema), schema, self._send)
        except (ValueError, RecursionError, OSError) as error:
            reason = error.strerror if isinstance(error, OSError) else error
            raise SkillError(ErrorKind.INVALID_INPUT, f"invalid input: {reason}", applied=False) from error

    def result(self, data: Any, schema: Schema) -> Any:
        """`data` with each file as callers get it. A child's `ref` is the name of a file in its folder."""
        try:
            return map_files(data, schema, self._take)
        except (ValueError, OSError, TypeError, KeyError) as error:
            raise broken_output(f"one of its files cannot be read ({type(error).__name__})") from error

    def close(self) -> None:
        """Remove what was written for the child."""
        for path in self._spooled:
            path.unlink(missing_ok=True)

    def _send(self, given: Any) -> dict[str, Any]:
        file = file_from_json(given, self._call)
        path = file.path
        if path is None or self._confined:
            if path is None and file.size <= INLINE_LIMIT:
                return inline(file)
            self._spooled.append(path := self._folder / os.urandom(16).hex())
            file.save(path)
        self.paths.append(str(path))
        return {"name": file.name, "size": file.size, "path": str(path)}

    def _take(self, given: dict[str, Any]) -> dict[str, Any]:
        call = self._call
        if given.get("ref") is None:
            return file_to_json(file_from_json(given, None), call)
        if not _PLAIN_NAME.fullmatch(given["ref"]):
            raise ValueError("not a plain name")
        name, source = File(given["name"], b"").name, self._folder / given["ref"]
        # The child may have put a link or a pipe there, to make the host read something else.
        with os.fdopen(os.open(source, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as reader:
            self._spooled.append(source)
            status = os.fstat(reader.fileno())
            if not stat.S_ISREG(status.st_mode):
                raise ValueError("not a regular file")
            if status.st_size <= INLINE_LIMIT:
                return inline(File(name, reader.read(INLINE_LIMIT)))
            ref, target = call.files.reserve(name, call.caller, KEY_LIFETIME if call.idempotency_key else REF_LIFETIME)
            with target.open("wb") as writer:
                shutil.copyfileobj(reader, writer)
                return {"name": name, "size": writer.tell(), "ref": ref}
