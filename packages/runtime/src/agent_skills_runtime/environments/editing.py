"""Changes one key of `skills.toml`, and leaves the rest as its owner wrote it."""

import io
import os
import shutil
import tomllib
from pathlib import Path
from typing import Any

import tomlkit
from tomlkit.items import InlineTable

from agent_skills_runtime.config import ConfigError

_BOM = "\ufeff"


def with_install(text: str, name: str, value: str) -> str:
    """`text` with `install = value` under `[package.name]`."""
    ending = "\r\n" if "\r\n" in text else "\r" if "\r" in text else "\n"
    bom, plain = _BOM * text.startswith(_BOM), _plain(text)
    expected = tomllib.loads(plain)
    expected.setdefault("package", {}).setdefault(name, {})["install"] = value
    document = tomlkit.parse(plain)
    packages = document.get("package", {})
    if name in packages:
        packages[name]["install"] = value
        edited = document.as_string()
    elif isinstance(packages, InlineTable):
        packages[name] = {"install": value}
        edited = document.as_string()
    else:
        # At the end, no table comes between a comment and what it describes.
        gap = "" if not plain or plain.endswith("\n\n") else "\n" if plain.endswith("\n") else "\n\n"
        edited = plain + gap + tomlkit.dumps({"package": {name: {"install": value}}})
    if not _means(edited, expected):
        raise ConfigError(f"this layout cannot be edited safely. Write install = {value!r} under [package.{name}].")
    return bom + edited.replace("\n", ending)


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
