"""Make the request that goes on the wire."""

from typing import Any
from urllib.parse import unquote_plus

import httpx
from agent_skills_core import ErrorKind, SkillError

from agent_skill_http.credentials import Credential
from agent_skill_http.requests import MAX_BYTES, Request, Target


def build(http: httpx.AsyncClient, target: Target, credential: Credential | None) -> httpx.Request:
    """It reads the files, so call it in a thread. A credential replaces what the caller gave under its name."""
    method, headers, body = "GET", target.headers, dict[str, Any]()
    if isinstance(target, Request):
        method, (content_type, body) = target.method, _body(target)
        headers = ({"content-type": content_type} if content_type else {}) | headers
    credential = credential or Credential()
    secrets = {name: value.get_secret_value() for name, value in credential.query.items()}
    try:
        url = httpx.URL(target.url)
        # The URL's own query stays as it was written, since it may be signed.
        own = [pair for pair in url.query.decode().split("&") if unquote_plus(pair.partition("=")[0]) not in secrets]
        query = "&".join(filter(None, [*own, str(httpx.QueryParams({**target.query, **secrets}))]))
        request = http.build_request(
            method,
            url.copy_with(query=query.encode() or None),
            headers=headers | credential.all_headers(),
            extensions={"max_bytes": MAX_BYTES, "chosen_by_caller": True},
            **body,
        )
    except (httpx.InvalidURL, ValueError) as error:
        raise SkillError(ErrorKind.INVALID_INPUT, f"The request cannot be sent: {error}", applied=False) from None
    request.read()
    return request


def _body(request: Request) -> tuple[str | None, dict[str, Any]]:
    if request.file:
        return request.file.media_type, {"content": request.file.read_bytes()}
    if request.text is not None:
        return "text/plain; charset=utf-8", {"content": request.text}
    files = {field: (file.name, file.read_bytes(), file.media_type) for field, file in (request.files or {}).items()}
    return None, {"json": request.json_body, "data": request.form, "files": files}
