"""Notices when a package's source changes."""

import importlib.util
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from agent_skills_core.manifest import manifest_path
from agent_skills_runtime import Config
from agent_skills_runtime.config import FILE_NAME
from agent_skills_runtime.installed import find_installed

INTERVAL = 0.2


def sources_of(config: Config, package: str) -> list[Path]:
    """The package's file or folder, and the config, which need not exist yet."""
    section = config.package.get(package)
    source = (section and section.path) or manifest_path(find_installed()[0][package][0].module).parent
    return [source, config.file or config.folder / FILE_NAME]


def changes(paths: list[Path]) -> Iterator[None]:
    """Yield at once, then whenever the files have changed and come to rest."""
    seen = _snapshot(paths)
    while True:
        yield
        previous = seen
        while (current := _snapshot(paths)) == seen or current != previous:
            previous = current
            time.sleep(INTERVAL)
        forget_bytecode(file for file, _ in current.items() - seen.items())
        seen = current


def forget_bytecode(files: Iterable[Path]) -> None:
    """Bytecode is keyed by size and whole seconds, so it can hide a quick edit."""
    for file in files:
        with suppress(OSError):
            Path(importlib.util.cache_from_source(str(file))).unlink()


def _snapshot(paths: list[Path]) -> dict[Path, tuple[int, int]]:
    stamps = {}
    for path in paths:
        for file in _files(path) if path.is_dir() else [path]:
            with suppress(OSError):  # An editor may be replacing it.
                status = file.stat()
                stamps[file] = (status.st_mtime_ns, status.st_size)
    return stamps


def _files(folder: Path) -> list[Path]:
    # Not every file: what the skill itself writes here would start it again for ever.
    files = [*folder.rglob("*.py"), folder / "skill.json"]
    return [file for file in files if not any(part.startswith(".") for part in file.relative_to(folder).parts)]
