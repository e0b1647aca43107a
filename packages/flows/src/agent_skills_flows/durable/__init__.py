"""Durable runs: what is recorded, who may drive a run, and how it goes on after a crash."""

from typing import TYPE_CHECKING, Any

from agent_skills_core.call import Call
from agent_skills_runtime import Runtime

if TYPE_CHECKING:
    from agent_skills_flows.language import Flow


async def run_flow(runtime: Runtime, flow: "Flow", call: Call) -> Any:
    """The result of a durable flow, whose run id is the call's idempotency key. Raises `SkillError`, also to wait."""
    from agent_skills_flows.durable.inline import call_flow
    from agent_skills_flows.durable.steps import enclosing
    from agent_skills_flows.runs import Runs

    if join := enclosing.get():
        call.started = True
        return await join(flow, call)
    return await call_flow(runtime, Runs.of(runtime).driver, flow, call)
