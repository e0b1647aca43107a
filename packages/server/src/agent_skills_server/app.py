"""The ASGI application: which request goes where."""

import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from agent_skills_core import ErrorKind, SkillError
from agent_skills_runtime import Outcome
from starlette.exceptions import HTTPException
from starlette.routing import Route, Router
from starlette.types import ASGIApp, Receive, Scope, Send

from agent_skills_server.access.denial import DeniedError
from agent_skills_server.access.routes import routes as access_routes
from agent_skills_server.body import BodyError
from agent_skills_server.catalog.routes import PUBLIC as PUBLIC_PAGES
from agent_skills_server.catalog.routes import PUBLIC_FOLDER, Catalog
from agent_skills_server.edge import Edge
from agent_skills_server.gateway import Gateway
from agent_skills_server.mcp.http import McpEndpoint
from agent_skills_server.metrics import MetricsEndpoint
from agent_skills_server.rest.calls import Calls
from agent_skills_server.rest.replies import send_outcome, send_refusal
from agent_skills_server.rest.routes import PUBLIC, routes
from agent_skills_server.rest.runs import routes as run_routes
from agent_skills_server.rest.slash import Slash
from agent_skills_server.rollout.processes import Processes
from agent_skills_server.rollout.routes import routes as rollout_routes

_logger = logging.getLogger("agent_skills.server")


def create_app(gateway: Gateway, mcp: McpEndpoint | None = None) -> ASGIApp:
    """REST, MCP, metrics and the catalog behind access control. Run it with its lifespan, on the runtime's event loop.

    Pass `mcp` to be able to end its streams before a shutdown.
    """
    calls, mcp, metrics = Calls(gateway), mcp or McpEndpoint(gateway), MetricsEndpoint(gateway)
    endpoints: dict[str, ASGIApp] = {"/mcp": mcp, "/mcp/": mcp, "/metrics": metrics}
    processes, catalog = Processes(gateway), Catalog(gateway)

    @asynccontextmanager
    async def lifespan(_: object) -> AsyncIterator[None]:
        async with metrics, mcp, processes, catalog.snapshots:
            await gateway.take_runs()
            yield

    slash = Route("/v1/slash", Slash(gateway, calls), methods=["POST"])
    table = [slash, *routes(gateway), *access_routes(gateway), *(run_routes(gateway) if gateway.has_runs else ())]
    table += [*rollout_routes(gateway, processes), *catalog.routes()]
    router = Router(table, redirect_slashes=False, lifespan=lifespan)

    async def app(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await router(scope, receive, send)
        path = scope["path"]
        if path in endpoints:
            return await endpoints[path](scope, receive, send)
        folder, _, name = path.rpartition("/")
        name = name if folder == "/v1/skills" else ""
        try:
            if name and scope["method"] == "POST":
                return await calls(name, scope, receive, send)
            scope["app"] = router  # Makes the router raise its 404 and 405, where it would answer in plain text.
            return await router(scope, receive, send)
        except DeniedError:
            raise
        except Exception as error:
            return await _send_failure(send, error, name[:80])

    return Edge(app, gateway, PUBLIC | PUBLIC_PAGES, [PUBLIC_FOLDER])


async def _send_failure(send: Send, error: Exception, skill: str) -> None:
    if isinstance(error, HTTPException):
        headers = [(key.encode(), value.encode()) for key, value in (error.headers or {}).items()]
        message = f"{error.detail.lower()}. /openapi.json lists the routes."
        return await send_refusal(send, error.status_code, message, skill, headers)
    if isinstance(error, BodyError):
        return await send_refusal(send, error.status, error.message, skill)
    if not isinstance(error, SkillError):
        _logger.error("a request failed with %s", type(error).__name__, exc_info=error)
        error = SkillError(ErrorKind.INTERNAL, "the server failed. Its log has the cause.")
    return await send_outcome(send, Outcome.failure(skill, error))
