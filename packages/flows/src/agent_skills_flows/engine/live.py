"""Makes a run's calls straight through the runtime, for real or as a dry run."""

from typing import Any

from agent_skills_core import Effect, SkillError
from agent_skills_core.call import Call, Progress
from agent_skills_runtime import Runtime
from agent_skills_runtime.runtime import CallOptions

from agent_skills_flows.engine.steps import WITHHELD, StepCall

_INHERITED = ("caller", "may_call", "approve", "traceparent", "labels")


def writes(runtime: Runtime, skill: str) -> bool:
    """Whether a call of `skill` may change anything."""
    try:
        return runtime.describe(skill).spec.effect is not Effect.READ
    except SkillError:  # It was swapped out, and nothing says that it only read.
        return True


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

    def _options(self, step: StepCall) -> CallOptions:
        options: CallOptions = self._inherited
        if step.timeout is not None or step.retry is not None or step.approval:
            return {**options, "timeout": step.timeout, "retries": step.retry, "approval": step.approval}
        return options


class DrySteps(LiveSteps):
    """Reads run, so that previews show real arguments. Writes, and steps that need approval, are only previewed."""

    def __init__(self, runtime: Runtime, call: Call) -> None:
        super().__init__(runtime, call)
        self.previews: list[dict[str, Any]] = []

    async def call(self, step: StepCall) -> Any:
        spec = self._runtime.describe(step.skill, self._call.may_call).spec
        if spec.effect is Effect.READ and not step.approval:
            return await super().call(step)
        outcome = await self._runtime.run(step.skill, step.arguments, dry_run=True, **self._options(step))
        if outcome.error:
            raise outcome.error
        shown = await self._runtime.inspect(step.skill, step.arguments, **self._inherited)
        self.previews.append({"step": step.key, "skill": step.skill, "input": shown.arguments, "preview": outcome.data})
        return WITHHELD
