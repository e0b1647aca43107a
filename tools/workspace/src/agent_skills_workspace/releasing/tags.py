"""Release tags, here and on the remote."""

import os
import subprocess
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass

from packaging.version import InvalidVersion, Version

from agent_skills_workspace.errors import RepoError
from agent_skills_workspace.git import git
from agent_skills_workspace.workspace import Workspace

RELEASE_TRAILER = "Release-Tag"
REMOTE_SECONDS = 30


@dataclass(frozen=True, order=True)
class Tag:
    """`<distribution>-v<version>`."""

    name: str
    version: Version

    def __str__(self) -> str:
        return f"{self.name}-v{self.version}"

    @property
    def ref(self) -> str:
        """Its full name, which no branch can shadow."""
        return f"refs/tags/{self}"


def release_tags(workspace: Workspace, names: Iterable[str]) -> set[Tag]:
    """Those of `names` that are the release tag of a member."""
    found = set()
    for text in names:
        name, _, version = text.strip().rpartition("-v")
        with suppress(InvalidVersion):
            if name in workspace.members and str(tag := Tag(name, Version(version))) == text.strip():
                found.add(tag)
    return found


@dataclass(frozen=True)
class Tags:
    """What has been released."""

    local: set[Tag]
    released: dict[str, list[Tag]]
    """Each member's tags in the history of HEAD, oldest first."""
    pushed: set[Tag] | None
    """None when there is no remote, or it does not answer."""

    @property
    def unpushed(self) -> list[Tag]:
        """The releases that the remote is known to lack."""
        pushed = self.local if self.pushed is None else self.pushed
        return [tag for tags in self.released.values() for tag in tags if tag not in pushed]


def read_tags(workspace: Workspace, remote: str) -> Tags:
    """Read the tags, refusing a clone in which released versions would look unreleased."""
    root = workspace.root
    if git(root, "rev-parse", "--is-shallow-repository") == "true":
        raise RepoError(
            "This clone is shallow, so its releases are unknown. Run `git fetch --unshallow --tags` "
            "(in GitHub Actions, check out with fetch-depth: 0)."
        )
    local = release_tags(workspace, git(root, "tag", "--no-column").splitlines())
    pushed = _remote_tags(workspace, remote)
    expected = pushed
    if expected is None:
        trailers = f"--format=%(trailers:key={RELEASE_TRAILER},valueonly)"
        named = git(root, "log", "--ignore-missing", f"--grep=^{RELEASE_TRAILER}:", trailers, "HEAD", "--")
        expected = release_tags(workspace, named.splitlines())
    if missing := sorted(expected - local):
        raise RepoError(
            f"This clone lacks {len(missing)} release tag(s), such as {missing[-1]}. Run `git fetch --tags {remote}`."
        )
    released: dict[str, list[Tag]] = {}
    merged = git(root, "tag", "--no-column", "--merged", "HEAD") if local else ""
    for tag in sorted(release_tags(workspace, merged.splitlines())):
        released.setdefault(tag.name, []).append(tag)
    return Tags(local, released, pushed)


def _remote_tags(workspace: Workspace, remote: str) -> set[Tag] | None:
    if remote not in git(workspace.root, "remote").splitlines():
        return None
    try:
        listing = subprocess.run(
            ["git", "ls-remote", "--tags", "--refs", remote],
            cwd=workspace.root,
            env={**os.environ, "GIT_TERMINAL_PROMPT": "0"},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            errors="replace",
            timeout=REMOTE_SECONDS,
            check=True,
        ).stdout
    except subprocess.SubprocessError:
        return None
    return release_tags(workspace, (line.partition("refs/tags/")[2] for line in listing.splitlines()))
