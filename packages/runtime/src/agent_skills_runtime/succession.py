"""Whether one version of a package may take over from another."""

from collections.abc import Container, Iterator

from agent_skills_compat import compare_manifests
from agent_skills_core.manifest import Manifest
from agent_skills_core.spec import SkillSpec
from packaging.version import InvalidVersion, Version

from agent_skills_runtime.package import Package, SkillInfo
from agent_skills_runtime.registry import Registry
from agent_skills_runtime.report import PackageChange, Refusal


def is_rollback(old: Package, new: Package, ran_before: Container[str]) -> bool:
    """A lower version, or under the same version, a return to what ran before."""
    before, after = _version(old), _version(new)
    if before != after:
        return after < before
    return new.fingerprint != old.fingerprint and new.fingerprint in ran_before


def judge(old: Package, new: Package, rollback: bool) -> PackageChange | Refusal:
    """The change, with what it takes from callers, or the reason why it cannot be made."""
    breaks, doubts = losses(old.manifest, new.manifest)
    major = _version(old).major
    majors = {spec.name: new.info(spec).major for spec in new.manifest.skills}
    bound = tuple(
        s for s in old.manifest.skills if majors.get(s.name, _version(new).major) == _promised(old, s, majors)
    )
    unannounced = breaks
    if bound != old.manifest.skills:
        unannounced = losses(old.manifest.model_copy(update={"skills": bound}), new.manifest)[0] if bound else []
    if unannounced and not rollback:
        number = f"{major + 1}.0.0"
        place = f"under [package.{new.name}] (for a command, in its skill.json)"
        fix = f"release it as {number}" if new.distribution else f'set version = "{number}" {place}'
        if any(terms.version for terms in new.terms.values()):
            fix += ", or raise the major of a skill that has its own version"
        return Refusal(
            new.name, "\n".join([f"it breaks its callers without a new major. Undo that, or {fix}.", *unannounced])
        )
    return PackageChange(new.name, new.version, old.version, (*breaks, *doubts))


def broken_moves(old: Registry, new: Registry) -> Iterator[Refusal]:
    """A caller names a skill and never its package, so a skill that changes package must keep its contract too."""
    for route in new.routes:
        earlier = old.by_name.get(route.info.pin)
        if earlier and earlier.package.name != route.package.name:
            breaks, _ = losses(_alone(earlier.info), _alone(route.info))
            if breaks:
                lead = f"it takes {route.name} over from {earlier.package.name}, and breaks it without a new major."
                yield Refusal(route.package.name, "\n".join([lead, *breaks]))


def _promised(old: Package, spec: SkillSpec, staying: Container[str]) -> int:
    """A skill may have a version of its own, but only its package's can announce that it is gone."""
    return old.info(spec).major if spec.name in staying else _version(old).major


def _alone(info: SkillInfo) -> Manifest:
    return Manifest(format=1, skills=(info.spec,))


def losses(old: Manifest, new: Manifest) -> tuple[list[str], list[str]]:
    """What surely breaks callers, and what may."""
    breaks: list[str] = []
    doubts: list[str] = []
    for change in compare_manifests(old.to_json(), new.to_json()).changes:
        line = f"{change.skill} {change.path}".strip() + f": {change.message}"
        if change.undecidable:
            doubts.append(f"{line} This may break callers.")
        elif change.bump == "major":
            breaks.append(line)
    return breaks, doubts


def _version(package: Package) -> Version:
    try:
        return Version(package.version)
    except InvalidVersion:
        return Version("0")
