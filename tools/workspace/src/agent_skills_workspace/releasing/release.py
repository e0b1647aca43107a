"""Making a release: one commit, its tags and one push, or nothing at all."""

from contextlib import ExitStack
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory

import tomlkit

from agent_skills_workspace.checks import structure_failures
from agent_skills_workspace.errors import RepoError
from agent_skills_workspace.git import git
from agent_skills_workspace.releasing.changelog import notes, with_entry
from agent_skills_workspace.releasing.gate import failures, judge
from agent_skills_workspace.releasing.plan import Plan, make_plan
from agent_skills_workspace.releasing.ranges import follow
from agent_skills_workspace.releasing.tags import RELEASE_TRAILER, Tag
from agent_skills_workspace.releasing.uv import uv
from agent_skills_workspace.workspace import PYPROJECT, Workspace


def release(workspace: Workspace, *, push: bool) -> list[Tag]:
    """Release what is due and give the tags. A push also carries those that an earlier release kept local."""
    root = workspace.root
    plan = make_plan(workspace)
    branch = git(root, "branch", "--show-current")
    _require_ready(plan, branch, push=push)
    verdicts = judge(plan)
    # The gate reads manifests, so one that is out of step with its code would hide a break.
    if blocked := [*(structure_failures(workspace) if plan.due else []), *failures(verdicts)]:
        raise RepoError("These failures block the release.\n\n" + "\n\n".join(blocked))
    texts = {step.tag: notes(step, verdicts[step.member.name].guide) for step in plan.due}
    tags = [*(plan.tags.unpushed if push else []), *texts]
    with ExitStack() as undo:
        if texts:
            _commit(root, _edits(plan, texts), list(texts), undo)
            _tag(root, texts, undo)
        if push and tags:
            refs = (f"HEAD:refs/heads/{branch}", *(tag.ref for tag in tags))
            try:
                git(root, "push", "--atomic", plan.rules.remote.name, *refs)
            except RepoError as error:
                advice = "This clone is as it was. Pull if the branch has moved, then release again."
                raise RepoError(f"{error}\n{advice}") from None
        undo.pop_all()
    return tags


def _require_ready(plan: Plan, branch: str, *, push: bool) -> None:
    root, remote = plan.workspace.root, plan.rules.remote.name
    if not plan.rules.releases_from(branch):
        raise RepoError(
            f"Releases are not made from {branch or 'a detached HEAD'}. Switch to the release branch, "
            "or name this one under [semantic_release.branches] in release.toml."
        )
    untracked = git(root, "ls-files", "-z", "--others", "--exclude-standard").split("\0")
    forgotten = [
        path
        for member in (step.member for step in plan.due)
        for path in untracked
        if (root / path).is_relative_to(member.folder)
        and path
        and plan.rules.ships(member, (root / path).relative_to(member.folder).as_posix())
    ]
    if dirty := [*git(root, "status", "--porcelain", "--untracked-files=no").splitlines(), *forgotten]:
        raise RepoError("There are uncommitted changes. Commit or stash them first:\n" + "\n".join(dirty[:20]))
    if push and remote not in git(root, "remote").splitlines():
        raise RepoError(f"There is no remote named {remote}. Add one, or release with --no-push.")
    if taken := [step.tag for step in plan.due if step.tag in plan.tags.local]:
        raise RepoError(f"{taken[0]} was already released from a commit that this branch lacks. Pull or merge it.")


def _edits(plan: Plan, texts: dict[Tag, str]) -> dict[Path, str]:
    """The new text of every file that changes."""
    workspace, today = plan.workspace, datetime.now(UTC).date()
    versions = {tag.name: tag.version for tag in texts}
    due = {step.member.folder: step for step in plan.due}
    edits = {}
    for folder in {workspace.root, *(member.folder for member in workspace.members.values())}:
        before = _read(folder / PYPROJECT).removeprefix("\ufeff")
        document = tomlkit.parse(before)
        follow(document, versions)
        if step := due.get(folder):
            document["project"]["version"] = str(step.next)
            changelog = folder / "CHANGELOG.md"
            edits[changelog] = with_entry(_read(changelog), step, texts[step.tag], today)
        if (after := document.as_string()) != before:
            edits[folder / PYPROJECT] = after
    return edits


def _read(path: Path) -> str:
    return path.read_bytes().decode("utf-8", "surrogateescape") if path.exists() else ""


def _commit(root: Path, edits: dict[Path, str], tags: list[Tag], undo: ExitStack) -> None:
    locks = [root / name for name in git(root, "ls-files", "--", "uv.lock").splitlines()]
    paths = [*edits, *locks]
    for path in paths:
        if path.exists():
            undo.callback(path.write_bytes, path.read_bytes())
        else:
            undo.callback(path.unlink, missing_ok=True)
    undo.callback(git, root, "reset", "--quiet", "--mixed", git(root, "rev-parse", "HEAD"))
    for path, text in edits.items():
        path.write_bytes(text.encode("utf-8", "surrogateescape"))
    if locks:
        uv(root, "lock")
    git(root, "add", "--", *map(str, paths))
    subject = f"chore(release): {tags[0] if len(tags) == 1 else f'{len(tags)} packages'}"
    _sign(root, "commit", f"{subject}\n\n" + "".join(f"{RELEASE_TRAILER}: {tag}\n" for tag in tags))


def _tag(root: Path, texts: dict[Tag, str], undo: ExitStack) -> None:
    for tag, text in texts.items():
        _sign(root, "tag", f"{tag.name} {tag.version}\n\n{text}", "--annotate", str(tag))
        undo.callback(git, root, "tag", "--delete", str(tag))


def _sign(root: Path, command: str, message: str, *args: str) -> None:
    """Commit or tag under the user's name, or under ours where git knows none, as on a CI runner."""
    try:
        git(root, "var", "GIT_COMMITTER_IDENT")
        identity = []
    except RepoError:
        identity = ["-c", "user.name=skill-repo", "-c", "user.email=skill-repo@localhost"]
    with TemporaryDirectory() as folder:
        (file := Path(folder, "message")).write_bytes(message.encode())
        try:
            # Git's usual clean-up would take Markdown headings for comments.
            git(root, *identity, command, "--cleanup=whitespace", f"--file={file}", *args)
        except RepoError as error:
            raise RepoError(f"git {command} failed:{str(error).partition(':')[2]}") from None
