"""Whether a skill implements a contract, judged from manifests alone."""

from collections.abc import Iterator

from agent_skills_core import Effect
from agent_skills_core.spec import SkillSpec

REQUIRES = "requires"
"""The argument in which a contract's caller names capabilities."""
_EFFECTS = list(Effect)


def declared(spec: SkillSpec) -> SkillSpec:
    """The contract as this skill knows it. One that gives only the name offers its own shape."""
    stated = spec.contract
    return SkillSpec.model_construct(
        name=spec.implements or spec.name,
        description=(stated and stated.description) or spec.description,
        effect=stated.effect if stated else spec.effect,
        stream=spec.stream,
        input_schema=(stated and stated.input_schema) or spec.input_schema,
        output_schema=(stated and stated.output_schema) or spec.output_schema,
    )


def faults(spec: SkillSpec, contract: SkillSpec) -> Iterator[str]:
    """Each reason why a caller of `contract` could be surprised by `spec`."""
    if _EFFECTS.index(spec.effect) > _EFFECTS.index(contract.effect):
        yield f"its effect is {spec.effect}, and the contract's is {contract.effect}"
    if spec.stream != contract.stream:
        yield "only one of the two is a stream"
    own = spec.input_schema.get("properties", {})
    if REQUIRES in own:
        yield f'the input field "{REQUIRES}" is kept for capabilities, so rename it'
    if (spec.input_schema, spec.output_schema) == (contract.input_schema, contract.output_schema):
        return
    from agent_skills_compat import fits  # Slow to import.

    for name, field in contract.input_schema.get("properties", {}).items():
        if name in own and _default(field) not in (None, _default(own[name])):
            yield f"input {name} has another default"
    for part, source, target in (
        ("input", contract.input_schema, spec.input_schema),
        ("output", spec.output_schema, contract.output_schema),
    ):
        if (verdict := fits(source, target, closed=True)).breaking is not False:
            places = dict.fromkeys(change.path for change in verdict.changes if change.breaking is not False)
            trouble = "does not fit" if verdict.breaking else "cannot be shown to fit"
            yield f"its {part} {trouble} at {', '.join(places) or '$'}"


def _default(field: object) -> object:
    return field.get("default") if isinstance(field, dict) else None
