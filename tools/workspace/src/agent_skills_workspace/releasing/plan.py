"""Which members get a release, and as which version."""

from dataclasses import dataclass, field

from packaging.version import Version
from semantic_release import LevelBump
from semantic_release.commit_parser.token import ParsedMessageResult

from agent_skills_workspace.releasing.history import Unreleased, read_history
from agent_skills_workspace.releasing.ranges import followed
from agent_skills_workspace.releasing.rules import Rules
from agent_skills_workspace.releasing.tags import Tag, Tags, read_tags
from agent_skills_workspace.releasing.versions import bumped, declared_version, promise
from agent_skills_workspace.workspace import Member, Workspace, declared


@dataclass
class Step:
    """What a release would do to one member."""

    member: Member
    version: Version
    """The last released version, or the declared one before the first release."""
    next: Version
    history: Unreleased | None = None
    """None before the first release."""
    changes: list[tuple[str, ParsedMessageResult]] = field(default_factory=list)
    """The Conventional Commits since the last tag, each with its hash."""
    promised: LevelBump = LevelBump.NO_RELEASE
    ranges: list[str] = field(default_factory=list)
    """Its requirements that move to a sibling's new version."""

    @property
    def is_due(self) -> bool:
        """Whether the member gets a release."""
        return self.history is None or self.next != self.version

    @property
    def tag(self) -> Tag:
        """The tag of that release."""
        return Tag(self.member.name, self.next)


@dataclass(frozen=True)
class Plan:
    """A step for every package, each after the ones it depends on."""

    workspace: Workspace
    rules: Rules
    tags: Tags
    steps: list[Step]

    @property
    def due(self) -> list[Step]:
        """The steps that make a release."""
        return [step for step in self.steps if step.is_due]


def make_plan(workspace: Workspace) -> Plan:
    """Plan the next release from the commits up to HEAD. Nothing is changed."""
    rules = Rules.load(workspace.root)
    tags = read_tags(workspace, rules.remote.name)
    histories = read_history(workspace, rules, [each[-1] for each in tags.released.values()])
    steps = []
    moving: dict[str, Version] = {}
    for member in workspace.in_order():
        if member.is_package:
            steps.append(step := _step(member, histories.get(member.name), moving, rules))
            if step.is_due:
                moving[member.name] = step.next
    return Plan(workspace, rules, tags, steps)


def _step(member: Member, history: Unreleased | None, moving: dict[str, Version], rules: Rules) -> Step:
    written = declared_version(member)
    ranges = [new for line in declared(member.project) if (new := followed(line, moving)) != line]
    if history is None:
        return Step(member, written, written, ranges=ranges)
    last = history.tag.version
    changes = [(commit.sha, change) for commit in history.commits for change in rules.parse(commit.message)]
    level = max([LevelBump.PATCH if ranges else LevelBump.NO_RELEASE, *(change.bump for _, change in changes)])
    upcoming = max(bumped(last, level, rules), written)
    return Step(member, last, upcoming, history, changes, max(level, promise(last, written)), ranges)
