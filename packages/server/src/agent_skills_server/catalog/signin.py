"""`/v1/session`: signing in and out."""

from agent_skills_core import ErrorKind
from agent_skills_runtime.state.database import StoreError
from starlette.requests import Request
from starlette.responses import Response

from agent_skills_server.access.sessions import LIFETIME, Sessions
from agent_skills_server.body import BodyError, parse_json, read_body
from agent_skills_server.edge import NO_STATE, bearer, error_response
from agent_skills_server.gateway import Gateway
from agent_skills_server.rest.replies import json_response

_LARGEST = 1 << 16


async def session(gateway: Gateway, request: Request) -> Response:
    """POST trades a code or a token for a session, and DELETE ends the one that it is sent with."""
    sessions = Sessions(gateway.runtime.notes, request.scope["policy"])
    try:
        if request.method == "POST":
            return await _sign_in(gateway, sessions, request)
        await sessions.end(bearer(dict(request.scope["headers"])))
    except StoreError:
        return error_response(503, ErrorKind.UNAVAILABLE, NO_STATE, retry_after=5)
    return Response(status_code=204)


async def _sign_in(gateway: Gateway, sessions: Sessions, request: Request) -> Response:
    match parse_json(await read_body(request.scope, request.receive, _LARGEST)):
        case {"code": str(code), **rest} if not rest:
            opening = sessions.from_code(code, gateway.invitation)
        case {"token": str(token), **rest} if not rest:
            opening = sessions.from_token(token.strip().encode())
        case _:
            raise BodyError(400, 'send {"token": "..."} or {"code": "..."}')
    opened, principal = await opening
    gateway.audit.record(principal.name, "sign_in", "success", via="rest")
    answer = {"session": opened.decode(), "name": principal.name, "expires_in": LIFETIME}
    return json_response(answer)
