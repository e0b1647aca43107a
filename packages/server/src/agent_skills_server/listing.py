"""Skills and runs as one caller may read them."""

from collections.abc import Container, Iterable
from typing import TYPE_CHECKING, Any

from agent_skills_runtime import Runtime, SkillInfo

from agent_skills_server.access.principal import Principal

if TYPE_CHECKING:
    from agent_skills_flows.run import Run


def names_of(skills: Iterable[SkillInfo]) -> set[str]:
    """Every way to name these skills."""
    return {name for info in skills for name in (info.name, info.pin)}


def entry(info: SkillInfo, visible: Container[str]) -> dict[str, Any]:
    """The skill as JSON values. A flow's step has a null `skill` unless that is `visible`."""
    shown = info.to_json()
    match shown.get("metadata"):
        case {"flow": {"steps": list(steps)}}:  # Any package may write metadata, of any shape.
            for step in steps:
                if isinstance(step, dict) and isinstance(step.get("skill"), str) and step["skill"] not in visible:
                    step["skill"] = None
    return shown


def run_entries(runs: "Iterable[Run]", runtime: Runtime, principal: Principal) -> list[dict[str, Any]]:
    """The runs as JSON values. A step has a null `skill` unless the caller sees that, or is asked about it."""
    entries = [run.to_json() for run in runs]
    if principal.role == "admin":
        return entries
    visible = names_of(runtime.skills(principal.sees))

    def masked(step: Any, own: str) -> Any:
        match step:
            case {"skill": str(name)} if name not in visible and name.partition("@")[0] != own:
                return step if step.get("question") else step | {"skill": None}
        return step

    return [
        run | {part: [masked(step, run["skill"]) for step in run[part]] for part in ("graph", "steps")}
        for run in entries
    ]
