"""Asks the person at the terminal whether a call may run."""

import asyncio
import json
import os
import threading
from concurrent.futures import Future

from agent_skills_core import ErrorKind, SkillError
from agent_skills_runtime import ApprovalRequest

from skctl.console import Console
from skctl.progress import ProgressBar


async def ask(request: ApprovalRequest, console: Console, bar: ProgressBar) -> bool:
    """Show the exact arguments, and wait for a yes."""
    if console.status_width is None:
        advice = "there is no terminal to ask on. Pass --yes to approve it."
        raise SkillError(ErrorKind.APPROVAL_REQUIRED, f"this call needs approval, and {advice}", applied=False)
    bar.paused = True
    arguments = json.dumps(request.arguments, indent=2, ensure_ascii=False)
    console.say(f"{request.skill} needs approval to run with:\n{arguments}\nRun it? [y/N]", end=" ")
    answer: Future[bytes] = Future()
    answer.set_running_or_notify_cancel()
    # A daemon thread, so that Ctrl-C and the deadline need not wait for a key.
    threading.Thread(target=lambda: answer.set_result(_read_line()), daemon=True).start()
    try:
        return (await asyncio.wrap_future(answer)).strip().lower() in (b"y", b"yes")
    finally:
        bar.paused = False


def _read_line() -> bytes:
    try:
        # Piped stdin holds arguments, and must never be able to approve them.
        with open(0 if os.isatty(0) else "/dev/tty", "rb", buffering=0, closefd=not os.isatty(0)) as terminal:
            return terminal.readline()
    except OSError:
        return b""
