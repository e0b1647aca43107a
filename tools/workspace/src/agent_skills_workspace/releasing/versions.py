"""Version arithmetic."""

from packaging.version import InvalidVersion, Version
from semantic_release import LevelBump
from semantic_release import Version as SemanticVersion

from agent_skills_workspace.errors import RepoError
from agent_skills_workspace.releasing.rules import Rules
from agent_skills_workspace.workspace import PYPROJECT, Member


def declared_version(member: Member) -> Version:
    """The version in the member's pyproject.toml."""
    try:
        return Version(member.version)
    except InvalidVersion:
        raise RepoError(
            f'{member.relative}/{PYPROJECT}: "{member.version}" is no version. Write it as 1.0.0.'
        ) from None


def bumped(version: Version, level: LevelBump, rules: Rules) -> Version:
    """The version that follows `version` after commits of this level."""
    if level is LevelBump.NO_RELEASE:
        return version
    if version.major == 0 and not rules.allow_zero_version:
        level = LevelBump.MAJOR
    elif version.major == 0 and not rules.major_on_zero:
        level = min(level, LevelBump.MINOR)
    room = LevelBump.PATCH if version.micro else LevelBump.MINOR if version.minor else LevelBump.MAJOR
    if version.is_prerelease and level <= room:
        return Version(version.base_version)
    return Version(str(SemanticVersion(version.major, version.minor, version.micro).bump(level)))


def promise(old: Version, new: Version) -> LevelBump:
    """What the step between two versions tells users. Below 1.0, a new minor warns of a break."""
    if new <= old:
        return LevelBump.NO_RELEASE
    if new.major != old.major or (old.major == 0 and new.minor != old.minor):
        return LevelBump.MAJOR
    return LevelBump.MINOR if new.minor != old.minor else LevelBump.PATCH


def compatible_range(version: Version) -> str:
    """From this version up to the next that may break."""
    return f">={version},<{version.major + 1}" if version.major else f">={version},<0.{version.minor + 1}"
