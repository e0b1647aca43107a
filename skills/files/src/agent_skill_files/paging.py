"""Reads one page of a text file, in memory that does not grow with the file."""

import io
import os
import threading
from collections import OrderedDict
from collections.abc import Iterator
from contextlib import contextmanager

from agent_skills_core import ErrorKind, SkillContext, SkillError

_STRIDE = 1 << 16
_BOOKMARKS = 256


class Pager:
    """Remembers where recent pages ended, since finding a character means decoding all that comes before it."""

    def __init__(self) -> None:
        self._bookmarks: OrderedDict[tuple[object, int], int] = OrderedDict()
        self._lock = threading.Lock()

    def page(self, reader: io.TextIOWrapper, offset: int, limit: int, context: SkillContext) -> tuple[str, int | None]:
        """Up to `limit` characters from `offset`, and the next offset if there is more."""
        status = os.fstat(reader.fileno())
        version = (status.st_dev, status.st_ino, status.st_ctime_ns, status.st_size, reader.encoding)
        if position := self._bookmarks.get((version, offset)):
            reader.seek(position)
        else:
            _skip(reader, offset, context)
        text = reader.read(limit)
        position = reader.tell()
        if not reader.read(1):
            return text, None
        with self._lock:
            self._bookmarks[version, offset + limit] = position
            if len(self._bookmarks) > _BOOKMARKS:
                self._bookmarks.popitem(last=False)
        return text, offset + limit


@contextmanager
def open_pager() -> Iterator[Pager]:
    """One pager for all the package's calls."""
    yield Pager()


def _skip(reader: io.TextIOWrapper, count: int, context: SkillContext) -> None:
    while count and (skipped := reader.read(min(count, _STRIDE))):
        count -= len(skipped)
        if context.remaining <= 0:
            raise SkillError(ErrorKind.TIMEOUT, "time ran out before the offset was reached")
