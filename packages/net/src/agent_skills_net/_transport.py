"""Sends one httpx request through aiohttp, whose pool costs far less, and says how far a failed one came."""

import asyncio
import math
import re
import socket
import ssl
from collections.abc import AsyncIterator
from functools import cached_property
from typing import Any

import aiohttp
import httpx
from agent_skills_core import ErrorKind, Network, SkillError
from yarl import URL

from agent_skills_net._routes import Guard, NotSent
from agent_skills_net._visit import Visit, host_of, writes

_TOKEN = re.compile(rb"[\w!#$%&'*+.^`|~-]+")
_CONTROL = re.compile(rb"[\x00-\x08\x0a-\x1f\x7f]")
_FRAMING = (b"content-length", b"transfer-encoding", b"connection", b"upgrade")
_PACKED = re.compile(r"gzip|deflate|br|zstd|compress")
_FAILURES = (NotSent, aiohttp.ClientError, aiohttp.http.HttpProcessingError, OSError, UnicodeError)


class Transport(httpx.AsyncBaseTransport):
    """One package's connections."""

    def __init__(self, network: Network, max_bytes: int) -> None:
        self._ca_file = network.ca_file
        self._max_bytes = max_bytes
        self._guard = Guard(network)
        self._direct = _session(self._guard)
        self._proxied = _session(aiohttp.ThreadedResolver())  # It connects only to the host's own proxy.

    async def aclose(self) -> None:
        await self._direct.close()
        await self._proxied.close()

    async def handle_async_request(self, request: httpx.Request) -> httpx.Response:
        visit: Visit = request.extensions.pop("visit")
        visit.writes += writes(request)
        try:
            reply = await self._send(request, visit)
        except _FAILURES as error:
            kind, message, reached = _explain(error, host_of(request))
            if not reached:
                visit.writes -= writes(request)
            # The cause is dropped, since its text may hold the URL.
            raise visit.failure(request, kind, message, reached=reached) from None
        headers = list(reply.raw_headers)
        if "content-encoding" in reply.headers:  # aiohttp has undone it, and httpx must not try again.
            headers = [pair for pair in headers if pair[0].lower() not in (b"content-encoding", b"content-length")]
        body = _Body(reply, request, visit, request.extensions.get("max_bytes", self._max_bytes))
        return httpx.Response(reply.status, headers=headers, stream=body)

    async def _send(self, request: httpx.Request, visit: Visit) -> aiohttp.ClientResponse:
        url, headers = _target(request), _headers(request)
        host, port = url.raw_host or "", url.port or 0
        proxy = self._guard.admit(url.scheme, host, port)
        options: dict[str, Any] = {"ssl": self._tls} if url.scheme == "https" else {}
        if proxy:
            try:
                async with asyncio.timeout(visit.remaining(request) * 0.95):
                    url = url.with_host(await self._guard.pin(host, port))
            except OSError:
                raise NotSent(ErrorKind.UNAVAILABLE, f"the name {host} could not be resolved") from None
            headers = [("Host", host_of(request)), *(pair for pair in headers if pair[0].lower() != "host")]
            options["proxy"] = proxy
            if url.scheme == "https":
                options["server_hostname"] = host
        left, limits = visit.remaining(request), request.extensions["timeout"]
        if left <= 0:
            raise NotSent(ErrorKind.TIMEOUT, f"no time was left to ask {host_of(request)}")
        # Connecting ends before the whole does, since only then is it known that nothing was sent.
        timeout = aiohttp.ClientTimeout(
            total=left,
            connect=left * 0.95,
            sock_connect=limits["connect"],
            sock_read=limits["read"],
            ceil_threshold=math.inf,
        )
        return await (self._proxied if proxy else self._direct).request(
            request.method,
            url,
            headers=headers,
            data=request.content or None,
            allow_redirects=False,
            timeout=timeout,
            middlewares=() if visit.harmless(request) else (_only_once,),
            **options,
        )

    @cached_property
    def _tls(self) -> ssl.SSLContext:
        try:
            context = httpx.create_ssl_context()
            if self._ca_file:
                context.load_verify_locations(self._ca_file)
        except OSError as error:
            message = f"{self._ca_file or 'SSL_CERT_FILE'} cannot be read as PEM certificates: {error.strerror}"
            raise NotSent(ErrorKind.MISCONFIGURED, message) from None
        return context


