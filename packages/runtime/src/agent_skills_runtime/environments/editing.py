"""Changes keys of `skills.toml`, and leaves the rest as its owner wrote it."""

import io
import os
import shutil
import tomllib
from collections.abc import Mapping, Sequence
from functools import reduce
from pathlib import Path
from typing import Any

import tomlkit
from tomlkit.items import InlineTable

from agent_skills_runtime.config import ConfigError

_BOM = "\ufeff"


def with_install(text: str, name: str, value: str) -> str:
    """`text` with `install = value` under `[package.name]`."""
    return with_keys(text, ("package", name), {"install": value})


def with_keys(text: str, table: Sequence[str], keys: Mapping[str, Any]) -> str:
    """`text` with these keys under the table of this dotted name."""
    ending = "\r\n" if "\r\n" in text else "\r" if "\r" in text else "\n"
    bom, plain = _BOM * text.startswith(_BOM), _plain(text)
    expected = tomllib.loads(plain)
    reduce(lambda parent, name: parent.setdefault(name, {}), table, expected).update(keys)
    document = tomlkit.parse(plain)
    nearest: Any = document
    missing = list(table)
    while missing and missing[0] in nearest:
        nearest = nearest[missing.pop(0)]
    if not missing or isinstance(nearest, InlineTable):
        nearest.update(_nested(missing, keys))
        edited = document.as_string()
    else:
        # At the end, no table comes between a comment and what it describes.
        gap = "" if not plain or plain.endswith("\n\n") else "\n" if plain.endswith("\n") else "\n\n"
        edited = plain + gap + tomlkit.dumps(_nested(table, keys))
    if not _means(edited, expected):
        lines = " and ".join(f"{key} = {value!r}" for key, value in keys.items())
        raise ConfigError(f"this layout cannot be edited safely. Write {lines} under [{'.'.join(table)}].")
    return bom + edited.replace("\n", ending)


def _nested(table: Sequence[str], keys: Mapping[str, Any]) -> dict[str, Any]:
    return {table[0]: _nested(table[1:], keys)} if table else dict(keys)


def document_of(text: str) -> dict[str, Any]:
    """What `text` says, read as the runtime would read the file."""
    return tomllib.loads(_plain(text))


def _plain(text: str) -> str:
    return io.StringIO(text.removeprefix(_BOM), newline=None).read()


def _means(text: str, expected: object) -> bool:
    try:
        return tomllib.loads(text) == expected
    except tomllib.TOMLDecodeError:
        return False


def save(file: Path, text: str) -> None:
    """Replace the file in one step, through a link and with its permissions."""
    target = file.resolve()
    draft = target.with_name(f".{target.name}.{os.getpid()}")
    try:
        draft.touch()
        if target.exists():
            shutil.copymode(target, draft)
        draft.write_bytes(text.encode())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
