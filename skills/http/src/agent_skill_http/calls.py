"""The `http_get` and `http_request` skills."""

import asyncio
from collections.abc import Iterator
from typing import Annotated

import httpx
from agent_skills_core import Effect, Output, Provide, skill
from agent_skills_core.paging import Snapshots
from agent_skills_net import Http
from pydantic import Field

from agent_skill_http._building import build
from agent_skill_http.credentials import HttpSettings
from agent_skill_http.replies import GetReply, Reply, RequestReply, read
from agent_skill_http.requests import Get, Request, Target


class Unsent(Output):
    """What would be sent, without the credentials."""

    method: str
    url: str
    content_type: str | None
    size: int = Field(description="The body, in bytes.")
    body: str = Field(description="How the body begins.")
    authenticated: bool = Field(description="Whether the settings hold a credential for this host.")


def open_snapshots() -> Iterator[Snapshots[Reply]]:
    """The long replies that are being read."""
    yield Snapshots()


async def _send(http: httpx.AsyncClient, target: Target, settings: HttpSettings) -> httpx.Response:
    request = await asyncio.to_thread(build, http, target, settings.credential_for(httpx.URL(target.url)))
    # After a redirected write, a failure could not say whether the first server had acted.
    return await http.send(request, follow_redirects=isinstance(target, Get))


@skill(
    effect=Effect.READ,
    timeout=45,
    tags=["http", "api", "download"],
    examples=[{"url": "https://api.example.com/orders", "query": {"status": "open"}}],
)
async def http_get(
    request: Get, *, http: Http, settings: HttpSettings, kept: Annotated[Snapshots[Reply], Provide(open_snapshots)]
) -> GetReply:
    """Read from an HTTP API, or download a file, with a GET request. JSON and other text come back as raw text.

    The host's credentials are added for you. A long text comes in pieces: while next_offset is not null, repeat the
    call with it as offset and with the snapshot. To read an article, prefer fetch_page.
    """

    async def load() -> tuple[str, Reply]:
        reply = await _send(http, request, settings)
        text, rest = await asyncio.to_thread(read, reply, settings.mask, keep_over=-1 if request.as_file else None)
        return "" if request.as_file else text, rest

    piece, rest = await kept.read(request.model_dump_json(exclude={"offset", "limit", "snapshot"}), request, load)
    return GetReply(**piece, **dict(rest))


@skill(
    effect=Effect.WRITE,
    timeout=45,
    tags=["http", "api", "upload"],
    examples=[{"method": "POST", "url": "https://api.example.com/orders", "json": {"item": "tea", "count": 2}}],
)
async def http_request(request: Request, *, http: Http, settings: HttpSettings) -> RequestReply:
    """Change something through an HTTP API: send POST, PUT, PATCH or DELETE with a JSON, form, text or file body.

    The host's credentials are added for you. A redirect is returned, not followed. To only read, use http_get.
    """
    reply = await _send(http, request, settings)
    text, rest = await asyncio.to_thread(read, reply, settings.mask, keep_over=request.limit)
    return RequestReply(text=text[: request.limit], truncated=len(text) > request.limit, **dict(rest))


@http_request.preview
def describe_request(request: Request, *, http: Http, settings: HttpSettings) -> Unsent:
    """Build the request without sending it."""
    built = build(http, request, None)
    return Unsent(
        method=built.method,
        url=str(built.url),
        content_type=built.headers.get("content-type"),
        size=len(built.content),
        body=built.content[:1000].decode(errors="replace"),
        authenticated=settings.credential_for(built.url) is not None,
    )
