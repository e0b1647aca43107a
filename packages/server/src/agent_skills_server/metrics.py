"""`GET /metrics`: the whole server's figures, for the skills that the caller is granted."""

from collections import Counter, defaultdict
from types import SimpleNamespace
from typing import Any, Self

from agent_skills_core import SkillError
from agent_skills_runtime import Outcome
from agent_skills_runtime.telemetry.readings import Reading
from starlette.responses import PlainTextResponse, Response
from starlette.types import Receive, Scope, Send

from agent_skills_server.access.principal import Principal
from agent_skills_server.exposition import render
from agent_skills_server.gateway import Gateway
from agent_skills_server.snapshots import Snapshots


class MetricsEndpoint:
    """An ASGI app, to be entered for as long as the server runs."""

    def __init__(self, gateway: Gateway) -> None:
        self._gateway = gateway
        self._refused: dict[tuple[str, str, str], Counter[str]] = defaultdict(Counter)
        self.snapshots = Snapshots(gateway.runtime.config.state / "metrics", self._readings)

    async def __aenter__(self) -> Self:
        self._gateway.observers.append(self._count_refusal)
        await self.snapshots.__aenter__()
        return self

    async def __aexit__(self, *exc_info: object) -> None:
        self._gateway.observers.remove(self._count_refusal)
        await self.snapshots.__aexit__(*exc_info)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        response = await self._respond(scope["method"], scope["principal"])
        await response(scope, receive, send)

    async def _respond(self, method: str, principal: Principal) -> Response:
        def shown(reading: Reading) -> bool:
            # Grants go by these two names, which outlive a version that is out of service.
            info: Any = SimpleNamespace(name=reading["skill"], package=reading["package"])
            return principal.sees(info) if reading["skill"] else principal.role == "admin"

        if method not in ("GET", "HEAD"):
            return PlainTextResponse("Use GET.\n", 405, {"Allow": "GET, HEAD"})
        try:
            snapshots = await self.snapshots.collect()
        except OSError:  # Part of the total would look like a counter that was reset.
            return PlainTextResponse("The server cannot use its state folder.\n", 503)
        text = render(snapshots, shown, self._gateway.runtime.config.telemetry.labels)
        return Response(text, headers={"Cache-Control": "no-store"}, media_type="text/plain; version=0.0.4")

    def _count_refusal(self, principal: Principal, via: str, outcome: Outcome, seconds: float) -> None:
        if outcome.call_id is not None or outcome.error is None:  # The runtime has counted it.
            return
        pin = f"@{outcome.version.partition('.')[0]}" if outcome.version else ""
        try:
            info = self._gateway.describe(principal, outcome.skill + pin)
            key = info.name, info.version, info.package
        except SkillError:  # A name that callers make up must not make a series.
            key = "", "", ""
        self._refused[key][outcome.error.kind.value] += 1

    def _readings(self) -> list[Reading]:
        refused = [
            Reading(skill=skill, version=version, package=package, endings=dict(kinds), seconds=0, buckets=[], state={})
            for (skill, version, package), kinds in self._refused.items()
        ]
        return self._gateway.runtime.readings() + refused
