"""The catalog's routes."""

import asyncio
import re
from functools import partial
from typing import Any

from agent_skills_core import ErrorKind, SkillError
from agent_skills_runtime.history import DAY, HOUR, MINUTE
from agent_skills_runtime.telemetry.readings import Activity
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from agent_skills_server.body import BodyError
from agent_skills_server.catalog.health import health
from agent_skills_server.catalog.pages import page
from agent_skills_server.catalog.signin import session
from agent_skills_server.catalog.skills import detail, graph, row
from agent_skills_server.catalog.view import View
from agent_skills_server.gateway import Gateway
from agent_skills_server.rest.options import read_query
from agent_skills_server.rest.replies import json_response
from agent_skills_server.snapshots import Snapshot, Snapshots

PUBLIC = frozenset({"/", "/v1/session"})
PUBLIC_FOLDER = "/static/"
_INTERVAL = 30.0
"""Histories are large, so a worker writes its own when asked, and otherwise only this often."""


class Catalog:
    """Enter `snapshots` for as long as the server runs."""

    def __init__(self, gateway: Gateway) -> None:
        self._gateway = gateway
        self.snapshots = Snapshots(gateway.runtime.config.state / "activity", gateway.runtime.activity, _INTERVAL)

    def routes(self) -> list[Route]:
        """The table, for an app behind `Edge`."""
        return [
            Route("/", page),
            Route(PUBLIC_FOLDER + "{path:path}", page),
            Route("/v1/session", partial(session, self._gateway), methods=["POST", "DELETE"]),
            Route("/v1/catalog", self._list),
            Route("/v1/catalog/skills/{name}", self._detail),
            Route("/v1/catalog/health", self._health),
            Route("/v1/catalog/graph", self._graph),
        ]

    async def _list(self, request: Request) -> Response:
        snapshots = await self._collect()
        view = self._view(request, snapshots)
        answer: dict[str, Any] = {"skills": [row(view, info) for info in view.skills], "problems": view.problems}
        since = min(snapshot["started"] for snapshot in snapshots)
        return json_response(answer | {"since": since, "runs": self._gateway.has_runs})

    async def _detail(self, request: Request) -> Response:
        view = self._view(request, await self._collect())
        return json_response(detail(view, self._gateway.describe(view.principal, request.path_params["name"])))

    async def _health(self, request: Request) -> Response:
        query = read_query(request.scope, ("skill", "window"))
        window = query.get("window") or str(HOUR)
        if not re.fullmatch(r"[0-9]{1,5}", window) or not MINUTE <= int(window) <= DAY:
            raise BodyError(400, f"window is a number of seconds from {MINUTE} to {DAY}")
        view = self._view(request, await self._collect())
        only = self._gateway.describe(view.principal, query["skill"]) if query.get("skill") else None
        return json_response(await asyncio.to_thread(health, view, only, int(window)))

    async def _graph(self, request: Request) -> Response:
        return json_response(graph(self._view(request, [])))

    def _view(self, request: Request, snapshots: list[Snapshot[Activity]]) -> View:
        return View(self._gateway.runtime, request.scope["principal"], snapshots)

    async def _collect(self) -> list[Snapshot[Activity]]:
        try:
            return await self.snapshots.collect()
        except OSError as error:
            raise SkillError(ErrorKind.UNAVAILABLE, "the server cannot use its state folder", applied=False) from error
