"""What a package index already holds, from its simple API."""

import re
from dataclasses import dataclass

import requests

from agent_skills_workspace.releasing.tags import Tag


@dataclass(frozen=True)
class Listing:
    """The names of one project's files."""

    files: frozenset[str]

    def has(self, tag: Tag) -> bool:
        """Whether both a wheel and the source of this release are there."""
        stem = f"{tag.name.replace('-', '_')}-{tag.version}"
        return f"{stem}.tar.gz" in self.files and any(name.startswith(f"{stem}-") for name in self.files)


def read_listing(url: str | None, name: str) -> Listing | None:
    """None when the index does not tell. uv then checks each file itself, with the credentials that it has."""
    if not url:
        return None
    try:
        reply = requests.get(f"{url.rstrip('/')}/{name}/", headers={"Accept": "text/html"}, timeout=30)
    except requests.RequestException:
        return None
    if reply.status_code == requests.codes.not_found:
        return Listing(frozenset())
    return Listing(frozenset(re.findall(r">\s*([^<>\s]+)\s*</a>", reply.text))) if reply.ok else None
