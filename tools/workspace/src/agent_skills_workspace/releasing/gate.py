"""The contract gate: a version must promise at least what its contract changed."""

import json
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any

from agent_skills_compat import compare_manifests
from semantic_release import LevelBump

from agent_skills_workspace.errors import RepoError
from agent_skills_workspace.git import git
from agent_skills_workspace.releasing.history import REVIEW_TRAILER, files_at
from agent_skills_workspace.releasing.plan import Plan, Step, make_plan
from agent_skills_workspace.workspace import PYPROJECT, Workspace, parse_toml

_LEVELS = {"none": LevelBump.NO_RELEASE, "patch": LevelBump.PATCH, "minor": LevelBump.MINOR, "major": LevelBump.MAJOR}
_COMMIT_TYPES = {"patch": "fix", "minor": "feat", "major": "feat!"}


@dataclass(frozen=True)
class Verdict:
    """The gate's finding for one member."""

    failures: list[str]
    guide: str
    """What its callers must change, in Markdown. Empty when nothing can break them."""


def gate(workspace: Workspace) -> list[str]:
    """Why the commits up to HEAD may not be released. Empty when they may."""
    return failures(judge(make_plan(workspace)))


def failures(verdicts: dict[str, Verdict]) -> list[str]:
    """The failures of all members."""
    return [failure for verdict in verdicts.values() for failure in verdict.failures]


def judge(plan: Plan) -> dict[str, Verdict]:
    """A verdict for every member of the plan."""
    return {step.member.name: _judge(plan.workspace.root, step) for step in plan.steps}


def _judge(root: Path, step: Step) -> Verdict:
    history, name = step.history, step.member.name
    if history is None or not history.commits:
        return Verdict([], "")
    old, new = _manifest(root, history.tag.ref, history.folder), _manifest(root, "HEAD", step.member.relative)
    if old == new:
        return Verdict([], "")
    try:
        diff = compare_manifests(old, new)
    except ValueError as error:
        raise RepoError(f"{name}: its skill.json cannot be compared with that of {history.tag}: {error}") from None
    guide = diff.guide().strip() if diff.bump == "major" or diff.undecidable else ""
    found = []
    if step.promised < _LEVELS[diff.bump]:
        promised = f"a {step.promised} release" if step.promised else "no release"
        found.append(
            f"{name}: the commits since {history.tag} promise {promised}, but its contract needs a {diff.bump} one. "
            f"Undo the change, or describe it in a `{_COMMIT_TYPES[diff.bump]}:` commit that changes a shipped file "
            f"of {step.member.relative}, or raise the version in its {PYPROJECT}.\n\n{diff.guide().strip()}"
        )
    if step.promised < LevelBump.MAJOR:
        found += [
            f"{name}: cannot decide whether this breaks callers of {change.skill}, at {change.path}: {change.message}\n"
            "If it does, release it as a major. If it does not, say so:\n"
            f'  git commit --allow-empty -m "chore: review a contract change" -m "{REVIEW_TRAILER}: {change.id}"'
            for change in diff.undecidable
            if change.id not in history.reviewed
        ]
    return Verdict(found, guide)


def _manifest(root: Path, revision: str, folder: str) -> dict[str, Any]:
    """All the skills of a member as one manifest, so that one may move between its modules."""
    project = parse_toml(git(root, "show", f"{revision}:./{folder}/{PYPROJECT}"), f"{folder}/{PYPROJECT}")
    files = files_at(root, revision, folder)
    paths = set()
    for target in project["project"].get("entry-points", {}).get("agent_skills", {}).values():
        module = target.partition(":")[0].strip().replace(".", "/")
        sources = [path for path in files if f"/{path}".endswith((f"/{module}/__init__.py", f"/{module}.py"))]
        beside = (str(PurePosixPath(path).with_name("skill.json")) for path in sources)
        if not (present := [path for path in beside if path in files]) and revision == "HEAD":
            raise RepoError(f"{folder}: {target} has no committed skill.json. Run `skctl check --fix`, and commit it.")
        paths.update(sorted(present, key=len)[:1])
    merged: dict[str, Any] = {"format": 1, "skills": []}
    asked: dict[str, list[str]] = {}
    for path in sorted(paths):
        try:
            manifest = json.loads(git(root, "show", f"{revision}:./{path}").removeprefix("\ufeff"))
            merged = {**manifest, "skills": [*merged["skills"], *manifest["skills"]]}
            for key, entries in (manifest.get("permissions") or {}).items():
                asked.setdefault(key, []).extend(entries)
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise RepoError(f"{path} at {revision} is no manifest ({error!r}). Run `skctl check --fix`.") from None
    return merged | {"permissions": asked}