class _Body(httpx.AsyncByteStream):
    """A reply's content, decompressed piece by piece, up to the cap."""

    def __init__(self, reply: aiohttp.ClientResponse, request: httpx.Request, visit: Visit, cap: int) -> None:
        self._reply = reply
        self._request = request
        self._visit = visit
        self._cap = cap

    async def __aiter__(self) -> AsyncIterator[bytes]:
        coding = ",".join(self._reply.headers.getall("content-encoding", ())).lower()
        readable = _PACKED.fullmatch(coding) or not _PACKED.search(coding)
        size = 0
        try:
            while chunk := await self._reply.content.readany():
                size += len(chunk)
                if not readable:
                    raise self._failure(ErrorKind.REJECTED, "is compressed in a way that was not asked for")
                if size > self._cap:
                    raise self._failure(ErrorKind.REJECTED, f"is larger than the limit of {self._cap:,} bytes")
                yield chunk
        except TimeoutError:
            raise self._failure(ErrorKind.TIMEOUT, "did not end in time") from None
        except _FAILURES:
            raise self._failure(ErrorKind.UNAVAILABLE, "was cut off or damaged") from None

    async def aclose(self) -> None:
        self._reply.release()  # A connection with unread content is closed, not reused.

    def _failure(self, kind: ErrorKind, fault: str) -> SkillError:
        self._reply.close()
        return self._visit.failure(self._request, kind, f"the reply of {host_of(self._request)} {fault}", reached=True)


def _session(resolver: aiohttp.ThreadedResolver) -> aiohttp.ClientSession:
    return aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(
            resolver=resolver, limit=512, limit_per_host=128, timeout_ceil_threshold=math.inf
        ),
        cookie_jar=aiohttp.DummyCookieJar(),
        skip_auto_headers=("Content-Type",),
        max_field_size=1 << 16,
    )


async def _only_once(request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType) -> aiohttp.ClientResponse:
    """aiohttp sends a PUT or DELETE again when the connection drops, unless the error is of another class."""
    try:
        return await send(request)
    except aiohttp.ClientConnectorError:
        raise
    except (aiohttp.ClientOSError, aiohttp.ServerDisconnectedError) as error:
        raise aiohttp.ClientConnectionError from error


def _target(request: httpx.Request) -> URL:
    url = request.url
    if url.scheme not in ("http", "https") or not url.raw_host:
        raise NotSent(ErrorKind.INVALID_INPUT, "the URL must start with http:// or https://, and name a host")
    if not _TOKEN.fullmatch(request.method.encode()) or request.method == "CONNECT":
        raise NotSent(ErrorKind.INVALID_INPUT, "the method is not valid")
    try:
        target = URL(f"{url.scheme}://{url.netloc.decode()}{url.raw_path.decode()}", encoded=True)
        if target.port:
            return target
    except ValueError:
        pass
    raise NotSent(ErrorKind.INVALID_INPUT, "the URL's host or port is not valid")


def _headers(request: httpx.Request) -> list[tuple[str, str]]:
    """Without those that frame the message, where a false value could smuggle in a second request."""
    pairs = request.headers.raw
    if any(not _TOKEN.fullmatch(name) or _CONTROL.search(value) for name, value in pairs):
        raise NotSent(ErrorKind.INVALID_INPUT, "a header has a line break, or another character that it cannot hold")
    return [(name.decode(), value.decode()) for name, value in pairs if name.lower() not in _FRAMING]


def _explain(error: BaseException, host: str) -> tuple[ErrorKind, str, bool]:
    """The kind, the message, and whether the request may have reached its service."""
    match error:
        case NotSent():
            return error.kind, str(error), False
        case aiohttp.InvalidURL() | UnicodeError():
            return ErrorKind.INVALID_INPUT, "the URL's host or a header is not valid", False
        case aiohttp.ClientHttpProxyError():
            kind = {403: ErrorKind.FORBIDDEN, 407: ErrorKind.MISCONFIGURED}.get(error.status, ErrorKind.UNAVAILABLE)
            return kind, f"the proxy answered {error.status} when asked for {host}", False
        case aiohttp.ClientProxyConnectionError():
            return ErrorKind.UNAVAILABLE, "could not connect to the proxy", False
        case aiohttp.ClientConnectorCertificateError():
            reason = getattr(error.certificate_error, "verify_message", "")
            return ErrorKind.REJECTED, f"the certificate of {host} is not trusted: {reason}", False
        case aiohttp.ClientConnectorError() if isinstance(error.os_error, socket.gaierror):
            return ErrorKind.UNAVAILABLE, f"the name {error.host} could not be resolved", False
        case aiohttp.ClientConnectorError():
            return ErrorKind.UNAVAILABLE, f"could not connect to {host}", False
        case aiohttp.ConnectionTimeoutError():
            return ErrorKind.TIMEOUT, f"could not connect to {host} in time", False
        case TimeoutError():
            return ErrorKind.TIMEOUT, f"{host} did not answer in time", True
    return ErrorKind.UNAVAILABLE, f"{host} hung up, or did not answer in valid HTTP", True
