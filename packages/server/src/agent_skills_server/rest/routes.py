"""Every REST route but the call."""

from collections.abc import Awaitable, Callable
from functools import partial

from agent_skills_core import SkillError
from agent_skills_runtime.state.database import StoreError
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from agent_skills_server.body import BodyError
from agent_skills_server.gateway import Gateway
from agent_skills_server.listing import entry, names_of
from agent_skills_server.rest.files import download, upload
from agent_skills_server.rest.openapi import document
from agent_skills_server.rest.replies import refusal
from agent_skills_server.rest.search import search

PUBLIC = frozenset({"/healthz", "/readyz"})
"""The paths that need no token."""


def routes(gateway: Gateway) -> list[Route]:
    """The table. An endpoint may raise `SkillError` or `BodyError`."""
    return [
        Route("/v1/skills", partial(_list, gateway)),
        Route("/v1/skills/{name}", partial(_describe, gateway), methods=["GET", "POST"]),  # POST is for `Allow`.
        Route("/v1/search", partial(search, gateway)),
        Route("/v1/files", partial(_audited, "upload", upload, gateway), methods=["POST"]),
        Route("/v1/files/{ref}", partial(_audited, "download", download, gateway)),
        Route("/openapi.json", partial(_openapi, gateway)),
        Route("/healthz", _health),
        Route("/readyz", partial(_readiness, gateway)),
    ]


async def _audited(
    action: str, endpoint: Callable[[Gateway, Request], Awaitable[Response]], gateway: Gateway, request: Request
) -> Response:
    result = "internal"
    try:
        response, result = await endpoint(gateway, request), "success"
    except (SkillError, BodyError) as error:
        result = str((refusal(error.status, error.message) if isinstance(error, BodyError) else error).kind)
        raise
    finally:
        gateway.audit.record(request.scope["principal"].name, action, result, via="rest")
    return response


async def _list(gateway: Gateway, request: Request) -> Response:
    skills = gateway.skills(request.scope["principal"])
    visible = names_of(skills)
    return JSONResponse([entry(info, visible) for info in skills])


async def _describe(gateway: Gateway, request: Request) -> Response:
    principal = request.scope["principal"]
    info = gateway.describe(principal, request.path_params["name"])
    return JSONResponse(entry(info, names_of(gateway.skills(principal))))


async def _openapi(gateway: Gateway, request: Request) -> Response:
    return JSONResponse(document(gateway.skills(request.scope["principal"]), runs=gateway.has_runs))


async def _health(_: Request) -> Response:
    return JSONResponse({"status": "ok"})


async def _readiness(gateway: Gateway, _: Request) -> Response:
    try:
        await gateway.runtime.notes.get("ready")
    except StoreError:
        return JSONResponse({"status": "unavailable", "reason": "the state database cannot be used"}, 503)
    return JSONResponse({"status": "ok"})
