"""What happened to each member since its last release, from one pass over the log."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from agent_skills_workspace.errors import RepoError
from agent_skills_workspace.git import git
from agent_skills_workspace.releasing.rules import Rules
from agent_skills_workspace.releasing.tags import Tag
from agent_skills_workspace.workspace import PYPROJECT, Member, Workspace, name_of, parse_toml

REVIEW_TRAILER = "Contract-Reviewed"
_PATHS = ("-z", "--name-only", "--no-renames", "--relative")


@dataclass(frozen=True)
class Commit:
    """One commit, with the paths that it changed. A merge changes what it brings in."""

    sha: str
    parents: list[str]
    message: str
    paths: list[str]


@dataclass
class Unreleased:
    """A member's history since its last tag."""

    tag: Tag
    folder: str
    """Where the member was at that tag."""
    commits: list[Commit] = field(default_factory=list)
    """Those that touch its shipped files, newest first. Empty when the files are back as they were."""
    reviewed: set[str] = field(default_factory=set)
    """The ids of the contract changes that any commit since the tag acknowledges."""


def files_at(root: Path, revision: str, folder: str) -> list[str]:
    """The paths of the files under a folder at a revision."""
    return git(root, "ls-tree", "-r", "-z", "--name-only", revision, "--", folder).split("\0")[:-1]


def folder_at(root: Path, tag: Tag, member: Member) -> str:
    """The member's folder at a tag, which differs from today's if it has been moved."""
    projects = [path for path in map(PurePosixPath, files_at(root, tag.ref, ".")) if path.name == PYPROJECT]
    for path in sorted(projects, key=lambda path: str(path.parent) != member.relative):
        try:
            project = parse_toml(git(root, "show", f"{tag.ref}:./{path}"), path)
        except RepoError:  # A template or a test's sample.
            continue
        if name_of(project.get("project", {}).get("name", "")) == member.name:
            return str(path.parent)
    raise RepoError(f"No {PYPROJECT} at the tag {tag} is named {member.name}. Move the tag to the released commit.")


def read_history(workspace: Workspace, rules: Rules, last: list[Tag]) -> dict[str, Unreleased]:
    """The history of each member that has a tag in `last`."""
    if not last:
        return {}
    root = workspace.root
    shas = git(root, "rev-parse", *(f"{tag.ref}^{{commit}}" for tag in last)).splitlines()
    commits = list(_log(root, set(shas)))
    holders = _holders(commits, shas)
    bits = {tag.name: 1 << index for index, tag in enumerate(last)}
    found = {tag.name: Unreleased(tag, workspace.members[tag.name].relative) for tag in last}
    owners = {member.relative: member for member in workspace.members.values()}

    def since_tag(commit: Commit, member: Member) -> bool:
        return bool(bits.get(member.name, 0) & ~holders.get(commit.sha, 0))

    def shipped(paths: list[str]) -> Iterator[tuple[Member, str]]:
        for path in paths:
            folder = path
            while folder != "." and folder not in owners:
                folder = folder.rpartition("/")[0] or "."
            if folder in owners and rules.ships(owners[folder], inner := path.removeprefix(f"{folder}/")):
                yield owners[folder], inner

    touched = [(commit, member, path) for commit in commits for member, path in shipped(commit.paths)]
    for member in {member for commit, member, path in touched if path == PYPROJECT and since_tag(commit, member)}:
        history = found[member.name]
        history.folder = folder_at(root, history.tag, member)
        owners.setdefault(history.folder, member)
    for commit in commits:
        for member in {member for member, _ in shipped(commit.paths) if since_tag(commit, member)}:
            found[member.name].commits.append(commit)
        for ids in re.findall(rf"^[ \t]*{REVIEW_TRAILER}:(.*)", commit.message, re.MULTILINE | re.IGNORECASE):
            for name, history in found.items():
                if since_tag(commit, workspace.members[name]):
                    history.reviewed.update(ids.replace(",", " ").split())
    for name, history in found.items():
        if history.commits:
            folders = (history.folder, workspace.members[name].relative)
            changed = git(root, "diff", *_PATHS, history.tag.ref, "HEAD", "--", *folders).split("\0")[:-1]
            if not any(member.name == name for member, _ in shipped(changed)):
                history.commits.clear()
    return found


def _log(root: Path, released: set[str]) -> Iterator[Commit]:
    """Children before parents, down to what every tag holds."""
    try:
        shared = git(root, "merge-base", "--octopus", *released).split()
    except RepoError:  # Members that were merged in from other repositories share no commit.
        shared = []
    options = ("--topo-order", "--root", "--diff-merges=first-parent", "--no-show-signature", "--encoding=UTF-8")
    log = git(root, "log", *_PATHS, *options, "--format=%x00/%H %P%n%B", "HEAD", "--not", *shared, "--")
    # No message holds a NUL and no path starts with a slash, so neither can pass for the start of a record.
    for record in log.split("\0/")[1:]:
        text, _, paths = record.partition("\0")
        header, _, message = text.partition("\n")
        sha, *parents = header.split()
        readable = message.encode("utf-8", "surrogateescape").decode("utf-8", "replace")
        yield Commit(sha, parents, readable, [path for path in paths.removeprefix("\n").split("\0") if path])


def _holders(commits: list[Commit], tagged: list[str]) -> dict[str, int]:
    """For each commit, a bit for every tag whose history holds it."""
    holders: dict[str, int] = {}
    for index, sha in enumerate(tagged):
        holders[sha] = holders.get(sha, 0) | 1 << index
    for commit in commits:
        for parent in commit.parents:
            holders[parent] = holders.get(parent, 0) | holders.get(commit.sha, 0)
    return holders
