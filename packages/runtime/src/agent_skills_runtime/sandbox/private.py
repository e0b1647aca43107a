"""The host's files that no sandbox may see."""

import os
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from agent_skills_runtime.config import Config


def private_paths(config: Config, settings: Mapping[str, Any]) -> tuple[Path, ...]:
    """The config with its history, the state, and each file that the config or `settings` takes a value from."""
    folder = config.folder
    named = [folder / os.path.expanduser(file) for file in _files([config.document, settings])]  # noqa: PTH111 - never raises
    history = [above / ".git" for above in (folder, *folder.parents)] if config.file else []
    beside = [path for path in (*history, *sorted(folder.glob(".env*"))) if path.exists()]
    return (config.state, *filter(None, [config.file]), *named, *beside)


def not_its_own(files: Iterable[Path], root: Path, read: Iterable[Path], private: Iterable[Path]) -> list[Path]:
    """Those of a package's files that are really the host's: private ones, and links to what is not granted."""
    allowed, hidden = ([Path(os.path.realpath(path)) for path in paths] for paths in ([root, *read], private))
    hidden = [path for path in hidden if not allowed[0].is_relative_to(path)]
    real = {file: Path(os.path.realpath(file)).is_relative_to for file in files}
    return [file for file, within in real.items() if any(map(within, hidden)) or not any(map(within, allowed))]


def _files(value: Any) -> Iterator[str | Path]:
    match value:
        case {"file": str() | Path() as file, **rest} if not rest:
            yield file
        case Mapping():
            yield from _files(list(value.values()))
        case list() | tuple():
            for each in value:
                yield from _files(each)
