"""Which implementations may answer a call, and in what order."""

from collections.abc import Mapping

from agent_skills_core import ErrorKind
from agent_skills_core.call import Call
from agent_skills_core.repair import repair

from agent_skills_runtime.host import refusal
from agent_skills_runtime.route import Route
from agent_skills_runtime.routing.conformity import REQUIRES
from agent_skills_runtime.routing.table import ContractRoute

HEALTHY = 0.5


def eligible(contract: ContractRoute, call: Call) -> list[Route]:
    """Those that the caller may use and that have what it requires, in the configured order. Raises `SkillError`."""
    _take_requirements(contract, call)
    own = [member for member in contract.members if call.may_call is None or call.may_call(member.info)]
    if not own:
        raise refusal(call, ErrorKind.FORBIDDEN, "you may use none of the skills that implement it")
    wanted = call.requires or {}
    if able := [member for member in own if wanted.items() <= member.info.spec.capabilities.items()]:
        return able
    offers = "; ".join(f"{member.name} has {_spell(member.info.spec.capabilities)}" for member in own)
    raise refusal(call, ErrorKind.NOT_FOUND, f"no implementation has {_spell(wanted)[:200]}. {offers}.")


def ranked(members: list[Route]) -> list[Route]:
    """The healthy ones in their order, then the others from best to worst."""
    return sorted(members, key=lambda member: -min(member.health, HEALTHY))


def _take_requirements(contract: ContractRoute, call: Call) -> None:
    given = [call.requires]
    if isinstance(call.arguments, Mapping) and REQUIRES in call.arguments:
        call.arguments = dict(call.arguments)
        if isinstance(sent := call.arguments.pop(REQUIRES), str):
            sent = repair({REQUIRES: sent}, contract.info.spec.input_schema).get(REQUIRES)
        given.append(sent)
    wanted: dict[str, str] = {}
    for part in (part for part in given if part is not None):
        if not isinstance(part, Mapping) or not all(isinstance(value, str | None) for value in part.values()):
            raise refusal(call, ErrorKind.INVALID_INPUT, f'write {REQUIRES} like {{"database": "postgresql"}}')
        for key, value in part.items():
            if value is not None and wanted.setdefault(key, value) != value:  # Models send null for "any".
                raise refusal(call, ErrorKind.INVALID_INPUT, f"{REQUIRES} gives one capability two values")
    call.requires = wanted


def _spell(capabilities: Mapping[str, str]) -> str:
    return ", ".join(f'{key} = "{value}"' for key, value in capabilities.items()) or "no capabilities"
