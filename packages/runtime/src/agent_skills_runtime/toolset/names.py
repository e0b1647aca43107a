"""Names that every provider accepts. Each depends on its original alone, so adding a tool renames no other."""

import hashlib
import re
from collections.abc import Callable, Iterable

LONGEST = 64
FIELD_NAME = re.compile(rf"[a-zA-Z0-9_.-]{{1,{LONGEST}}}")
"""What providers take as the name of a parameter."""


def tool_name(original: str) -> str:
    """A legal name for a skill, and so for a tool: `mail.send` is `mail_send`. A lossy one ends in a hash."""
    words = re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "_", original).lower()
    name = re.sub(r"[^a-z0-9_]+", "_", words)
    if not name[:1].isalpha():
        name = f"tool_{name.lstrip('_')}"
    return name if len(name) <= LONGEST and original.isascii() else _hashed(name, original)


def field_name(original: str) -> str:
    """A legal name for a parameter."""
    return original if FIELD_NAME.fullmatch(original) else _hashed(re.sub(r"[^a-zA-Z0-9]+", "_", original), original)


def distinct_names(originals: Iterable[str], rename: Callable[[str], str] = tool_name) -> dict[str, str]:
    """The original of each legal name. Raises `ValueError` if two would share one."""
    names: dict[str, str] = {}
    for original in originals:
        if (name := rename(original)) in names:
            raise ValueError(f'"{names[name]}" and "{original}" would both be named {name}. Rename or exclude one.')
        names[name] = original
    return names


def _hashed(name: str, original: str) -> str:
    return f"{name[: LONGEST - 9]}_{hashlib.sha256(original.encode()).hexdigest()[:8]}"
