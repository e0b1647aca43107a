"""A durable flow that is called like any other skill."""

from typing import TYPE_CHECKING, Any

from agent_skills_core import ErrorKind, SkillError
from agent_skills_core.call import Call
from agent_skills_runtime import Runtime
from agent_skills_runtime.host import LocalError

from agent_skills_flows.durable.driver import Driver
from agent_skills_flows.durable.plan import needs_of, open_run
from agent_skills_flows.run import Run

if TYPE_CHECKING:
    from agent_skills_flows.language import Flow


async def call_flow(runtime: Runtime, driver: Driver, flow: "Flow", call: Call) -> Any:
    """Start the run that the call's key names, or go on with it."""
    needs = needs_of(runtime, flow, call.may_call)
    row = await open_run(runtime, driver.store, call, needs, {"flow": flow.text})
    call.started, call.cached = True, row["outcome"] is not None
    call.id = row["id"]
    try:
        row = await driver.finish(row, take=True, on_progress=call.on_progress)
        run = await driver.store.view(row)
    except SkillError as error:
        raise LocalError(error.kind, error.message) from error
    if run.outcome is None:
        raise _waiting(run)
    if run.outcome.error:
        raise LocalError.from_json(run.outcome.error.to_json())
    return run.outcome.data


def _waiting(run: Run) -> LocalError:
    cut_off = [step.key for step in run.steps if step.question and step.question["kind"] == "cut_off"]
    if cut_off:
        message = f"{', '.join(cut_off[:5])} was cut off, and may have taken effect. Find out, then retry or skip it"
        return LocalError(ErrorKind.CONFLICT, f'run "{run.id}" waits: {message} with `skctl flow resume`.')
    keys = ", ".join([step.key for step in run.steps if step.question][:5])
    message = f'run "{run.id}" waits for approval of {keys}. Answer with `skctl flow approve`.'
    return LocalError(ErrorKind.APPROVAL_REQUIRED, message)
