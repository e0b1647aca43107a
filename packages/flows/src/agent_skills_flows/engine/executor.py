"""Runs a package's flows as skills."""

import asyncio
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from agent_skills_core import ErrorKind, SkillError
from agent_skills_core.call import Call, Handler
from agent_skills_core.file import file_to_json
from agent_skills_core.manifest import Manifest
from agent_skills_core.spec import SkillSpec
from agent_skills_core.values import as_arguments
from agent_skills_runtime import Runtime
from agent_skills_runtime.executors.checked import Checked
from agent_skills_runtime.executors.checked_settings import CheckedSettings
from agent_skills_runtime.host import LocalError
from agent_skills_runtime.registry import Registry

from agent_skills_flows.checking import check
from agent_skills_flows.engine.interpreter import execute, execute_once
from agent_skills_flows.engine.live import DrySteps, LiveSteps, is_durable, writes
from agent_skills_flows.language import Flow


class FlowPackage(Checked):
    """The executor of a package of flows."""

    def __init__(
        self, runtime: Runtime, flows: Mapping[str, Flow], manifest: Manifest, settings: CheckedSettings
    ) -> None:
        super().__init__(_Handlers(runtime, flows), manifest, settings)
        self._runtime = runtime
        self._flows = flows
        self.uses = {name: flow.skills for name, flow in flows.items()}
        """For the catalog: the skills that each flow may call."""
        self._stop_vetoing: Callable[[], None] | None = None

    async def check(self) -> None:
        """The reload may yet leave out a new version that the flows were checked against, so they check again."""
        self._stop_vetoing = self._stop_vetoing or self._runtime.before_reload(self._objections)

    async def aclose(self) -> None:
        if self._stop_vetoing:
            self._stop_vetoing()
            self._stop_vetoing = None

    async def _objections(self, registry: Registry) -> list[str]:
        if all(package.executor is not self for package in registry.packages):
            return []
        skills = {name: route.info.spec for name, route in registry.by_name.items()}
        found = ((name, finding) for name, flow in self._flows.items() for finding in check(flow, skills))
        return await asyncio.to_thread(list, (f"flow {name}: {f}" for name, f in found if f.severity == "error"))


class _Handlers:
    """Expects arguments that are already checked."""

    def __init__(self, runtime: Runtime, flows: Mapping[str, Flow]) -> None:
        self._runtime = runtime
        self._flows = flows

    def handler(self, spec: SkillSpec) -> Handler:
        flow, runtime = self._flows[spec.name], self._runtime
        skills = sorted(flow.skills)

        async def handle(call: Call) -> Any:
            for skill in skills if call.may_call else ():  # Refused now, rather than after some steps have written.
                try:
                    runtime.describe(skill, call.may_call)
                except SkillError as error:
                    message = "it calls a skill that this caller may not. Grant or include the skills of its steps too."
                    raise SkillError(ErrorKind.FORBIDDEN, message, applied=False) from error
            call.started = True
            if call.mode == "run" and is_durable(spec):
                from agent_skills_flows import durable

                return await durable.run_flow(runtime, flow, call)
            arguments = as_arguments(call.arguments, lambda file: file_to_json(file, call))
            if call.mode == "run":
                return await execute_once(flow, arguments, LiveSteps(runtime, call), partial(writes, runtime))
            dry = DrySteps(runtime, call, flow)
            await execute(flow, arguments, dry, lambda skill: False)
            return dry.report()

        async def guarded(call: Call) -> Any:
            try:
                return await handle(call)
            except SkillError as error:
                # Each step has its own breaker. A `LocalError` is never retried, even if the flow is idempotent.
                kind = type(error) if error.applied is False else LocalError
                raise kind(error.kind, error.message, error.retry_after, error.applied, blameless=True) from error

        return guarded

    async def check(self) -> None:
        """Flows are checked as they load."""

    async def aclose(self) -> None:
        """Nothing was started."""
