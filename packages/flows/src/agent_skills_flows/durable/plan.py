"""What a run is started with, and what a runtime needs to go on with it."""

import asyncio
import json
from typing import TYPE_CHECKING, Any

from agent_skills_core import ErrorKind, SkillError
from agent_skills_core.call import Call
from agent_skills_core.file import file_to_json
from agent_skills_core.values import as_arguments
from agent_skills_runtime import Runtime
from agent_skills_runtime.package import Grants
from agent_skills_runtime.stages.idempotency import KEY_LENGTH
from pydantic_core import to_jsonable_python

from agent_skills_flows.durable.database import Row
from agent_skills_flows.durable.store import Store, refusal, token

if TYPE_CHECKING:
    from agent_skills_flows.language import Flow


def needs_of(runtime: Runtime, flow: "Flow", may_call: Grants | None) -> list[str]:
    """The skills of the flow's steps. One that the caller may not use fails its step on any machine."""
    needs = set()
    for name in flow.skills:
        try:
            needs.add(runtime.describe(name, may_call).pin)
        except SkillError:
            continue
    return sorted(needs)


def missing(runtime: Runtime, run: Row) -> list[str]:
    """The skills that the run needs and the runtime lacks."""
    return sorted(set(json.loads(run["needs"])) - {info.pin for info in runtime.skills()})


async def storable(call: Call) -> Any:
    """The call's arguments as JSON values. A large file is stored, and travels as a reference."""
    given = {} if call.arguments is None else call.arguments
    plain = await asyncio.to_thread(as_arguments, given, lambda file: file_to_json(file, call))
    return to_jsonable_python(plain)


async def open_run(runtime: Runtime, store: Store, call: Call, needs: list[str], plan: dict[str, Any]) -> Row:
    """The caller's run under the call's key, which is made if there is none. Raises `SkillError`."""
    run_id = token() if call.idempotency_key is None else call.idempotency_key
    if not isinstance(run_id, str) or not 0 < len(run_id) <= KEY_LENGTH or not run_id.isprintable():
        raise refusal(ErrorKind.INVALID_INPUT, f"a run id is printable text of 1 to {KEY_LENGTH} characters")
    info, uid = runtime.describe(call.skill, call.may_call), token()
    digest = (await runtime.inspect(info.pin, call.arguments, caller=call.caller)).digest
    columns: Row = {"status": "queued", "needs": json.dumps(needs), "digest": digest}
    columns |= {"uid": uid, "id": run_id, "caller": call.caller, "skill": info.name, "version": info.version}
    columns["graph"] = json.dumps(info.spec.metadata.get("flow", {}).get("steps", []))
    columns["queue"], columns["ticket"] = info.pin, token()
    # The majors on offer now are both the grants and the pins of the whole run.
    plan = plan | {"arguments": await storable(call), "allowed": [each.pin for each in runtime.skills(call.may_call)]}
    plan |= {"traceparent": call.traceparent, "labels": call.labels and dict(call.labels)}
    await runtime.files.hold_all(plan["arguments"], call.caller, uid)
    try:
        run = await store.add(columns, plan)
    except SkillError as error:
        if error.applied is False:
            await runtime.files.release(uid)
        raise
    if run["uid"] != uid:
        await runtime.files.release(uid)
        if (run["skill"], run["digest"]) != (info.name, digest):
            other = "other arguments" if run["skill"] == info.name else f"the skill {run['skill']}"
            raise refusal(ErrorKind.CONFLICT, f'the run id "{run_id}" was used with {other}')
    return run
