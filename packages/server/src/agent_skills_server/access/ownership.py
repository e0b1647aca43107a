"""Whether a reload stays within the packages that a developer owns."""

from dataclasses import replace

from agent_skills_runtime import Runtime
from agent_skills_runtime.config import Config
from agent_skills_runtime.registry import Registry
from agent_skills_runtime.report import ReloadReport

from agent_skills_server.access.principal import Principal

BEYOND = "the pending change goes beyond the packages that you own. Ask an admin to reload."
_NOT_YOURS = "the config, or a package that you do not own, has a fault. The server's log names it: ask an admin."


def oversteps(principal: Principal, runtime: Runtime, proposed: Registry) -> bool:
    """Whether accepting `proposed` would change anything but the principal's packages and their skills' tables."""
    old, new = runtime.config, proposed.config
    if any(getattr(old, key) != getattr(new, key) for key in Config.model_fields.keys() - {"package", "skill"}):
        return True
    # An unchanged package is the same object in both.
    touched = {package.name for package in set(runtime.packages) ^ set(proposed.packages)}
    touched |= {name for name in old.package | new.package if old.package.get(name) != new.package.get(name)}
    for package in (*runtime.packages, *proposed.packages):
        if any(old.skill.get(spec.name) != new.skill.get(spec.name) for spec in package.manifest.skills):
            touched.add(package.name)
    return not all(map(principal.manages, touched))


def seen_by(principal: Principal, report: ReloadReport) -> ReloadReport:
    """The report, without the faults of other teams' packages, or of the config, which may name anyone's."""
    if principal.role == "admin":
        return report
    refused = (
        refusal
        if refusal.reason == BEYOND or (refusal.package is not None and principal.manages(refusal.package))
        else replace(refusal, package=None, reason=_NOT_YOURS)
        for refusal in report.refused
    )
    return replace(report, refused=tuple(dict.fromkeys(refused)))
