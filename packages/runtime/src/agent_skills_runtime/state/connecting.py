"""How every store connects, and shows that its runtime lives. What must be closed goes on `stack`.

The drivers and `filelock` are slow to import, and most runs store nothing.
"""

import re
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from itertools import chain
from pathlib import Path
from typing import Any
from urllib.parse import unquote

DURABLE = "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;"
_PASSWORDS = re.compile(r"^postgresql://[^:@/]*:([^@/]*)@|password=([^&]*)")


def open_postgres(url: str, owner: int, stack: ExitStack) -> Any:
    """A connection in autocommit that holds the advisory lock `owner`."""
    import psycopg

    db = psycopg.connect(url, autocommit=True, connect_timeout=5, tcp_user_timeout=15_000, keepalives_idle=5)
    stack.enter_context(closing(db))
    # So that the server notices a machine that vanished without closing its connection.
    db.execute("SET tcp_keepalives_idle = 10; SET tcp_keepalives_interval = 5; SET tcp_keepalives_count = 3")
    # Shared, since the server may not yet know that this runtime's last connection is gone.
    db.execute("SELECT pg_advisory_lock_shared(%s)", [owner])
    return db


@contextmanager
def opening_sqlite(file: Path, owner: Path, timeout: float, stack: ExitStack) -> Iterator[Any]:
    """A connection in autocommit, to set up while no other process does. The lock file `owner` is then held."""
    import sqlite3

    from filelock import FileLock

    file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    owner.parent.mkdir(exist_ok=True)
    with FileLock(file.with_suffix(".lock"), timeout=timeout):  # Switching to WAL does not wait for a busy database.
        file.touch(0o600)  # It holds results, and the folder may be older and open to others.
        yield stack.enter_context(closing(sqlite3.connect(file, timeout=timeout, isolation_level=None)))
    stack.callback(owner.unlink, missing_ok=True)
    stack.enter_context(FileLock(owner))


def is_held(owner: Path) -> bool:
    """Whether a runtime holds this lock file. That of a dead one is removed."""
    from filelock import FileLock, Timeout

    try:
        with FileLock(owner, blocking=False):
            pass
    except Timeout:
        return True
    owner.unlink(missing_ok=True)
    return False


def reason_of(error: Exception, url: str | None) -> str:
    """The first line of a driver's error, without the password in `url`."""
    reason = str(error)
    for password in filter(None, chain(*_PASSWORDS.findall(url or ""))):
        reason = reason.replace(password, "***").replace(unquote(password), "***")
    return reason.partition("\n")[0]
