"""The client: httpx's interface, with each hop of each request under the call's rules."""

import asyncio
import importlib
import time
from collections.abc import AsyncIterator, Iterable
from contextlib import aclosing, asynccontextmanager
from datetime import timedelta
from typing import Annotated, Any

import httpx
from agent_skills_core import ErrorKind, Network, Provide, SkillError

from agent_skills_net._pace import Pace
from agent_skills_net._redirects import redirected, same_origin
from agent_skills_net._statuses import refused
from agent_skills_net._visit import Visit, host_of, writes

MAX_BYTES = 16 << 20
MAX_REDIRECTS = 10
TIMEOUT = httpx.Timeout(30, connect=10)
_HEADERS = {"User-Agent": "agent-skills-net/1", "Accept-Encoding": "gzip, deflate"}


class Client(httpx.AsyncClient):
    """`send` is written anew, since httpx's own logs each URL and lets most headers follow a redirect."""

    def __init__(self, wire: httpx.AsyncBaseTransport, timeout: httpx.Timeout | float) -> None:
        super().__init__(
            transport=wire, timeout=timeout, headers=_HEADERS, max_redirects=MAX_REDIRECTS, trust_env=False
        )
        self._wire = wire
        self._pace = Pace()

    @property
    def cookies(self) -> httpx.Cookies:
        """The cookies of the current call."""
        return Visit.current().cookies

    @cookies.setter
    def cookies(self, cookies: Any) -> None:
        Visit.current().cookies = httpx.Cookies(cookies)

    def build_request(self, *args: Any, **options: Any) -> httpx.Request:
        try:
            return super().build_request(*args, **options)
        except (httpx.InvalidURL, UnicodeError):
            message = "the URL is not valid, or a header is not ASCII"
            raise SkillError(
                ErrorKind.INVALID_INPUT, message, applied=None if Visit.current().writes else False
            ) from None

    async def send(
        self,
        request: httpx.Request,
        *,
        stream: bool = False,
        auth: Any = httpx.USE_CLIENT_DEFAULT,
        follow_redirects: Any = httpx.USE_CLIENT_DEFAULT,
    ) -> httpx.Response:
        if self.is_closed:
            raise RuntimeError("the HTTP client is closed")
        visit, start = Visit.current(), time.perf_counter()
        follow = self.follow_redirects if follow_redirects is httpx.USE_CLIENT_DEFAULT else follow_redirects
        auth = self.auth if auth is httpx.USE_CLIENT_DEFAULT else auth
        if auth is None and request.url.userinfo:
            auth = (request.url.username, request.url.password)
        request.extensions.setdefault("timeout", self.timeout.as_dict())
        if auth is None:
            reply = await self._follow(request, visit, follow)
        else:
            reply = await self._authenticate(request, visit, follow, _as_auth(auth))
        if not stream:
            try:
                await reply.aread()
            finally:
                await reply.aclose()
        reply.elapsed = timedelta(seconds=time.perf_counter() - start)
        return reply

    async def _authenticate(
        self, request: httpx.Request, visit: Visit, follow: bool, auth: httpx.Auth
    ) -> httpx.Response:
        async with aclosing(auth.async_auth_flow(request)) as flow:
            request = await anext(flow)
            while True:
                reply = await self._follow(request, visit, follow)
                if not same_origin(request.url, reply.url):  # Another origin's challenge is not answered.
                    return reply
                try:
                    request = await flow.asend(reply)
                except StopAsyncIteration:
                    return reply
                except BaseException:
                    await reply.aclose()
                    raise
                await reply.aclose()

    async def _follow(self, request: httpx.Request, visit: Visit, follow: bool) -> httpx.Response:
        history: list[httpx.Response] = []
        while True:
            reply = await self._hop(request, visit)
            reply.history = history
            if not reply.has_redirect_location:
                return reply
            try:
                after = redirected(reply, visit.cookies)
            except (httpx.InvalidURL, ValueError):
                after = None
            # A body may hold credentials as well.
            leaks = after is not None and bool(after.content) and not same_origin(request.url, after.url)
            if not follow:
                reply.next_request = None if leaks else after
                return reply
            await reply.aclose()
            if after is None or after.url.scheme not in ("http", "https"):
                fault = "redirected to something that is not an HTTP URL"
            elif leaks:
                fault = f"redirected to {host_of(after)}, and a request's body is not sent on to another origin"
            elif len(history) >= self.max_redirects:
                fault = f"redirected more than {self.max_redirects} times"
            else:
                request, history = after, [*history, reply]
                continue
            raise visit.failure(request, ErrorKind.REJECTED, f"{host_of(request)} {fault}", reached=True)

    async def _hop(self, request: httpx.Request, visit: Visit) -> httpx.Response:
        await request.aread()
        for hook in self.event_hooks["request"]:
            await hook(request)
        if limits := request.extensions.get("rate"):
            left = visit.remaining(request)
            patience = max(0.0, left - 1, left / 2)  # The request itself needs time too.
            wait = self._pace.reserve(host_of(request), limits, patience)
            if wait > patience:
                message = f"the rate limit of {host_of(request)} leaves no turn before the deadline"
                raise visit.failure(request, ErrorKind.RATE_LIMITED, message, reached=False, wait=round(wait, 3))
            await asyncio.sleep(wait)
        request.extensions["visit"] = visit
        reply = await self._wire.handle_async_request(request)
        reply.request, reply.extensions["visit"] = request, visit
        if refused(reply.status_code):
            visit.writes -= writes(request)
        try:
            if "set-cookie" in reply.headers:
                visit.cookies.extract_cookies(reply)
            for hook in self.event_hooks["response"]:
                await hook(reply)
        except BaseException:
            await reply.aclose()
            raise
        return reply


def _as_auth(auth: Any) -> httpx.Auth:
    if isinstance(auth, httpx.Auth):
        return auth
    return httpx.FunctionAuth(auth) if callable(auth) else httpx.BasicAuth(*auth)


@asynccontextmanager
async def open_client(
    network: Network | Iterable[str],
    *,
    timeout: httpx.Timeout | float = TIMEOUT,
    max_bytes: int = MAX_BYTES,
) -> AsyncIterator[httpx.AsyncClient]:
    """A client that reaches only `network`: a `Network`, or its rules."""
    await asyncio.to_thread(importlib.import_module, "agent_skills_net._transport")  # aiohttp is slow to import.
    from agent_skills_net._transport import Transport

    wire = Transport(network if isinstance(network, Network) else Network(network), max_bytes)
    async with Client(wire, timeout) as client:
        yield client


@asynccontextmanager
async def _for_package(network: Network) -> AsyncIterator[httpx.AsyncClient]:
    async with open_client(network) as client:
        yield client


Http = Annotated[httpx.AsyncClient, Provide(_for_package)]
"""A need: the package's shared client."""
