"""The page's files, under a policy that lets nothing else load or run."""

from pathlib import Path

from starlette.requests import Request
from starlette.responses import Response
from starlette.staticfiles import StaticFiles

_POLICY = (
    "default-src 'none'",
    "script-src 'self'",
    "style-src 'self'",
    "img-src 'self' data: blob:",
    "connect-src 'self'",
    "base-uri 'none'",
    "form-action 'none'",
    "frame-ancestors 'none'",
    "require-trusted-types-for 'script'",
    "trusted-types 'none'",
)
_HEADERS = {
    "content-security-policy": "; ".join(_POLICY),
    "x-content-type-options": "nosniff",
    "x-frame-options": "DENY",
    "referrer-policy": "no-referrer",
    "cross-origin-opener-policy": "same-origin",
    "cross-origin-resource-policy": "same-origin",
    "cache-control": "no-cache",
}
_FILES = StaticFiles(directory=Path(__file__).with_name("static"), follow_symlink=True)  # Installers may link files.


async def page(request: Request) -> Response:
    """One file. They are the same for everyone, and need no token."""
    response = await _FILES.get_response(request.path_params.get("path", "index.html"), request.scope)
    response.headers.update(_HEADERS)
    return response
