"""`/mcp`: streamable HTTP, for the stateless revisions and the handshake ones."""

import asyncio
from functools import lru_cache
from typing import Any, Self

from mcp.server.streamable_http import check_accept_headers
from mcp.shared import inbound
from mcp.shared.inbound import InboundLadderRejection
from mcp_types import HEADER_MISMATCH, INVALID_PARAMS, INVALID_REQUEST, PARSE_ERROR, RequestParams
from mcp_types.methods import validate_client_request
from mcp_types.version import HANDSHAKE_PROTOCOL_VERSIONS
from pydantic import ValidationError
from starlette.datastructures import Headers
from starlette.requests import Request
from starlette.types import Receive, Scope, Send

from agent_skills_server.body import BodyError, parse_json, read_body
from agent_skills_server.gateway import Gateway
from agent_skills_server.mcp.exchange import asks_forms
from agent_skills_server.mcp.messages import NOT_A_MESSAGE, Reply, failure, has_envelope, id_of, kind_of, result_of
from agent_skills_server.mcp.response import HttpExchange, send_json
from agent_skills_server.mcp.service import TOOLS_CHANGED, Service
from agent_skills_server.mcp.sessions import Mailbox, Session
from agent_skills_server.mcp.tasks import NAME_PARAMS

_UNSTATED_VERSION = "2025-03-26"
_MOST_STREAMS = 1024


