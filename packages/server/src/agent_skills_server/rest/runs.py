"""`/v1/runs`."""

from functools import partial
from typing import TYPE_CHECKING, Any, Literal, TypeVar
from urllib.parse import quote

from agent_skills_core import ErrorKind, SkillError
from agent_skills_core.validation import explain
from pydantic import BaseModel, ConfigDict, Field, ValidationError
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from agent_skills_server.body import BodyError, parse_json, read_body
from agent_skills_server.gateway import Gateway
from agent_skills_server.listing import run_entries
from agent_skills_server.rest.options import read_query
from agent_skills_server.rest.replies import json_response
from agent_skills_server.runs import RunDesk

if TYPE_CHECKING:
    from agent_skills_flows.run import Run

Status = Literal["queued", "running", "waiting", "succeeded", "failed", "cancelled"]


class Search(BaseModel):
    """Which runs to list."""

    skill: str | None = None
    status: Status | None = None
    limit: int = Field(default=50, ge=1, le=500)
    offset: int = Field(default=0, ge=0, le=10**9)


class _Body(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)


class Approval(_Body):
    """An answer to a step that waits for approval."""

    step: str | None = Field(default=None, description="The step's key. Needed when several wait.")
    digest: str | None = Field(default=None, description="From the question. The answer then holds only for it.")
    approved: bool = True


class Resumption(_Body):
    """What to do about a write that was cut off."""

    action: Literal["retry", "skip"]
    step: str | None = Field(default=None, description="The step's key. Needed when several wait.")
    digest: str | None = Field(default=None, description="From the question. The answer then holds only for it.")
    output: Any = Field(default=None, description="With skip: what later steps get as the step's output.")


class Pruning(_Body):
    """Which ended runs to delete."""

    older_than: float = Field(ge=0, allow_inf_nan=False, description="Seconds since they ended.")


BodyT = TypeVar("BodyT", bound=_Body)


def status_url(run_id: str) -> str:
    """Where a run can be looked up."""
    return f"/v1/runs/{quote(run_id, safe='')}"


def routes(gateway: Gateway) -> list[Route]:
    """The table. An id is a caller's idempotency key, so it may hold a slash."""
    posts = {"prune": _prune, "{id:path}/approve": _approve, "{id:path}/resume": _resume, "{id:path}/cancel": _cancel}
    return [
        Route("/v1/runs", partial(_list, gateway)),
        *(Route(f"/v1/runs/{path}", partial(post, gateway), methods=["POST"]) for path, post in posts.items()),
        Route("/v1/runs/{id:path}", partial(_show, gateway)),
    ]


async def _list(gateway: Gateway, request: Request) -> Response:
    query = read_query(request.scope, ("caller", *Search.model_fields))
    try:
        search = Search.model_validate(query)
    except ValidationError as error:
        raise BodyError(400, explain(error)) from None
    desk = RunDesk(gateway, request.scope["principal"], "rest", query.get("caller"))
    runs = await desk.list(**search.model_dump())
    return json_response(run_entries(runs, gateway.runtime, request.scope["principal"]))


async def _show(gateway: Gateway, request: Request) -> Response:
    return _reply(gateway, request, await _desk(gateway, request).get(request.path_params["id"]))


async def _approve(gateway: Gateway, request: Request) -> Response:
    answer = await _read(gateway, request, Approval)
    return _reply(gateway, request, await _desk(gateway, request).approve(request.path_params["id"], **dict(answer)))


async def _resume(gateway: Gateway, request: Request) -> Response:
    answer = await _read(gateway, request, Resumption)
    return _reply(gateway, request, await _desk(gateway, request).resume(request.path_params["id"], **dict(answer)))


async def _cancel(gateway: Gateway, request: Request) -> Response:
    return _reply(gateway, request, await _desk(gateway, request).cancel(request.path_params["id"]))


async def _prune(gateway: Gateway, request: Request) -> Response:
    pruning = await _read(gateway, request, Pruning)
    return json_response({"pruned": await _desk(gateway, request).prune(pruning.older_than)})


def _reply(gateway: Gateway, request: Request, run: "Run") -> Response:
    return json_response(run_entries([run], gateway.runtime, request.scope["principal"])[0])


def _desk(gateway: Gateway, request: Request) -> RunDesk:
    return RunDesk(gateway, request.scope["principal"], "rest", read_query(request.scope, ("caller",)).get("caller"))


async def _read(gateway: Gateway, request: Request, model: type[BodyT]) -> BodyT:
    body = await read_body(request.scope, request.receive, gateway.config.max_body)
    try:
        return model.model_validate(parse_json(body) if body else {})
    except ValidationError as error:
        raise SkillError(ErrorKind.INVALID_INPUT, explain(error), applied=False) from None
