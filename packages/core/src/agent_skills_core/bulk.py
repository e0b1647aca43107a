"""Builds large values without the garbage collector walking them again and again as they grow."""

import gc
from collections.abc import Callable
from typing import Any, TypeVar

T = TypeVar("T")


def in_bulk(build: Callable[..., T], *arguments: Any) -> T:
    """Call `build`, which must not block, and put off collection until it ends, as Python 3.12 does for C code."""
    if not gc.isenabled():  # Whoever turned it off turns it on again.
        return build(*arguments)
    gc.disable()
    try:
        return build(*arguments)
    finally:
        gc.enable()
