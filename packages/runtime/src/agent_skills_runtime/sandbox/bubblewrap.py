"""One package's sandbox, as a bubblewrap command."""

import shutil
import subprocess
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from threading import Semaphore

from agent_skills_core import ErrorKind, Network, SkillError

from agent_skills_runtime.config import PackageConfig
from agent_skills_runtime.sandbox.mounts import Mounts, Refused
from agent_skills_runtime.sandbox.network.gateway import CONNECTIONS, PYTHON, Gateway, inside
from agent_skills_runtime.sandbox.programs import program, system

# No --die-with-parent, which fires when the starting thread ends, and no --new-session: the process is in a session
# of its own already, and the sandbox's first process must stay in the group that the host kills.
_APART = ("--unshare-all", "--unshare-user", "--disable-userns", "--cap-drop", "ALL", "--hostname", "sandbox")
_PROBE_TIMEOUT = 20
_NEEDS = "It needs Linux, bubblewrap 0.8 or later, and the right to make user namespaces."


@dataclass
class Sandbox:
    """What a package sees. Its methods block on the disk."""

    package: str
    section: PackageConfig
    code: Callable[[], Iterable[Path]]
    """Asked at each start, since an installed package may have been upgraded."""
    private: Sequence[Path]
    unsteady: Sequence[Path]
    """What any package may write to."""
    _slots: Semaphore = field(default_factory=lambda: Semaphore(CONNECTIONS), init=False)
    _started: bool = field(default=False, init=False)

    def prepare(self, argv: Sequence[str], env: Mapping[str, str]) -> list[str]:
        """bubblewrap with its namespaces and mounts, for `command`. Raises `SkillError` if it would not start."""
        try:
            if not (bwrap := shutil.which("bwrap")):
                raise Refused(f"bwrap is not installed, or not on PATH. {_NEEDS}")
            base = [bwrap, *_APART, *self._mounts(argv, env), "--proc", "/proc", "--dev", "/dev"]
            if not self._started:
                self._probe(base)
        except (Refused, OSError, subprocess.TimeoutExpired) as error:
            reason = f"it took over {_PROBE_TIMEOUT} s" if isinstance(error, subprocess.TimeoutExpired) else error
            message = f"the sandbox of package {self.package} cannot start: {reason}"
            raise SkillError(ErrorKind.MISCONFIGURED, message, applied=False) from None
        return base

    def network(self) -> Network:
        """The rules as they look from inside."""
        return inside(self.section.egress())

    def gateway(self) -> Gateway | None:
        """One process's way out. A wrapper may not pass its descriptor on, so it gets one only where it is needed."""
        network = self.section.egress()
        return Gateway(network, self._slots) if network.rules or not self.section.wrap else None

    def command(self, base: Sequence[str], argv: Sequence[str], folder: Path) -> list[str]:
        """The whole command for one process, whose private folder is `folder`."""
        memory, here = self.section.memory, str(Path.cwd())
        scratch = ("--bind", str(folder), str(folder), "--size", str(memory), "--tmpfs", "/dev/shm")
        sealed = [word for path in ("/proc", "/dev", "/") for word in ("--remount-ro", path)]
        # The cap is set inside, because bubblewrap may have forked before the host could set it.
        capped = ("/bin/sh", "-c", f'ulimit -d {memory >> 10} 2>/dev/null; exec "$@"', "sh")
        place = ("--chdir", here, "--setenv", "HOME", str(folder))
        # Beneath the other mounts. A working folder in /tmp stays read-only, or what is saved there would vanish.
        ground = ("--size", str(memory), "--tmpfs", "/tmp", "--perms", "0555", "--dir", here)
        return [base[0], *ground, *base[1:], *scratch, *sealed, *place, "--", *capped, *argv]

    def _mounts(self, argv: Sequence[str], env: Mapping[str, str]) -> list[str]:
        mounts = Mounts(self.private, self.unsteady)
        for path in (
            *system(env),
            *program(argv[0], env),
            *program(PYTHON, env),
            *filter(None, [self.section.ca_file]),
        ):
            mounts.show(path)
        for path in self.code():
            mounts.show(path, own=True)
        for key, paths in (("read", self.section.read), ("write", self.section.write)):
            for path in paths:
                mounts.grant(key, path)
        return mounts.arguments()

    def _probe(self, base: Sequence[str]) -> None:
        """Once, so that bubblewrap's failure is not taken for the package's crash."""
        command = [*base, "--", "/bin/sh", "-c", ":"]
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, env={}, timeout=_PROBE_TIMEOUT)
        if done.returncode:
            raise Refused(f"{done.stderr.decode(errors='replace').strip().rstrip('.')}. {_NEEDS}")
        self._started = True
