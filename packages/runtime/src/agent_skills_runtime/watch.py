"""Reloads when files change. It polls, which also works on mounted volumes and through swapped links."""

import asyncio
import logging
import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Self

from agent_skills_runtime.config import ConfigError
from agent_skills_runtime.stamps import file_stamp, reference_stamps
from agent_skills_runtime.swap import Swapper

_NOT_SOURCES = ("__pycache__", "node_modules", "venv")
_logger = logging.getLogger("agent_skills")


class Watcher:
    """Watches from the moment it is made until `aclose`, the end of its `async with`, or the runtime's."""

    def __init__(self, swapper: Swapper, interval: float) -> None:
        if not interval > 0:
            raise ValueError("the interval must be more than 0 seconds")
        self._swapper = swapper
        self._interval = interval
        self.task = asyncio.get_running_loop().create_task(self._run())

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exc_info: object) -> None:
        await self.aclose()

    async def aclose(self) -> None:
        """Stop watching."""
        self.task.cancel()
        await asyncio.wait([self.task])

    async def _run(self) -> None:
        # Nothing counts as applied at first, since files may have changed after the runtime was made.
        applied = previous = None
        while True:
            try:
                seen = await asyncio.to_thread(self._look)
            except Exception:
                _logger.exception("looking for changed files failed")
            else:
                # Two equal looks in a row, so that a file or an install is not caught half written.
                if seen == previous and seen != applied:
                    applied = seen
                    await self._swapper.reload()
                previous = seen
            await asyncio.sleep(self._interval)

    def _look(self) -> list[object]:
        swapper = self._swapper
        stamps: list[object] = [swapper.file and file_stamp(swapper.file), *_distributions()]
        try:
            config = swapper.read_config()  # Not the one in service: mending a refused package must count too.
        except ConfigError:
            config = swapper.current.config
        for name in sorted({*config.package, *swapper.settings}):
            stamps += reference_stamps(name, config, swapper.settings)
        for section in config.package.values():
            for key, value in section:
                if isinstance(value, Path):
                    files = _files(value, config.state)
                    stamps += [(f, file_stamp(f)) for f in files if key != "path" or f.endswith(".py")]
                elif key == "install" and isinstance(value, str):
                    stamps.append(file_stamp(config.folder / value))
        return stamps


def _files(source: Path, state: Path) -> Iterator[str]:
    yield from () if source.is_dir() else (str(source),)
    for parent, folders, names in os.walk(source):
        folders[:] = sorted(f for f in folders if f[0] != "." and f not in _NOT_SOURCES and Path(parent, f) != state)
        yield from (f"{parent}/{name}" for name in sorted(names) if name[0] != ".")


def _distributions() -> Iterator[object]:
    for folder in list(sys.path):
        with suppress(OSError), os.scandir(folder or ".") as entries:
            yield {(e.name, e.stat().st_mtime_ns) for e in entries if e.name.endswith((".dist-info", ".egg-info"))}
