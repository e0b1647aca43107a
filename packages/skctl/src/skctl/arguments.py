"""A call's arguments from `--input` or stdin, with local paths turned into files."""

import json
import os
import sys
from pathlib import Path
from typing import Any, NoReturn

from agent_skills_core import File
from agent_skills_core.slips import unique_keys

from skctl.exits import CommandError
from skctl.shapes import Shape


def parse_json(text: str | bytes, source: str) -> Any:
    """The value in `text`. `source` says where it came from, for the error."""
    try:
        return json.loads(text, parse_constant=_refuse_constant, object_pairs_hook=unique_keys)
    except RecursionError:
        raise CommandError(f"{source} is nested too deeply") from None
    except ValueError as error:
        raise CommandError(f"{source} is not valid JSON: {error}") from None


def stdin_is_piped() -> bool:
    """Whether stdin is open, and is not a person."""
    return sys.stdin is not None and not sys.stdin.isatty()


def read_input(given: str) -> dict[str, Any]:
    """The object that `--input` stands for: JSON, `@FILE`, or `-` for stdin."""
    if given == "-":
        data = sys.stdin.buffer.read() if sys.stdin else b""
        source, value = "stdin", parse_json(data, "stdin") if data.strip() else {}
    elif given.startswith("@"):
        source = given[1:]
        try:
            value = parse_json(_local(source).read_bytes(), source)
        except OSError as error:
            raise CommandError(f'cannot read "{source}": {error.strerror}') from None
    elif given.lower().endswith(".json"):
        raise CommandError(f"--input takes JSON. To read a file, use --input @{given}")
    else:
        source, value = "--input", parse_json(given, "--input") if given.strip() else {}
    if not isinstance(value, dict):
        raise CommandError(f'{source} must hold a JSON object, such as {{"field": "value"}}')
    return value


def with_files(arguments: dict[str, Any], shape: Shape) -> Any:
    """The arguments, with a `File` wherever the schema wants one and a path was given."""
    return shape.rewrite(arguments, _as_file)


def _as_file(value: Any, shape: Shape) -> Any:
    if "file" not in shape.types:
        return value
    if isinstance(value, str) and "string" not in shape.types:
        return _open(value, None)
    given = {k: v for k, v in value.items() if v is not None and k != "size"} if isinstance(value, dict) else {}
    if given.keys() - {"name"} == {"path"} and all(isinstance(part, str) for part in given.values()):
        return _open(given["path"], given.get("name"))
    return value


def _open(path: str, name: str | None) -> File:
    try:
        file = File.from_path(_local(path), name)
        file.open().close()
    except (OSError, ValueError, RuntimeError) as error:  # The last is a loop of links.
        raise CommandError(f'cannot read "{path[:200]}": {getattr(error, "strerror", None) or error}') from None
    return file


def _local(path: str) -> Path:
    return Path(os.path.expanduser(path))  # noqa: PTH111 - Path.expanduser raises on a name such as ~$draft.docx.


def _refuse_constant(name: str) -> NoReturn:
    raise ValueError(f"{name} is not a JSON number")
