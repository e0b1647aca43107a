"""A flow as a skill: its contract and effect follow from its steps."""

from agent_skills_compat import compare_manifests
from agent_skills_compat.manifests import ManifestDiff
from agent_skills_core import Effect
from agent_skills_core.manifest import Manifest
from agent_skills_core.spec import Retry, SkillSpec

from agent_skills_flows.checking.inference import Inference, Skills
from agent_skills_flows.language import Flow
from agent_skills_flows.language.findings import Findings


def spec_of(flow: Flow, skills: Skills) -> SkillSpec:
    """The contract of a flow that `check` found no error in."""
    called = [skills[name] for name in sorted(flow.skills)]
    effect = max((spec.effect for spec in called), key=list(Effect).index)
    waits = any(step.approval for step in flow.steps) or any(
        spec.metadata.get("flow", {}).get("durable") for spec in called
    )
    durable = (effect is not Effect.READ or waits) if flow.durable is None else flow.durable
    inference = Inference(flow, skills, Findings(flow.file, flow.lines))
    graph = [{"id": step.id, "skill": step.skill, "needs": list(step.needs)} for step, _, _ in inference.walk()]
    return SkillSpec(
        name=flow.name,
        description=flow.description,
        effect=effect,
        retry=Retry(retries=0),  # Each step retries by itself.
        tags=flow.tags,
        preview=True,
        input_schema=flow.input,
        output_schema=inference.view.shape(flow.output).schema or {"type": "object"},
        metadata={"flow": {"steps": graph, "durable": durable}},
    )


def difference(old: SkillSpec, new: SkillSpec) -> ManifestDiff:
    """What changed for the callers of a flow."""
    return compare_manifests(*(Manifest(format=1, skills=(spec,)).to_json() for spec in (old, new)))
