"""The tasks extension: a task is a durable run, and its questions are forms."""

import hashlib
from contextlib import suppress
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any

from agent_skills_core import ErrorKind, SkillError
from mcp.server.context import ServerRequestContext
from mcp.shared.exceptions import MCPError
from mcp_types import (
    INTERNAL_ERROR,
    INVALID_PARAMS,
    METHOD_NOT_FOUND,
    MISSING_REQUIRED_CLIENT_CAPABILITY,
    RequestParams,
)
from mcp_types.version import MODERN_PROTOCOL_VERSIONS

from agent_skills_server.gateway import Gateway
from agent_skills_server.mcp.consent import approval_question, is_yes, shown
from agent_skills_server.mcp.exchange import TASKS, Exchange
from agent_skills_server.mcp.results import tool_result
from agent_skills_server.runs import RunDesk

if TYPE_CHECKING:
    from agent_skills_flows.run import Run, StepState

NAME_PARAMS = dict.fromkeys(("tasks/get", "tasks/update", "tasks/cancel"), "taskId")
"""The parameter that each method repeats in the `Mcp-Name` header."""
_POLL_MS = 1000
_FAULTS = (ErrorKind.INTERNAL, ErrorKind.CRASHED)
_CHOICE = {
    "type": "object",
    "properties": {"action": {"type": "string", "title": "What now?", "enum": ["retry", "skip"]}},
    "required": ["action"],
}


class TaskParams(RequestParams):
    """Of all three methods."""

    task_id: str
    input_responses: dict[str, dict[str, Any]] | None = None


def task_of(run: "Run") -> dict[str, Any]:
    """A run as a task that works. It lasts until it is pruned, so it has no time to live."""
    times = {"createdAt": _stamp(run.created), "lastUpdatedAt": _stamp(run.updated)}
    return {"taskId": run.id, "status": "working", **times, "ttlMs": None, "pollIntervalMs": _POLL_MS}


class Tasks:
    """Answers `tasks/get`, `tasks/update` and `tasks/cancel`."""

    def __init__(self, gateway: Gateway) -> None:
        self._gateway = gateway

    async def __call__(self, context: ServerRequestContext[Exchange], params: TaskParams) -> dict[str, Any]:
        """The task, or for the last two an empty result."""
        exchange = context.lifespan_context
        if exchange.version not in MODERN_PROTOCOL_VERSIONS:
            raise MCPError(METHOD_NOT_FOUND, "tasks need revision 2026-07-28")
        if not exchange.takes_tasks:
            needed: dict[str, Any] = {"requiredCapabilities": {"extensions": {TASKS: {}}}}
            raise MCPError(MISSING_REQUIRED_CLIENT_CAPABILITY, f"declare the extension {TASKS}", needed)
        desk = RunDesk(self._gateway, exchange.principal, "mcp", exchange.principal.name)
        try:
            if context.method == "tasks/get":
                return _details(desk, await desk.get(params.task_id), exchange)
            if context.method == "tasks/update":
                await _answer(desk, await desk.get(params.task_id), params.input_responses or {})
            else:
                await desk.cancel(params.task_id)
        except SkillError as error:
            if error.kind is not ErrorKind.CONFLICT:  # It has ended or was answered, which the next look shows.
                code = (
                    INVALID_PARAMS if error.kind in (ErrorKind.NOT_FOUND, ErrorKind.INVALID_INPUT) else INTERNAL_ERROR
                )
                raise MCPError(code, error.message, error.to_json()) from None
        return {}


def _details(desk: RunDesk, run: "Run", exchange: Exchange) -> dict[str, Any]:
    task = task_of(run)
    if run.status == "cancelled":
        return task | {"status": "cancelled"}
    if run.outcome is not None:
        if (error := run.outcome.error) is not None and error.kind in _FAULTS:
            fault = {"code": INTERNAL_ERROR, "message": error.message, "data": error.to_json()}
            return task | {"status": "failed", "statusMessage": error.message, "error": fault}
        return task | {"status": "completed", "result": tool_result(run.outcome, desk.skill_of(run), exchange)}
    if not (waiting := _waiting(run)):
        return task
    if not exchange.can_ask:
        return task | {"statusMessage": "It waits for a person, who can answer with `skctl flow` or over REST."}
    requests = {key: {"method": "elicitation/create", "params": _form(step)} for key, step in waiting.items()}
    return task | {"status": "input_required", "inputRequests": requests}


async def _answer(desk: RunDesk, run: "Run", answers: dict[str, dict[str, Any]]) -> None:
    for key, step in _waiting(run).items():
        if (answer := answers.get(key)) is None or step.question is None:
            continue
        if step.question["kind"] == "approval":
            await desk.approve(run.id, step.key, step.question["digest"], approved=is_yes(answer))
        elif answer.get("action") == "accept":
            with suppress(KeyError, TypeError):  # Without a choice, the question stays open.
                if (action := answer["content"]["action"]) in ("retry", "skip"):
                    await desk.resume(run.id, step.key, step.question["digest"], action, None)


def _waiting(run: "Run") -> "dict[str, StepState]":
    """By a key that changes with the question, so that an answer sent twice never settles a later one."""
    return {
        hashlib.sha256(repr((step.key, step.started, step.question)).encode()).hexdigest()[:32]: step
        for step in run.steps
        if step.status == "waiting" and step.question
    }


def _form(step: "StepState") -> dict[str, Any]:
    assert step.question is not None
    arguments = step.question["arguments"]
    if step.question["kind"] == "approval":
        return {"mode": "form", **approval_question(step.skill, arguments)}
    message = (
        f"{step.skill} was cut off, and may have taken effect. Find out, then retry or skip it.\n{shown(arguments)}"
    )
    return {"mode": "form", "message": message, "requestedSchema": _CHOICE}


def _stamp(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
