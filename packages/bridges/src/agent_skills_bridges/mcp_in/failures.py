"""What went wrong with a server, and whether the call can have had its effect."""

import httpx2
from agent_skills_core import ErrorKind, SkillError
from agent_skills_core.validation import broken_output
from mcp.shared.exceptions import ConnectionClosedError, MCPError, SessionNotFoundError
from mcp_types import INTERNAL_ERROR, INVALID_PARAMS, PARSE_ERROR
from pydantic import ValidationError

_REFUSALS = {401: ErrorKind.UPSTREAM_AUTH, 403: ErrorKind.UPSTREAM_AUTH, 429: ErrorKind.RATE_LIMITED}
_CODES = {
    INVALID_PARAMS: ErrorKind.INVALID_INPUT,
    INTERNAL_ERROR: ErrorKind.UNAVAILABLE,
    PARSE_ERROR: ErrorKind.INVALID_OUTPUT,
}


class _Refused(httpx2.RequestError):
    """As a `RequestError`, it reaches the one call that it concerns."""

    def __init__(self, response: httpx2.Response) -> None:
        message, wait = f"the server answered HTTP {response.status_code}", response.headers.get("retry-after", "")
        super().__init__(message, request=response.request)
        self.error = SkillError(
            _REFUSALS[response.status_code], message, int(wait) if wait.isdecimal() else None, False
        )


async def check_status(response: httpx2.Response) -> None:
    """The SDK would report these statuses like any other."""
    if response.status_code in _REFUSALS and response.request.method == "POST":
        raise _Refused(response)


def explain(error: BaseException) -> SkillError:
    """No URL is quoted, since one may hold a key."""
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    if isinstance(error, ConnectionClosedError) and error.__cause__:
        error = error.__cause__
    match error:
        case SkillError():
            return error
        case _Refused():
            return error.error
        case SessionNotFoundError():
            return SkillError(ErrorKind.UNAVAILABLE, "the server has forgotten the session", applied=False)
        # A GET resumes the answer to a request that did arrive.
        case httpx2.ConnectError() if error.request.method == "POST":
            return SkillError(ErrorKind.UNAVAILABLE, f"cannot connect to the server: {error}", applied=False)
        case ConnectionClosedError() | httpx2.RequestError():
            return SkillError(ErrorKind.UNAVAILABLE, f"the connection to the server broke ({type(error).__name__})")
        case MCPError():  # A tool may raise any code halfway through its work.
            return SkillError(_CODES.get(error.code, ErrorKind.REJECTED), f"the server said: {error.error.message}")
        case ValidationError():
            return broken_output("the server's answer is not valid MCP")
    return SkillError(ErrorKind.UNAVAILABLE, f"talking to the server failed with {type(error).__name__}")
