"""All output: UTF-8 under any locale, unbuffered, and with nothing that a terminal would obey."""

import json
import os
import re
from contextlib import suppress
from typing import Any

# Controls other than tab and line feed, and the marks that reorder text on screen.
_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def harmless(text: str) -> str:
    """`text` with control characters spelt as JSON spells them, so JSON keeps its meaning."""
    return _UNSAFE.sub(lambda match: f"\\u{ord(match[0]):04x}", text.replace("\r\n", "\n"))


class Console:
    """Results go to one descriptor, and words for the person to the other."""

    def __init__(self, out: int, err: int) -> None:
        self._out = out
        self._err = err
        self._status = False

    @property
    def descriptor(self) -> int:
        """Where results go, for a child process to write its own."""
        return self._out

    @property
    def width(self) -> int | None:
        """The columns of the terminal that shows results, if one does."""
        return _columns(self._out)

    @property
    def status_width(self) -> int | None:
        """The columns of the terminal that shows messages, if one does."""
        return _columns(self._err)

    def print(self, text: str) -> None:
        """Write a result."""
        self.clear_status()
        _write(self._out, f"{harmless(text)}\n")

    def json(self, value: Any) -> None:
        """Write a result for a program, on one line."""
        self.print(json.dumps(value, ensure_ascii=False))

    def say(self, text: str, end: str = "\n") -> None:
        """Tell the person something."""
        self.clear_status()
        self._tell(harmless(text) + end)

    def status(self, line: str) -> None:
        """Show a line that the next output replaces."""
        self._tell(f"\r{harmless(line)}\x1b[K")
        self._status = True

    def clear_status(self) -> None:
        """Remove the status line, if one is shown."""
        if self._status:
            self._status = False
            self._tell("\r\x1b[K")

    def _tell(self, text: str) -> None:
        with suppress(OSError):  # A closed stderr must not cost the caller its result.
            _write(self._err, text)


def _columns(descriptor: int) -> int | None:
    return (os.get_terminal_size(descriptor).columns or 80) if os.isatty(descriptor) else None


def _write(descriptor: int, text: str) -> None:
    with open(descriptor, "wb", closefd=False) as stream:
        stream.write(text.encode())
