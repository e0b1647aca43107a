"""Publishing tags. What is left to do is read from the index and from GitHub, so a second run finishes the first."""

import subprocess
import sys
from collections.abc import Iterator, Mapping
from itertools import takewhile
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from agent_skills_workspace.errors import RepoError
from agent_skills_workspace.git import git
from agent_skills_workspace.releasing.github import GitHub
from agent_skills_workspace.releasing.history import folder_at
from agent_skills_workspace.releasing.index import Listing, read_listing
from agent_skills_workspace.releasing.rules import Rules
from agent_skills_workspace.releasing.tags import Tag, read_tags
from agent_skills_workspace.releasing.uv import uv
from agent_skills_workspace.releasing.versions import declared_version
from agent_skills_workspace.workspace import PYPROJECT, Member, Workspace, read_toml

_SIGNING_KEY = "SKCTL_SIGNING_KEY"
_CREDENTIALS = (_SIGNING_KEY, "UV_PUBLISH_", "GITHUB_TOKEN", "GH_TOKEN", "ACTIONS_ID_TOKEN_")


def publish(workspace: Workspace, env: Mapping[str, str]) -> Iterator[str]:
    """Publish each member after the ones it depends on, and tell each thing done. `env` names the index."""
    # An unset variable of a CI service arrives as an empty one.
    env = {name: value for name, value in env.items() if value or not name.startswith("UV_PUBLISH_")}
    tags = read_tags(workspace, Rules.load(workspace.root).remote.name)
    if tags.unpushed:
        raise RepoError(f"{tags.unpushed[0]} has not been pushed. Run `skill-repo release` to push it.")
    github = GitHub.from_environment(env)
    announced = github.released() if github else set()
    for member in workspace.in_order():
        if is_private(member.project) or not (released := tags.released.get(member.name)):
            continue
        listing = read_listing(env.get("UV_PUBLISH_CHECK_URL"), member.name)
        pending = _pending(released, listing)
        for tag in released:
            if tag in pending:
                if not _upload(workspace.root, member, tag, listing, env):
                    continue
                yield f"Published {tag}"
            elif not (listing and listing.has(tag)):
                continue
            if github and str(tag) not in announced:
                github.create(tag, git(workspace.root, "for-each-ref", "--format=%(contents:body)", tag.ref))
                yield f"Made the GitHub release of {tag}"


def is_private(project: dict[str, Any]) -> bool:
    """Whether a parsed pyproject.toml has a classifier such as `Private :: Do Not Upload`."""
    return any(each.strip().lower().startswith("private") for each in project["project"].get("classifiers", []))


def _pending(released: list[Tag], listing: Listing | None) -> list[Tag]:
    """The tags after the newest complete one. An older gap is a version that somebody withdrew."""
    if listing is None:
        return released[-1:]
    return list(takewhile(lambda tag: not listing.has(tag), reversed(released)))


def _upload(root: Path, member: Member, tag: Tag, listing: Listing | None, env: Mapping[str, str]) -> bool:
    """Build the tag in a clone of its own and upload what the index lacks. False if it was private then."""
    with TemporaryDirectory() as scratch:
        clone, dist = Path(scratch, "clone"), Path(scratch, "dist")
        git(root, "clone", "--shared", "--no-checkout", git(root, "rev-parse", "--show-toplevel"), str(clone))
        git(clone, "checkout", "--detach", tag.ref)
        folder = clone / git(root, "rev-parse", "--show-prefix") / folder_at(root, tag, member)
        tagged = Member(member.name, folder, member.relative, read_toml(folder / PYPROJECT), frozenset())
        if is_private(tagged.project):
            return False
        if declared_version(tagged) != tag.version:
            raise RepoError(f"At the tag {tag}, {PYPROJECT} declares {tagged.version}. Move or delete the tag.")
        # A build runs other people's code.
        harmless = {name: value for name, value in env.items() if not name.startswith(_CREDENTIALS)}
        uv(root, "build", "--no-sources", "--out-dir", str(dist), str(folder), env=harmless)
        if key := env.get(_SIGNING_KEY):
            _sign(tag, list(dist.glob("*.whl")), {**harmless, _SIGNING_KEY: key})
        built = [*dist.glob("*.whl"), *dist.glob("*.tar.gz")]
        if files := [str(file) for file in built if not (listing and file.name in listing.files)]:
            uv(root, "publish", *files, env=env)
    return True


def _sign(tag: Tag, wheels: list[Path], env: Mapping[str, str]) -> None:
    command = [sys.executable, "-P", "-m", "skctl", "sign", *map(str, wheels)]
    done = subprocess.run(command, env=env, capture_output=True, text=True, check=False)
    if done.returncode:
        raise RepoError(f"{tag} was not published, since `skctl sign` failed:\n{done.stderr.strip()}")
