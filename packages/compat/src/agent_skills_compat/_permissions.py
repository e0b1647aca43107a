"""Which of one manifest's `permissions` go beyond another's."""

import posixpath
import re
from collections.abc import Iterator, Mapping, Sequence

Declared = Mapping[str, Sequence[str]]


def beyond(asked: Declared, held: Declared) -> Iterator[tuple[str, str]]:
    """The keys and entries of `asked` that are not surely within `held`."""
    for key, entries in sorted(asked.items()):
        others = [*held.get(key, ()), *(held.get("write", ()) if key == "read" else ())]
        within = _within_host if key == "network" else _within_path
        for entry in sorted(set(entries).difference(others)):
            target = re.sub(r" if \{\w+\}$", "", entry)
            if not any(within(target, other) for other in others):
                yield key, entry


def _within_host(host: str, other: str) -> bool:
    host, other = host.lower() if "{" not in host else host, other.lower() if "{" not in other else other
    # A setting may be a URL, which brings a port of its own.
    portless = re.sub(r"^([^:{]+):[0-9]+$", r"\1", host)
    return any(form == other or (other.startswith("*.") and form.endswith(other[1:])) for form in (host, portless))


def _within_path(path: str, other: str) -> bool:
    if path == other or ".." in (*path.split("/"), *other.split("/")):
        return path == other
    return f"{posixpath.normpath(path)}/".startswith(f"{posixpath.normpath(other).rstrip('/')}/")
