"""`GET /v1/search`."""

from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from agent_skills_server.body import BodyError
from agent_skills_server.gateway import Gateway
from agent_skills_server.rest.options import read_query

MOST_MATCHES = 100


async def search(gateway: Gateway, request: Request) -> Response:
    """The skills that the caller sees and that fit `q`, best first."""
    principal, query = request.scope["principal"], read_query(request.scope, ("q", "limit"))
    if "q" not in query:
        raise BodyError(400, "say what to look for, as in /v1/search?q=send+mail")
    if (limit := query.get("limit", "5")) not in map(str, range(1, MOST_MATCHES + 1)):
        raise BodyError(400, f"limit must be a whole number from 1 to {MOST_MATCHES}")
    await gateway.throttle(principal)
    found = await gateway.runtime.search(query["q"], int(limit), principal.sees)
    return JSONResponse([match.to_json() for match in found])
