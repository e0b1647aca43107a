"""Read one sheet of a workbook in a child process.

Calamine lays a sheet out densely and aborts its process when memory runs out, which two cells far apart can cause.
"""

import io
import json
import marshal
import subprocess
import sys
import zipfile
from pathlib import Path

from agent_skills_core import ErrorKind, SkillError

from ._cells import MAX_CELLS, Grid, refuse

SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
MAX_UNPACKED = 500_000_000
# Honest sheets pack about 10 to 1, and repetitive ones 50 to 1.
MAX_RATIO, ALWAYS_UNPACKED = 200, 20_000_000
MIN_MEMORY, MEMORY_PER_BYTE, MAX_MEMORY = 256 << 20, 40, 2 << 30


def read_workbook(data: bytes, sheet: str | int | None, seconds: float) -> tuple[list[str], str, Grid]:
    """The names of all sheets, the name of the chosen one, and its rows."""
    size = _unpacked_size(data) if data.startswith(b"PK") else len(data)
    memory = min(MIN_MEMORY + MEMORY_PER_BYTE * size, MAX_MEMORY)
    request = json.dumps({"sheet": sheet, "max_cells": MAX_CELLS, "memory": memory, "path": sys.path}).encode()
    command = [sys.executable, "-I", "-S", str(Path(__file__).with_name("_child.py"))]
    try:
        child = subprocess.run(command, input=request + b"\n" + data, capture_output=True, timeout=min(seconds, 86400))
    except subprocess.TimeoutExpired:
        raise SkillError(ErrorKind.TIMEOUT, "Time ran out while the workbook was being read.") from None
    if b"memory allocation" in child.stderr or b"MemoryError" in child.stderr:
        raise refuse("The sheet spans too much to hold in memory. Split it, or delete stray cells far from the table.")
    if child.returncode:
        raise RuntimeError(f"the workbook reader ended with {child.returncode}: {child.stderr[-500:]!r}")
    reply = marshal.loads(child.stdout)
    if "error" in reply:
        raise refuse(reply["error"])
    return reply["sheets"], reply["sheet"], dict(zip(reply["numbers"], reply["rows"], strict=True))


def _unpacked_size(data: bytes) -> int:
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            size = sum(member.file_size for member in archive.infolist())
    except (zipfile.BadZipFile, ValueError, NotImplementedError):
        raise refuse("The workbook is damaged or cut short.") from None
    limit = min(MAX_UNPACKED, max(ALWAYS_UNPACKED, MAX_RATIO * len(data)))
    if size > limit:
        raise refuse(f"The workbook unpacks to {size:,} bytes, and the limit for a file of its size is {limit:,}.")
    return size
