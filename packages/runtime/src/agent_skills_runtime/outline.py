"""A config as it was written, in a form that two machines can compare without telling each other a secret."""

import json
from collections.abc import Iterator, Mapping
from hashlib import sha256
from typing import Any, NamedTuple

from agent_skills_runtime.config import Config

HIDDEN = "(hidden)"
# Any other key may hold a secret, those of other kinds of package too, so its value is hidden.
_PLAIN = {
    "enable", "state", "file_roots", "enabled", "path", "install", "command", "flows", "version", "isolation",
    "workers", "idle_timeout", "memory", "cpu", "network", "read", "write", "timeout", "retries", "cache_ttl",
    "rate_limit", "concurrency", "queue", "approval", "max_body", "max_upload", "max_calls", "breaker_failures",
    "breaker_cooldown", "order", "fallback", "stale", "hosts", "role", "skills", "packages", "compact", "tasks",
}  # fmt: skip
_DEPTH = 4


class Entry(NamedTuple):
    """One key's value."""

    digest: str
    shown: str


def outline(config: Config) -> dict[str, Entry]:
    """By dotted key. Layout, comments and `[deploy]`, which no server acts on, are left out."""
    return dict(_entries({key: value for key, value in config.document.items() if key != "deploy"}, ()))


def digest(config: Config) -> str:
    """Equal for two configs with the same outline."""
    return sha256(_text(outline(config)).encode()).hexdigest()


def _entries(table: Mapping[str, Any], above: tuple[str, ...]) -> Iterator[tuple[str, Entry]]:
    for key, value in table.items():
        path = (*above, key)
        if isinstance(value, Mapping) and value and len(path) < _DEPTH:
            yield from _entries(value, path)
            continue
        text = _text(value)
        ours = len(path) < _DEPTH or path[0] == "server"  # Deeper keys are named by a package, as settings are.
        plain = ours and key in _PLAIN and "labels" not in above and "://" not in text
        name = ".".join(json.dumps(part) if "." in part or '"' in part else part for part in path)
        yield name, Entry(sha256(text.encode()).hexdigest(), text if plain else HIDDEN)


def _text(value: Any) -> str:
    return json.dumps(value, sort_keys=True, default=str)
