"""Finds installed packages by their `agent_skills` entry point, without importing them."""

import re
from collections import defaultdict
from dataclasses import dataclass
from email.parser import HeaderParser

import importlib_metadata

GROUP = "agent_skills"


@dataclass(frozen=True)
class Installed:
    """One entry point."""

    name: str
    module: str
    distribution: str
    version: str


def normalize(distribution: str) -> str:
    """The spelling under which two distribution names are equal."""
    return re.sub(r"[-_.]+", "-", distribution).lower()


def find_installed(
    path: list[str] | None = None, group: str = GROUP
) -> tuple[dict[str, list[Installed]], dict[str, str]]:
    """The entry points by name, and the distributions whose metadata cannot be read, with the reason."""
    found: dict[str, list[Installed]] = defaultdict(list)
    unreadable: dict[str, str] = {}
    seen: set[str] = set()
    for dist in importlib_metadata.distributions(path=path) if path else importlib_metadata.distributions():
        try:
            if f"[{group}]" not in (dist.read_text("entry_points.txt") or ""):
                continue
            # `dist.metadata` takes several times as long, since it copies the headers and indents the README.
            head = (dist.read_text("METADATA") or dist.read_text("PKG-INFO") or "").partition("\n\n")[0]
            fields = {key.title(): value for key, value in HeaderParser().parsestr(head).items()}
            name, version = normalize(fields["Name"]), fields["Version"]
            if name not in seen:  # Like import, the first on the path wins.
                seen.add(name)
                for point in dist.entry_points.select(group=group):
                    found[point.name].append(Installed(point.name, point.module, name, version))
        except Exception as error:  # Any distribution on the machine may be damaged, in any way.
            folder = getattr(getattr(dist, "_path", None), "name", "a distribution")
            unreadable[folder] = f"its metadata cannot be read: {type(error).__name__}: {error}"
    return found, unreadable
