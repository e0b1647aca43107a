"""A package's process: its own group, few variables, capped memory and CPU, and no life after the host."""

import asyncio
import os
import resource
import shutil
import signal
import subprocess
import tempfile
import threading
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from agent_skills_core import ErrorKind, Network, SkillError
from agent_skills_core.frames import DESCRIPTOR_VARIABLE

from agent_skills_runtime.config import PackageConfig
from agent_skills_runtime.executors.lifeline import MARK_VARIABLE, Lifeline
from agent_skills_runtime.executors.output import OutputLog
from agent_skills_runtime.executors.wrapping import wrapped

if TYPE_CHECKING:
    from agent_skills_runtime.sandbox.bubblewrap import Sandbox
    from agent_skills_runtime.sandbox.network.gateway import Gateway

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
    sandbox: "Sandbox | None" = None

    @property
    def confined(self) -> bool:
        """Whether the process runs under another program, and may not see the host's files."""
        return bool(self.sandbox or self.limits.wrap)

    def network(self) -> Network:
        """What the package's own HTTP client is told."""
        return self.sandbox.network() if self.sandbox else self.limits.egress()

    async def prepare(self) -> list[str]:
        """The start of the sandbox's command, if there is one. Raises `SkillError` if it cannot be confined."""
        if self.limits.wrap and not shutil.which(self.limits.wrap[0]):
            message = f"package {self.package} cannot start: {self.limits.wrap[0]}, which wrap names, is not installed"
            raise SkillError(ErrorKind.MISCONFIGURED, message, applied=False)
        return await asyncio.to_thread(self.sandbox.prepare, self.argv, os.environ) if self.sandbox else []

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
        base = await self.prepare()
        folder, mark = Path(tempfile.mkdtemp(prefix="skill-")).resolve(), os.urandom(16).hex()
        inherited = {name: os.environ[name] for name in (*_INHERITED, *self.limits.env) if name in os.environ}
        own = {"TMPDIR": str(folder), "PYTHONIOENCODING": "utf-8:backslashreplace", "PYTHONUNBUFFERED": "1"}
        log, log_end = os.pipe()
        variables = {**inherited, **own, **self.env, **(env or {}), MARK_VARIABLE: mark}
        argv, gateway = list(self.argv), self.sandbox.gateway() if self.sandbox else None
        try:
            if gateway:
                argv, pass_fds = [*gateway.prefix, *argv], [*pass_fds, gateway.descriptor]
                variables |= gateway.variables
            if self.sandbox:
                argv = self.sandbox.command(base, argv, folder)
            if self.limits.wrap:
                argv = wrapped(self.limits, argv, variables, folder)
                if DESCRIPTOR_VARIABLE in variables:
                    stdin = stdout = int(variables[DESCRIPTOR_VARIABLE])
                    pass_fds = [descriptor for descriptor in pass_fds if descriptor != stdin]
            process = subprocess.Popen(
                argv,
                stdin=stdin,
                stdout=log_end if stdout is None else stdout,
                stderr=log_end,
                pass_fds=pass_fds,
                env=variables,
                start_new_session=True,
            )
        except OSError as error:
            os.close(log)
            shutil.rmtree(folder)
            message = f"package {self.package} cannot start {argv[0]}: {error.strerror}"
            raise SkillError(ErrorKind.MISCONFIGURED, message, applied=False) from error
        finally:
            os.close(log_end)
            if gateway:
                gateway.start()
        self.lifeline.hold(mark, process.pid, folder)
        child = Child(self, process, folder, mark, OutputLog(log, self.package, redact))
        child.gateway = gateway
        return child


class Child:
    """A running process. Always `close` it."""

    gateway: "Gateway | None" = None

    def __init__(
        self, launch: Launch, process: subprocess.Popen[bytes], folder: Path, mark: str, output: OutputLog
    ) -> None:
        self.folder = folder
        """Private scratch space, removed after `close`."""
        self.confined = launch.confined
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
        if not self._watch_memory and not self.confined:  # A confined one is capped from inside.
            with suppress(OSError, ValueError):  # It has ended already, or the host itself has a lower cap.
                resource.prlimit(process.pid, resource.RLIMIT_DATA, (launch.limits.memory,) * 2)
        if self._watch_memory or launch.limits.cpu:
            self._loop.call_later(_POLL_INTERVAL, self._poll)
        threading.Thread(target=self._wait, name=f"skill-{launch.package}", daemon=True).start()

    @property
    def returncode(self) -> int | None:
        """The exit code, or minus the signal."""
        code = self._process.returncode
        return 128 - code if self.confined and code and 128 < code < 128 + signal.NSIG else code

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
            family = [process, *process.children(recursive=True)] if self.confined else [process]
            used = sum(sum(member.cpu_times()[: 4 if self.confined else 2]) for member in family)
            if self._cpu_reset:
                self._cpu_reset, self._cpu_start = False, used
            if limits.cpu and used - self._cpu_start > limits.cpu:
                self.kill(f"used more than its {limits.cpu:g} s of CPU")
            if self._watch_memory and max(member.memory_info().rss for member in family) > limits.memory:
                self.kill(f"used more than its {limits.memory >> 20} MB of memory")
        self._loop.call_later(_POLL_INTERVAL, self._poll)
