"""Makes a run's calls straight through the runtime, for real or as a dry run."""

from typing import Any

from agent_skills_core import Effect, SkillError
from agent_skills_core.call import Call, Progress
from agent_skills_core.spec import SkillSpec
from agent_skills_runtime import Runtime
from agent_skills_runtime.options import CallOptions

from agent_skills_flows.engine.steps import WITHHELD, StepCall
from agent_skills_flows.language import Flow

_INHERITED = ("caller", "may_call", "approve", "traceparent", "labels")


def writes(runtime: Runtime, skill: str) -> bool:
    """Whether a call of `skill` may change anything."""
    try:
        return runtime.describe(skill).spec.effect is not Effect.READ
    except SkillError:  # It was swapped out, and nothing says that it only read.
        return True


def is_durable(spec: SkillSpec) -> bool:
    """Whether this is a flow whose runs are recorded."""
    flow = spec.metadata.get("flow")
    return isinstance(flow, dict) and bool(flow.get("durable"))


class LiveSteps:
    """Steps run as the flow's caller, under its grants, trace and approver."""

    def __init__(self, runtime: Runtime, call: Call) -> None:
        self._runtime = runtime
        self._call = call
        self._inherited: Any = {name: value for name in _INHERITED if (value := getattr(call, name))}
        self._finished = 0

    async def call(self, step: StepCall) -> Any:
        report = self._call.on_progress
        if report:
            report(Progress(self._finished, None, f"calls done, now {step.key}"))
        try:
            return await self._runtime.call(step.skill, step.arguments, **self._options(step))
        finally:
            self._finished += 1

    def began(self, key: str) -> bool:
        return False

    def skipped(self, key: str) -> None:
        pass

    def failing(self) -> None:
        pass

    def _options(self, step: StepCall) -> CallOptions:
        options: CallOptions = self._inherited
        if step.timeout is not None or step.retry is not None or step.approval:
            return {**options, "timeout": step.timeout, "retries": step.retry, "approval": step.approval}
        return options


class DrySteps(LiveSteps):
    """Reads run, so that previews show real arguments. Writes, and steps that need approval, are only previewed."""

    def __init__(self, runtime: Runtime, call: Call, flow: Flow) -> None:
        super().__init__(runtime, call)
        self._flow = flow
        self._previews: dict[str, list[dict[str, Any]]] = {step.id: [] for step in flow.steps}
        self._settled: set[str] = set()
        self._held: set[str] = set()
        self._late: set[str] = set()
        """Reads that wait for a write, and would see the world without it."""
        for step in flow.steps:
            spec = runtime.describe(step.skill, call.may_call).spec
            if spec.effect is not Effect.READ or step.approval or is_durable(spec):
                self._held.add(step.id)
            elif any(need in self._held or need in self._late for need in step.needs):
                self._late.add(step.id)

    async def call(self, step: StepCall) -> Any:
        name = step.key.partition("[")[0]
        if name in self._late or step.key.endswith(":undo"):
            return WITHHELD
        self._settled.add(name)
        if name not in self._held:
            return await super().call(step)
        preview: dict[str, Any] = {"step": step.key, "skill": step.skill}
        self._previews[name].append(preview)
        preview["input"] = (await self._runtime.inspect(step.skill, step.arguments, **self._inherited)).arguments
        outcome = await self._runtime.run(step.skill, step.arguments, dry_run=True, **self._options(step))
        if outcome.error:
            raise outcome.error
        preview["preview"] = outcome.data
        return WITHHELD

    def skipped(self, key: str) -> None:
        self._settled.add(key)

    def report(self) -> dict[str, Any]:
        """The calls that were held back, and the steps that cannot be worked out without them."""
        later = [{"step": step.id, "skill": step.skill} for step in self._flow.steps if step.id not in self._settled]
        return {
            "writes": [each for calls in self._previews.values() for each in calls if "preview" in each],
            "later": later,
        }
