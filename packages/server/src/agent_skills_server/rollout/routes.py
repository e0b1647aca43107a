"""`/v1/deploy` and `/v1/config/changes`. They take digests only, so no request can name code."""

from typing import TypeVar

from agent_skills_core import ErrorKind, SkillError
from agent_skills_core.validation import dotted, list_faults
from agent_skills_runtime.config import Section
from agent_skills_runtime.outline import outline
from pydantic import Field, ValidationError
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from agent_skills_server.body import BodyError, read_chunks
from agent_skills_server.gateway import Gateway
from agent_skills_server.rollout.processes import Processes

T = TypeVar("T", bound=Section)


class _Order(Section):
    digest: str = Field(pattern=r"^[0-9a-f]{64}$")
    timeout: float = Field(gt=0, le=3600)


class _Outline(Section):
    digests: dict[str, str]


def routes(gateway: Gateway, processes: Processes) -> list[Route]:
    """The routes, which are for admins, for an app behind `Edge`."""

    async def admit(request: Request, action: str, shape: type[T]) -> T:
        principal = request.scope["principal"]
        if principal.role != "admin":
            gateway.audit.record(principal.name, action, "forbidden", via="rest")
            raise SkillError(ErrorKind.FORBIDDEN, f"this needs the role admin, and yours is {principal.role}")
        await gateway.throttle(principal)
        body = b"".join([chunk async for chunk in read_chunks(request.scope, request.receive, 8 << 20)])
        try:
            return shape.model_validate_json(body)
        except ValidationError as error:
            raise BodyError(400, list_faults([(dotted(f["loc"]), f["msg"]) for f in error.errors()])) from None

    async def deploy(request: Request) -> Response:
        order = await admit(request, "deploy", _Order)
        report = await processes.reload(order.digest, order.timeout)
        result = "success" if report["ok"] else "rejected"
        gateway.audit.record(request.scope["principal"].name, "deploy", result, via="rest")
        return JSONResponse(report, 200 if report["ok"] else 409)

    async def changes(request: Request) -> Response:
        new, old = (await admit(request, "compare", _Outline)).digests, outline(gateway.runtime.config)
        gateway.audit.record(request.scope["principal"].name, "compare", "success", via="rest")
        differing = {key: entry.shown for key, entry in old.items() if entry.digest != new.get(key)}
        return JSONResponse({"old": differing | dict.fromkeys(new.keys() - old.keys())})

    return [Route("/v1/deploy", deploy, methods=["POST"]), Route("/v1/config/changes", changes, methods=["POST"])]
