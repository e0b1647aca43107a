"""The first program under a `wrap` tool. It is run by path and needs only the standard library.

It restores the variables and the memory cap, and gives a worker the socket that it expects, relayed over stdin and
stdout. Killing a container's client leaves the container running, so it also ends once the host removes its folder.
"""

import json
import os
import resource
import socket
import subprocess
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path


def inward(wire: socket.socket) -> None:
    """Copy the host's frames to the worker, and hang up when the host does."""
    with suppress(OSError):
        while data := os.read(0, 1 << 16):
            wire.sendall(data)
        wire.shutdown(socket.SHUT_WR)


def outward(wire: socket.socket) -> None:
    """Copy the worker's frames to the host."""
    with suppress(OSError):
        while data := wire.recv(1 << 16):
            while data:
                data = data[os.write(1, data) :]


def watch(script: Path, process: subprocess.Popen[bytes]) -> None:
    """Kill the process once the host has let go of it."""
    while script.exists():
        time.sleep(0.1)
    process.kill()


def main(script: Path) -> int:
    """Run the plan beside `script`, and return its exit code as a shell would."""
    file = script.with_name(".plan")
    plan = json.loads(file.read_text())
    file.unlink()
    env, (ours, theirs) = {**os.environ, **plan["env"]}, socket.socketpair()
    if is_worker := plan["descriptor"] in env:
        theirs.set_inheritable(True)
        env[plan["descriptor"]] = str(theirs.fileno())

    def cap() -> None:
        with suppress(OSError, ValueError):  # The tool has set a lower one.
            resource.setrlimit(resource.RLIMIT_DATA, (plan["memory"],) * 2)

    stdin, stdout = (subprocess.DEVNULL, 2) if is_worker else (None, None)
    process = subprocess.Popen(plan["argv"], stdin=stdin, stdout=stdout, env=env, close_fds=False, preexec_fn=cap)
    theirs.close()
    threading.Thread(target=watch, args=(script, process), daemon=True).start()
    if is_worker:
        threading.Thread(target=inward, args=(ours,), daemon=True).start()
        (last := threading.Thread(target=outward, args=(ours,), daemon=True)).start()
        process.wait()
        last.join(0.2)
    code = process.wait()
    return 128 - code if code < 0 else code


if __name__ == "__main__":
    sys.exit(main(Path(__file__)))
