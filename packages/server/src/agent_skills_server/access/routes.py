"""What the roles manage over HTTP: `/v1/me`, `/v1/packages`, `/v1/reload` and `/v1/audit`."""

import re
from collections.abc import Awaitable, Callable
from contextvars import ContextVar
from typing import Any

from agent_skills_core import ErrorKind, SkillError
from agent_skills_runtime.registry import Registry
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from agent_skills_server.access.ownership import BEYOND, oversteps, seen_by
from agent_skills_server.access.principal import Principal
from agent_skills_server.edge import error_response
from agent_skills_server.gateway import Gateway
from agent_skills_server.rest.options import read_query

Endpoint = Callable[[Request, Principal], Awaitable[Response]]
_MOST_RECORDS = 10_000


def routes(gateway: Gateway) -> list[Route]:
    """The routes, for an app behind `Edge`."""
    desk = _Desk(gateway)
    return [
        desk.route("GET", "me", desk.me, "viewer", "developer"),
        desk.route("GET", "packages", desk.packages, "developer"),
        desk.route("POST", "reload", desk.reload, "developer"),
        desk.route("GET", "audit", desk.audit),
    ]


class _Desk:
    def __init__(self, gateway: Gateway) -> None:
        self._gateway = gateway
        self._runtime = gateway.runtime
        # A signal or the watcher may reload at the same time, and is not held to the developer's limits.
        self._asker: ContextVar[Principal | None] = ContextVar("asker", default=None)
        self._runtime.before_reload(self._veto)

    def route(self, method: str, name: str, endpoint: Endpoint, *roles: str) -> Route:
        async def guarded(request: Request) -> Response:
            principal: Principal = request.scope["principal"]
            if principal.role not in ("admin", *roles):
                self._record(principal, name, "forbidden")
                message = f"this needs the role {' or '.join(('admin', *roles))}, and yours is {principal.role}"
                return error_response(403, ErrorKind.FORBIDDEN, message)
            return await endpoint(request, principal)

        return Route(f"/v1/{name}", guarded, methods=[method], name=name)

    async def me(self, _: Request, principal: Principal) -> Response:
        skills = {info.name for info in self._runtime.skills(principal.may_call)}
        return JSONResponse(principal.to_json() | {"skills": sorted(skills)})

    async def packages(self, _: Request, principal: Principal) -> Response:
        found: dict[str, dict[str, Any]] = {
            package.name: {
                "state": "serving",
                "version": package.version,
                "isolation": package.isolation,
                "active": package.active,
                "skills": [spec.name for spec in package.manifest.skills],
            }
            for package in self._runtime.packages
        }
        problems = self._runtime.problems
        failed: dict[str, Any] = {"state": "failed", "version": None, "isolation": None, "active": 0, "skills": []}
        return JSONResponse(
            [
                {"name": name, **found.get(name, failed), "problems": [p.reason for p in problems if p.package == name]}
                for name in sorted({*found, *(problem.package for problem in problems)})
                if principal.manages(name)
            ]
        )

    async def reload(self, _: Request, principal: Principal) -> Response:
        try:
            await self._gateway.throttle(principal)
        except SkillError as error:
            self._record(principal, "reload", str(error.kind))
            status = 429 if error.kind is ErrorKind.RATE_LIMITED else 503
            return error_response(status, error.kind, error.message, int(error.retry_after or 0) + 1)
        before = self._asker.set(principal)
        try:
            report = seen_by(principal, await self._runtime.reload())
        finally:
            self._asker.reset(before)
        if any(refusal.reason == BEYOND for refusal in report.refused):
            self._record(principal, "reload", "forbidden")
            return error_response(403, ErrorKind.FORBIDDEN, BEYOND)
        if report.changed or report.ok:  # A process that started later has the change already, and the others not.
            self._gateway.reload_others()
        self._record(principal, "reload", "success" if report.ok else "rejected")
        return JSONResponse(report.to_json(), 200 if report.ok else 409)

    async def audit(self, request: Request, principal: Principal) -> Response:
        query = read_query(request.scope, ("limit", "caller"))
        limit = query.get("limit", "100")
        if not re.fullmatch(r"[0-9]{1,5}", limit) or not 0 < int(limit) <= _MOST_RECORDS:
            return error_response(400, ErrorKind.INVALID_INPUT, f"limit is a number from 1 to {_MOST_RECORDS}")
        records = await self._gateway.audit.latest(int(limit), query.get("caller"))
        self._record(principal, "audit", "success")
        return JSONResponse(records)

    def _veto(self, proposed: Registry) -> list[str]:
        asker = self._asker.get()
        return [BEYOND] if asker and asker.role != "admin" and oversteps(asker, self._runtime, proposed) else []

    def _record(self, principal: Principal, action: str, result: str) -> None:
        self._gateway.audit.record(principal.name, action, result, via="rest")