class McpEndpoint:
    """An ASGI application behind `Edge`. Enter it for as long as it serves."""

    def __init__(self, gateway: Gateway) -> None:
        self._gateway = gateway
        self._service = Service(gateway)
        self._mailbox = Mailbox(gateway.runtime.notes)
        self._streams: set[asyncio.Event] = set()

    async def __aenter__(self) -> Self:
        await self._service.__aenter__()
        return self

    async def __aexit__(self, *exc_info: object) -> None:
        self.end_streams()
        await self._service.__aexit__(*exc_info)

    def end_streams(self) -> None:
        """End the streams that only wait for changes, so that they do not hold up a shutdown."""
        self._service.listen.close()
        for ended in self._streams:
            ended.set()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        """Answer one request."""
        headers = {name.decode("latin-1"): value.decode("latin-1") for name, value in scope["headers"]}
        try:
            if scope["method"] == "POST":
                await self._post(scope, receive, send, headers)
            elif scope["method"] == "GET" and "mcp-session-id" in headers:
                await self._stream_changes(scope, receive, send, headers)
            else:
                await send_json(send, 405, b"", [(b"allow", b"POST")])
        except BodyError as error:
            code = PARSE_ERROR if "not valid JSON" in error.message else INVALID_REQUEST
            await send_json(send, error.status, failure(None, code, error.message).body)

    async def _post(self, scope: Scope, receive: Receive, send: Send, headers: dict[str, str]) -> None:
        takes_json, takes_events = _accepts(headers.get("accept", "*/*"))
        if not takes_json:
            raise BodyError(406, "send Accept: application/json, text/event-stream")
        if not headers.get("content-type", "").lower().startswith("application/json"):
            raise BodyError(415, "send Content-Type: application/json")
        body = await read_body(scope, receive, self._gateway.body_limit(None))
        message = parse_json(body)
        if (kind := kind_of(message)) is None:
            await send_json(send, 400, failure(id_of(message), INVALID_REQUEST, NOT_A_MESSAGE).body)
            return
        if kind != "request":
            await self._accept(scope, send, headers, message)
            return
        exchange = HttpExchange(scope, receive, send, self._mailbox, message["id"], len(body))
        exchange.streams, exchange.traceparent = takes_events, headers.get("traceparent")
        if message["method"] == "subscriptions/listen" and not takes_events:
            raise BodyError(406, "send Accept: application/json, text/event-stream")
        try:
            if _is_stateless(headers) or has_envelope(message):
                await self._stateless(exchange, scope, headers, message)
            else:
                await self._in_session(exchange, headers, message)
        finally:
            exchange.close()

    async def _stateless(
        self, exchange: HttpExchange, scope: Scope, headers: dict[str, str], request: dict[str, Any]
    ) -> None:
        route = inbound.classify_inbound_request(
            request, headers=headers, name_param=NAME_PARAMS.get(request["method"])
        )
        if not isinstance(route, InboundLadderRejection):
            route = self._check_headers(exchange, scope, headers, request) or route
        if isinstance(route, InboundLadderRejection):
            reply = failure(exchange.request_id, route.code, route.message, route.data)
            await exchange.finish(reply.body, inbound.ERROR_CODE_HTTP_STATUS[route.code])
            return
        exchange.declare(route.protocol_version, route.client_capabilities)
        reply = await exchange.attend(self._service.respond(exchange, request))
        await exchange.finish(reply.body, _status(reply, exchange.version, request))

    def _check_headers(
        self, exchange: HttpExchange, scope: Scope, headers: dict[str, str], request: dict[str, Any]
    ) -> InboundLadderRejection | None:
        if len(headers) < len(scope["headers"]):
            twice = inbound.find_duplicated_routing_header(Headers(scope=scope).items())
            if twice is not None:
                return InboundLadderRejection(HEADER_MISMATCH, f"{twice} header appears more than once")
        name, arguments = request["params"].get("name"), request["params"].get("arguments") or {}
        if request["method"] == "tools/call" and isinstance(name, str) and isinstance(arguments, dict):
            tool = self._service.tools.find(exchange.principal, name)
            if tool is not None and tool.mirrors_arguments:
                return inbound.validate_mcp_param_headers(tool.info.spec.input_schema, arguments, Headers(scope=scope))
        return None

    async def _in_session(self, exchange: HttpExchange, headers: dict[str, str], request: dict[str, Any]) -> None:
        opening = request["method"] == "initialize"
        session = None if opening else _session(headers)
        exchange.version = headers.get("mcp-protocol-version") or (session.version if session else _UNSTATED_VERSION)
        if session is not None:
            exchange.session, exchange.can_ask = session.id, session.can_ask and exchange.streams
        reply = await exchange.attend(self._service.respond(exchange, request))
        extra = []
        if opening and reply.code is None:
            session = Session.open(exchange.version, can_ask=asks_forms(request["params"]["capabilities"]))
            extra.append((b"mcp-session-id", session.id.encode()))
        await exchange.finish(reply.body, 200, extra)

    async def _accept(self, scope: Scope, send: Send, headers: dict[str, str], message: dict[str, Any]) -> None:
        if _is_stateless(headers):
            if refused := inbound.unsupported_protocol_version_rejection(headers["mcp-protocol-version"]):
                await send_json(send, 400, failure(None, refused.code, refused.message, refused.data).body)
                return
            if "method" not in message:
                raise BodyError(400, NOT_A_MESSAGE)
        elif (session := _session(headers)) is not None:
            sender = [scope["principal"].name, session.id]
            if "method" not in message:
                await self._mailbox.post([*sender, "answer", id_of(message)], result_of(message))
            elif message["method"] == "notifications/cancelled":
                await self._mailbox.post([*sender, "cancel", (message.get("params") or {}).get("requestId")], {})
        await send_json(send, 202, b"")

    async def _stream_changes(self, scope: Scope, receive: Receive, send: Send, headers: dict[str, str]) -> None:
        if _is_stateless(headers):
            await send_json(send, 405, b"", [(b"allow", b"POST")])
            return
        _session(headers)
        if not _accepts(headers.get("accept", "*/*"))[1]:
            raise BodyError(406, "send Accept: text/event-stream")
        if len(self._streams) >= _MOST_STREAMS:
            raise BodyError(503, "too many streams are open. Try again later.")
        exchange, ended = HttpExchange(scope, receive, send, self._mailbox, 0), asyncio.Event()

        async def wait() -> Reply:
            await ended.wait()
            return Reply(b"")

        unsubscribe = self._service.changes.subscribe(lambda _: exchange.emit(TOOLS_CHANGED, optional=True))
        self._streams.add(ended)
        try:
            exchange.emit(b"")
            await exchange.attend(wait())
            await exchange.finish(b"")
        finally:
            self._streams.discard(ended)
            unsubscribe()
            exchange.close()


def _is_stateless(headers: dict[str, str]) -> bool:
    """An unknown revision counts too: the SDK's refusal of it names the ones that we serve."""
    return headers.get("mcp-protocol-version", _UNSTATED_VERSION) not in HANDSHAKE_PROTOCOL_VERSIONS


def _session(headers: dict[str, str]) -> Session | None:
    if "mcp-session-id" not in headers:
        return None
    session = Session.parse(headers["mcp-session-id"])
    if session is None or session.version not in HANDSHAKE_PROTOCOL_VERSIONS:
        raise BodyError(404, "there is no such session. Send initialize again.")
    return session


@lru_cache(maxsize=32)
def _accepts(accept: str) -> tuple[bool, bool]:
    return check_accept_headers(Request({"type": "http", "headers": [(b"accept", accept.encode("latin-1"))]}))


def _status(reply: Reply, version: str, request: dict[str, Any]) -> int:
    if reply.code in (INVALID_PARAMS, INVALID_REQUEST):
        # These mean 400 for a malformed envelope only, and this method's params are nothing but the envelope.
        try:
            validate_client_request("server/discover", version, request["params"])
            RequestParams.model_validate(request["params"], by_name=False)
        except ValidationError:
            return 400
        return 200
    return inbound.ERROR_CODE_HTTP_STATUS.get(reply.code or 0, 200)
