"""The reaper's program. It is run by path and imports nothing of ours, so that it stays small."""

import json
import os
import select
import shutil
import signal
import sys
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import psutil


def batches(host: int) -> Iterator[list[dict[str, Any]]]:
    """The host's messages as they come, until it ends."""
    rest = b""
    while True:
        if not select.select([0], [], [], 0.5)[0]:
            if os.getppid() != host:
                return
            continue
        data = os.read(0, 1 << 16)
        *lines, rest = (rest + data).split(b"\n")
        yield [json.loads(line) for line in lines if line != b"end"]
        if not data or b"end" in lines:
            return


def clean_up(children: list[dict[str, Any]], variable: str) -> None:
    """Kill whatever still carries these children's marks, and remove their folders."""
    marks = {child["hold"] for child in children}
    killed: set[int] = set()
    while marks:  # Again after each find: a straggler may have forked meanwhile.
        before = len(killed)
        for pid in set(psutil.pids()) - killed:
            with suppress(psutil.Error, OSError):
                if (process := psutil.Process(pid)).environ().get(variable) in marks:
                    process.kill()
                    killed.add(pid)
        if len(killed) == before:
            break
    for child in children:
        shutil.rmtree(child["folder"], ignore_errors=True)


def main(variable: str, host: str) -> None:
    """Serve one host."""
    held: dict[str, dict[str, Any]] = {}
    for batch in batches(int(host)):
        held |= {message["hold"]: message for message in batch if "hold" in message}
        clean_up([held.pop(message["release"]) for message in batch if "release" in message], variable)
    for child in held.values():
        with suppress(OSError):
            os.killpg(child["group"], signal.SIGKILL)
    clean_up(list(held.values()), variable)


if __name__ == "__main__":
    main(*sys.argv[1:])
