"""A package's process: its own group, few variables, capped memory and CPU, and no life after the host."""

import asyncio
import os
import resource
import signal
import subprocess
import tempfile
import threading
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from agent_skills_core import ErrorKind, SkillError

from agent_skills_runtime.config import PackageConfig
from agent_skills_runtime.executors.lifeline import MARK_VARIABLE, Lifeline
from agent_skills_runtime.executors.output import OutputLog

_INHERITED = (
    *("PATH", "HOME", "USER", "LANG", "LC_ALL", "LC_CTYPE", "TZ", "LD_LIBRARY_PATH"),
    *("SSL_CERT_FILE", "SSL_CERT_DIR", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "NODE_EXTRA_CA_CERTS"),
)
_POLL_INTERVAL = 0.05


@dataclass(frozen=True)
class Launch:
    """How to start one package's processes."""

    package: str
    argv: tuple[str, ...]
    env: Mapping[str, str]
    limits: PackageConfig
    lifeline: Lifeline

    async def start(
        self,
        *,
        redact: Callable[[str], str] = str,
        env: Mapping[str, str] | None = None,
        stdin: int = subprocess.DEVNULL,
        stdout: int | None = None,
        pass_fds: Sequence[int] = (),
    ) -> "Child":
        """Start a process, and raise `SkillError` if that fails. Its stderr, and stdout unless given, is logged."""
        folder, mark = Path(tempfile.mkdtemp(prefix="skill-")).resolve(), os.urandom(16).hex()
        inherited = {name: os.environ[name] for name in (*_INHERITED, *self.limits.env) if name in os.environ}
        own = {"TMPDIR": str(folder), "PYTHONIOENCODING": "utf-8:backslashreplace", "PYTHONUNBUFFERED": "1"}
        log, log_end = os.pipe()
        try:
            process = subprocess.Popen(
                self.argv,
                stdin=stdin,
                stdout=log_end if stdout is None else stdout,
                stderr=log_end,
                pass_fds=pass_fds,
                env={**inherited, **own, **self.env, **(env or {}), MARK_VARIABLE: mark},
                start_new_session=True,
            )
        except OSError as error:
            os.close(log)
            folder.rmdir()
            message = f"package {self.package} cannot start {self.argv[0]}: {error.strerror}"
            raise SkillError(ErrorKind.MISCONFIGURED, message, applied=False) from error
        finally:
            os.close(log_end)
        self.lifeline.hold(mark, process.pid, folder)
        return Child(self, process, folder, mark, OutputLog(log, self.package, redact))


class Child:
    """A running process. Always `close` it."""

    def __init__(
        self, launch: Launch, process: subprocess.Popen[bytes], folder: Path, mark: str, output: OutputLog
    ) -> None:
        self.folder = folder
        """Private scratch space, removed after `close`."""
        self.output = output
        self.exited = asyncio.Event()
        self._launch = launch
        self._process = process
        self._mark = mark
        self._reason: str | None = None
        self._loop = asyncio.get_running_loop()
        self._cpu_reset = False
        self._cpu_start = 0.0
        # The kernel's cap refuses the allocation itself. Where there is none, the best we can do is to watch.
        self._watch_memory = not hasattr(resource, "prlimit")
        if not self._watch_memory:
            with suppress(OSError, ValueError):  # It has ended already, or the host itself has a lower cap.
                resource.prlimit(process.pid, resource.RLIMIT_DATA, (launch.limits.memory,) * 2)
        if self._watch_memory or launch.limits.cpu:
            self._loop.call_later(_POLL_INTERVAL, self._poll)
        threading.Thread(target=self._wait, name=f"skill-{launch.package}", daemon=True).start()

    @property
    def returncode(self) -> int | None:
        """The exit code, or minus the signal."""
        return self._process.returncode

    @property
    def ending(self) -> str:
        """Why the process ended, for an error message."""
        code = self.returncode or 0
        return self._reason or (f"ended with {signal.strsignal(-code)}" if code < 0 else f"exited with code {code}")

    def progressed(self) -> None:
        """A call has ended, so the CPU cap counts from zero again."""
        self._cpu_reset = True

    def kill(self, reason: str | None = None) -> None:
        """Kill the process and its group now."""
        if self.returncode is None:
            self._reason = self._reason or reason
            self._kill_group()

    def close(self) -> None:
        """Kill it, if it still runs, with every descendant, and have its folder removed."""
        self.kill()
        self.output.close()
        self._launch.lifeline.release(self._mark)

    def _kill_group(self) -> None:
        with suppress(OSError):
            os.killpg(self._process.pid, signal.SIGKILL)

    def _wait(self) -> None:
        self._process.wait()
        self._kill_group()
        with suppress(RuntimeError):  # The loop closed first.
            self._loop.call_soon_threadsafe(self.exited.set)

    def _poll(self) -> None:
        import psutil

        if self.returncode is not None:
            return
        limits = self._launch.limits
        with suppress(psutil.Error):
            process = psutil.Process(self._process.pid)
            used = sum(process.cpu_times()[:2])
            if self._cpu_reset:
                self._cpu_reset, self._cpu_start = False, used
            if limits.cpu and used - self._cpu_start > limits.cpu:
                self.kill(f"used more than its {limits.cpu:g} s of CPU")
            if self._watch_memory and process.memory_info().rss > limits.memory:
                self.kill(f"used more than its {limits.memory >> 20} MB of memory")
        self._loop.call_later(_POLL_INTERVAL, self._poll)
