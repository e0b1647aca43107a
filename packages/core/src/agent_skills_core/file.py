"""`File`, the one type for bytes."""

import base64
import hashlib
import io
import mimetypes
import os
import shutil
import tempfile
import weakref
from pathlib import Path, PureWindowsPath
from typing import Any, BinaryIO, Self, cast

from pydantic import GetCoreSchemaHandler, GetJsonSchemaHandler
from pydantic_core import PydanticSerializationUnexpectedValue, core_schema

from agent_skills_core.call import Call

INLINE_LIMIT = 1 << 20
"""A larger output file travels as a reference."""

FILE_MARK = "x-file"
"""The JSON Schema keyword that tells a file from any other object."""

_SOURCES = {
    "base64": "The bytes, in base64.",
    "text": "The content, stored as UTF-8.",
    "ref": "The reference of an uploaded file, or of an earlier result.",
    "path": "A path under one of the host's file roots.",
}
_NAME = {"type": "string", "description": "The file's name, with its extension."}
_SIZE = {"type": "integer", "description": "The length in bytes."}


class File:
    """A name and some bytes, in memory or on disk. A file on disk is read only when asked."""

    def __init__(self, name: str, source: bytes | Path) -> None:
        # Skills join the name to folders, so it never holds one, in either system's spelling.
        self.name = PureWindowsPath(name).name if "/" in name or "\\" in name else name
        if self.name in ("", ".", "..") or "\0" in name:
            raise ValueError("a file needs a name, such as report.pdf")
        if not isinstance(source, (bytes, Path)):
            raise TypeError("a File holds bytes or a Path. Use File.from_path or File.from_bytes.")
        self._source = source

    @classmethod
    def from_path(cls, path: str | os.PathLike[str], name: str | None = None) -> Self:
        """The file at `path`, which must exist."""
        source = Path(path).resolve(strict=True)
        if not source.is_file():
            raise IsADirectoryError(f"{os.fspath(path)} is not a regular file")
        return cls(name or Path(path).name, source)

    @classmethod
    def from_bytes(cls, name: str, data: bytes) -> Self:
        """A file held in memory."""
        return cls(name, bytes(data))

    @property
    def path(self) -> Path | None:
        """Where the file is on disk, if it is."""
        return self._source if isinstance(self._source, Path) else None

    @property
    def size(self) -> int:
        """The length in bytes."""
        return self._source.stat().st_size if isinstance(self._source, Path) else len(self._source)

    @property
    def media_type(self) -> str:
        """The type that the name's extension stands for."""
        media_type, packed = mimetypes.guess_type(f"file{''.join(Path(self.name).suffixes)}")
        return media_type if media_type and not packed else "application/octet-stream"

    def open(self) -> BinaryIO:
        """A new seekable reader, which the caller closes."""
        return self._source.open("rb") if isinstance(self._source, Path) else io.BytesIO(self._source)

    def read_bytes(self) -> bytes:
        """The whole content."""
        return self._source.read_bytes() if isinstance(self._source, Path) else self._source

    def read_text(self, encoding: str = "utf-8-sig") -> str:
        """The whole content as text."""
        return self.read_bytes().decode(encoding)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Copy the content to `path`, replacing what is there."""
        if isinstance(self._source, Path):
            shutil.copyfile(self._source, path)
        else:
            Path(path).write_bytes(self._source)

    def sha256(self) -> str:
        """The content's digest, in hex."""
        with cast(io.BufferedReader, self.open()) as reader:
            return hashlib.file_digest(reader, "sha256").hexdigest()

    def detach_from(self, folder: Path) -> None:
        """If the file is in `folder`, which is about to go, give it a copy that lives as long as this object."""
        if self.path is not None and (self.path.is_relative_to(folder) or self.path.is_relative_to(folder.resolve())):
            handle, name = tempfile.mkstemp(prefix="skill-file-")
            os.close(handle)
            self.save(name)
            self._source = Path(name)
            weakref.finalize(self, self._source.unlink, missing_ok=True)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, File) and self.name == other.name and self.sha256() == other.sha256()

    def __hash__(self) -> int:
        return hash(self.name)

    def __deepcopy__(self, memo: object) -> Self:
        return self  # A copy would outlive the temporary file that this object owns.

    def __repr__(self) -> str:
        return f"File({self.name!r})"

    @classmethod
    def __get_pydantic_core_schema__(cls, source: Any, handler: GetCoreSchemaHandler) -> core_schema.CoreSchema:
        serializer = core_schema.plain_serializer_function_ser_schema(_to_wire, info_arg=True, when_used="json")
        return core_schema.with_info_plain_validator_function(_from_wire, serialization=serializer)

    @classmethod
    def __get_pydantic_json_schema__(cls, schema: Any, handler: GetJsonSchemaHandler) -> dict[str, Any]:
        taken = handler.mode == "validation"
        sources = {
            k: {"type": "string", "description": _SOURCES[k]} for k in (_SOURCES if taken else ("base64", "ref"))
        }
        shape = {"type": "object", FILE_MARK: True, "properties": {"name": dict(_NAME), "size": dict(_SIZE), **sources}}
        if taken:
            hint = "A file: name with base64 or text, or a ref, or a path."
            return {**shape, "description": hint, "additionalProperties": False}
        return {**shape, "required": ["name", "size"]}


def _from_wire(value: Any, info: core_schema.ValidationInfo) -> File:
    return file_from_json(value, info.context)


def file_from_json(value: Any, call: object) -> File:
    """The file that a JSON value stands for. Only a `Call` can open a ref or a path. Raises `ValueError`."""
    if isinstance(value, File):
        return value
    given = {k: v for k, v in value.items() if v is not None and k != "size"} if isinstance(value, dict) else {}
    name = given.pop("name", "")
    if len(given) != 1 or not given.keys() <= _SOURCES.keys():
        raise ValueError('a file is {"name", "base64"}, {"name", "text"}, {"ref"} or {"path"}')
    [(form, content)] = given.items()
    if not isinstance(content, str) or not isinstance(name, str):
        raise ValueError(f"a file's name and {form} must be strings")
    if form == "text":
        return File(name, content.encode())
    if form == "base64":
        try:
            data = base64.b64decode("".join(content.split()), validate=True)
        except ValueError:
            raise ValueError("the file's base64 is not valid") from None
        return File(name, data)
    if not isinstance(call, Call):
        raise ValueError(f"only a runtime can open a file's {form}; in Python use File.from_path")
    file = call.files.open_ref(content, call.caller) if form == "ref" else call.files.open_path(content)
    return File(name, file._source) if name else file


def _to_wire(file: Any, info: core_schema.SerializationInfo[Any]) -> dict[str, Any]:
    if not isinstance(file, File):  # A union then tries its next member.
        raise PydanticSerializationUnexpectedValue("expected a File")
    call = info.context
    if not isinstance(call, Call):
        return inline(file)
    # A typed caller gets the object itself.
    return {"name": file.name, "size": file.size} if call.typed and not call.stored else file_to_json(file, call)


def file_to_json(file: File, call: Call) -> dict[str, Any]:
    """A result's file as a JSON caller gets it: inline if small, else stored under a reference."""
    if file.size <= INLINE_LIMIT or call.files.folder is None:
        return inline(file)
    ref = call.files.keep(file, call.caller, keyed=call.idempotency_key is not None)
    return {"name": file.name, "size": file.size, "ref": ref}


def inline(file: File) -> dict[str, Any]:
    """The file with its bytes in base64."""
    return {"name": file.name, "size": file.size, "base64": base64.b64encode(file.read_bytes()).decode()}
