"""A progress bar for long calls, on terminals only."""

import asyncio
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager

from agent_skills_core.call import Progress

from skctl.console import Console
from skctl.layout import clip, one_line

_DELAY = 0.5
_INTERVAL = 0.1
_BAR = 20


class ProgressBar:
    """Appears once a call has lasted a moment. Without reports it shows the time that has passed."""

    def __init__(self, console: Console) -> None:
        self._console = console
        self._latest: Progress | None = None
        self.paused = False

    def update(self, progress: Progress) -> None:
        """Take a skill's report."""
        self._latest = progress

    @contextmanager
    def showing(self, skill: str) -> Iterator[None]:
        """Draw while the block runs."""
        task = asyncio.create_task(self._draw(skill))
        try:
            yield
        finally:
            task.cancel()
            self._console.clear_status()

    async def _draw(self, skill: str) -> None:
        started = time.monotonic()
        await asyncio.sleep(_DELAY)
        while (width := self._console.status_width) and os.environ.get("TERM") != "dumb":
            if not self.paused:
                line = f"{skill} {time.monotonic() - started:.0f}s {_describe(self._latest)}"
                self._console.status(clip(one_line(line), width - 1))
            await asyncio.sleep(_INTERVAL)


def _describe(progress: Progress | None) -> str:
    if progress is None:
        return ""
    done, total, message = progress
    if not total:
        return f"{done:,.0f} {message or ''}"
    share = min(1.0, max(0.0, done / total))
    return f"[{'#' * round(share * _BAR):-<{_BAR}}] {share:.0%} {message or ''}"
