"""The process: who owns stdout, and how it ends."""

import gc
import os
import sys
import threading
import time
from contextlib import suppress
from typing import NoReturn

from skctl.console import Console
from skctl.dispatch import dispatch

_THREAD_GRACE = 0.5


def main() -> NoReturn:
    """Run the command in `sys.argv`, and end the process."""
    gc.set_threshold(100_000)  # Imports and manifests make many objects and no garbage.
    code = dispatch(sys.argv[1:], _claim_streams())
    gc.freeze()  # Spares the collection at exit.
    if not _threads_end():
        # Python would wait for ever on a skill's thread that outlived its timeout.
        with suppress(OSError):
            sys.stderr.flush()
        os._exit(code)
    sys.exit(code)


def _claim_streams() -> Console:
    """Keep stdout for skctl. What skills, their C libraries and their children print goes to stderr."""
    out, err = os.dup(1), os.dup(2)
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    return Console(out, err)


def _threads_end() -> bool:
    deadline = time.monotonic() + _THREAD_GRACE
    threads = [t for t in threading.enumerate() if not t.daemon and t is not threading.current_thread()]
    for thread in threads:
        thread.join(max(0, deadline - time.monotonic()))
    return not any(thread.is_alive() for thread in threads)
