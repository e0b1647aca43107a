"""GitHub releases, through the REST API."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Self

import requests

from agent_skills_workspace.errors import RepoError
from agent_skills_workspace.releasing.tags import Tag

MAX_BODY = 125_000  # GitHub refuses longer notes.


@dataclass(frozen=True)
class GitHub:
    """The releases of one repository."""

    url: str
    token: str = field(repr=False)

    @classmethod
    def from_environment(cls, env: Mapping[str, str]) -> Self | None:
        """The repository that GitHub Actions' variables name, if they are set."""
        if not (env.get("GITHUB_TOKEN") and env.get("GITHUB_REPOSITORY")):
            return None
        api = (env.get("GITHUB_API_URL") or "https://api.github.com").rstrip("/")
        return cls(f"{api}/repos/{env['GITHUB_REPOSITORY']}/releases", env["GITHUB_TOKEN"].strip())

    def released(self) -> set[str]:
        """The tags that have a release."""
        tags: set[str] = set()
        page = 1
        while True:
            reply = self._request("GET", params={"per_page": 100, "page": page})
            tags.update(release["tag_name"] for release in reply.json())
            if "next" not in reply.links:
                return tags
            page += 1

    def create(self, tag: Tag, notes: str) -> None:
        """Make the release of a tag that has been pushed."""
        release = {"tag_name": str(tag), "name": f"{tag.name} {tag.version}", "body": notes[:MAX_BODY]}
        self._request("POST", json={**release, "prerelease": tag.version.is_prerelease})

    def _request(self, method: str, **options: Any) -> requests.Response:
        headers = {"Authorization": f"Bearer {self.token}", "Accept": "application/vnd.github+json"}
        try:
            reply = requests.request(method, self.url, headers=headers, timeout=30, **options)
        except requests.RequestException as error:
            raise RepoError(f"GitHub did not answer at {self.url} ({type(error).__name__}).") from None
        if not reply.ok:
            raise RepoError(f"GitHub answered {reply.status_code} to {method} {self.url}: {reply.text[:300]}")
        return reply
