"""Which members a change can break."""

from pathlib import PurePosixPath
from typing import Any, NamedTuple

from agent_skills_workspace.errors import RepoError
from agent_skills_workspace.git import git
from agent_skills_workspace.pins import Usage, constraints, groups, locked, without_constraints
from agent_skills_workspace.workspace import PYPROJECT, Workspace, declared, name_of, parse_toml, read_toml, uv_table

LOCK = "uv.lock"
_PROSE = ("readme", "license", "licence", "changelog", "notice", "authors", "codeowners")


class Affected(NamedTuple):
    """What changed since a merge base."""

    merge_base: str
    reasons: dict[str, str]
    """Why each affected member needs testing, by name, sorted."""


def affected(workspace: Workspace, base: str) -> Affected:
    """The members changed since the merge base with `base`, uncommitted work included, and their dependants."""
    change = _Change(workspace, _merge_base(workspace, base))
    reasons = change.direct_reasons()
    for name in sorted(reasons):
        if len(reasons) < len(workspace.members):
            for dependant in workspace.dependants([name]):
                reasons.setdefault(dependant, f"depends on {name}")
    shipped = set(reasons)
    for member in workspace.members.values():
        if used := shipped.intersection(map(name_of, groups(member.project))):
            reasons.setdefault(member.name, f"is tested with {min(used)}")
    if change.tooling:
        reasons = dict.fromkeys(workspace.members, change.tooling) | reasons
    return Affected(change.base, dict(sorted(reasons.items())))


def _merge_base(workspace: Workspace, base: str) -> str:
    git(workspace.root, "rev-parse", "--git-dir")
    try:
        return git(workspace.root, "merge-base", "--end-of-options", base, "HEAD")
    except RepoError:
        raise RepoError(
            f"{base!r} is no commit that shares history with HEAD. Check the name, and fetch it "
            "(in a shallow clone: git fetch --unshallow)."
        ) from None


class _Change:
    def __init__(self, workspace: Workspace, base: str) -> None:
        self.workspace, self.base = workspace, base
        self.tooling = ""
        """Why every member is affected, if so."""
        # Without rename detection, a moved file counts at both its places.
        diff = git(workspace.root, "diff", "--name-status", "--no-renames", "--relative", "-z", base, "--").split("\0")
        self._status = dict(zip(diff[1::2], diff[::2], strict=False))
        untracked = git(workspace.root, "ls-files", "--others", "--exclude-standard", "-z").split("\0")
        self._status |= {path: "A" for path in untracked if path not in ("", LOCK, *self._status)}

    def direct_reasons(self) -> dict[str, str]:
        members = self.workspace.members
        owners = {member.relative: member.name for member in members.values()}
        reasons: dict[str, str] = {}
        outsiders: set[str] = set()
        for path in sorted(self._status.keys() - {PYPROJECT, LOCK}):
            folders = [str(folder) for folder in PurePosixPath(path).parents[:-1]]
            if owner := next((owners[folder] for folder in folders if folder in owners), None):
                reasons.setdefault(owner, f"{path} changed")
            elif outsider := next(filter(self._holds_project, folders), None):
                outsiders.add(outsider)
            elif "." in owners and self._is_root_code(path, owners["."]):
                reasons.setdefault(owners["."], f"{path} changed")
            elif not _is_prose(path):
                self.tooling = self.tooling or f"{path} changed"
        for folder in sorted(outsiders):
            path = f"{folder}/{PYPROJECT}"
            name = name_of((self._now(path) or self._before(path)).get("project", {}).get("name", ""))
            for member in members.values():
                if name in map(name_of, [*declared(member.project), *groups(member.project)]):
                    reasons.setdefault(member.name, f"depends on {name}")
        return self._pin_reasons(owners.get(".")) | reasons

    def _pin_reasons(self, root_member: str | None) -> dict[str, str]:
        project, pins, locks, reasons = self.workspace.project, set(), [], {}
        if PYPROJECT in self._status:
            before = self._before(PYPROJECT)
            pins |= constraints(before) ^ constraints(project)
            old, new = without_constraints(before), without_constraints(project)
            if root_member and old.pop("project", None) != new.pop("project"):
                reasons[root_member] = f"{PYPROJECT} changed"
            if old != new:
                self.tooling = self.tooling or f"{PYPROJECT} changed"
        if LOCK in self._status:
            locks = [self._before(LOCK), self._now(LOCK)]
            pins |= locked(locks[0]) ^ locked(locks[1])
        if not pins:
            return reasons
        usage = Usage(locks or [self._now(LOCK)], self.workspace.members)
        names = {name for name, _ in pins}
        uses = {each.name: [*declared(each.project), *groups(each.project)] for each in self.workspace.members.values()}
        reasons |= {name: "a pin that it uses changed" for name in uses if usage.reaches(uses[name], names)}
        # The root's default groups are the tools that test everyone. What they merely share with a member is its own.
        default = uv_table(project).get("default-groups", ["dev"])
        tools = groups(project, None if default == "all" else default)
        runtime = {line for each in self.workspace.members.values() for line in declared(each.project)}
        for name in sorted(names):
            if name in map(name_of, tools) or (usage.reaches(tools, {name}) and not usage.reaches(runtime, {name})):
                self.tooling = self.tooling or f"the pin of {name}, a shared tool, changed"
        return reasons

    def _holds_project(self, folder: str) -> bool:
        return f"{folder}/{PYPROJECT}" in self._status or (self.workspace.root / folder / PYPROJECT).is_file()

    def _is_root_code(self, path: str, name: str) -> bool:
        top = path.partition("/")[0].removesuffix(".py")
        return top in ("src", "tests") or top in self.workspace.members[name].modules

    def _before(self, path: str) -> dict[str, Any]:
        if self._status.get(path) == "A":
            return {}
        return parse_toml(git(self.workspace.root, "show", f"{self.base}:./{path}"), f"{path} at {self.base[:12]}")

    def _now(self, path: str) -> dict[str, Any]:
        file = self.workspace.root / path
        return read_toml(file) if file.is_file() else {}


def _is_prose(path: str) -> bool:
    file = PurePosixPath(path.lower())
    return file.parts[0] in ("docs", "doc") or file.suffix in (".md", ".rst") or file.stem in _PROSE
