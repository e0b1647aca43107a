"""MCP over a pair of descriptors, for one local client."""

import asyncio
import secrets
import signal
import sys
from collections.abc import Mapping
from contextlib import closing, suppress
from typing import Any

from mcp.shared.dispatcher import CallOptions, as_request_id
from mcp.shared.inbound import InboundLadderRejection, classify_inbound_request
from mcp.shared.transport_context import TransportContext
from mcp_types import INVALID_PARAMS, INVALID_REQUEST, PARSE_ERROR, RequestId
from mcp_types.version import LATEST_HANDSHAKE_VERSION

from agent_skills_server.access.principal import Principal
from agent_skills_server.body import BodyError, parse_json, too_deep
from agent_skills_server.gateway import Gateway
from agent_skills_server.mcp.exchange import Exchange, asks_forms, outgoing
from agent_skills_server.mcp.lines import Lines, Refused, id_at_edges
from agent_skills_server.mcp.messages import NOT_A_MESSAGE, Reply, failure, has_envelope, id_of, kind_of, result_of
from agent_skills_server.mcp.pipes import Output, chunks
from agent_skills_server.mcp.service import TOOLS_CHANGED, Service

LINGER = 5.0
"""Seconds that running calls get to answer once the input has ended."""
_PROGRESS_BACKLOG = 1 << 20
_BACKLOG = 64 << 20


async def serve_stdio(gateway: Gateway, source: int, sink: int, *, watch: bool = False) -> None:
    """Serve until the client leaves or SIGTERM comes, finish the writes, and close the runtime."""
    with closing(gateway):
        async with gateway.runtime as runtime:
            if watch:
                runtime.watch()
            async with Service(gateway) as service:
                await gateway.take_runs()
                serving = asyncio.create_task(_Client(service, Output(sink)).serve(source))
                if sys.platform != "win32":
                    asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, serving.cancel)
                with suppress(asyncio.CancelledError):
                    await serving


class _Client:
    def __init__(self, service: Service, output: Output) -> None:
        self.output = output
        self.questions: dict[RequestId | None, asyncio.Future[dict[str, Any]]] = {}
        self._service = service
        self._principal = Principal.local()
        self._running: dict[RequestId | None, asyncio.Task[None]] = {}
        self._version: str | None = None
        self._can_ask = False

    async def serve(self, source: int) -> None:
        unsubscribe = self._service.changes.subscribe(self._changed)
        ends = [asyncio.create_task(self._read(source)), asyncio.create_task(self.output.broken.wait())]
        try:
            for ended in (await asyncio.wait(ends, return_when=asyncio.FIRST_COMPLETED))[0]:
                ended.result()
        finally:
            unsubscribe()
            tasks = [*ends, *self._running.values()]
            for task in tasks:
                task.cancel()
            await asyncio.wait(tasks)
            self.output.close()

    def _changed(self, event: object) -> None:
        if self._version is not None:
            self.output.write(TOOLS_CHANGED)

    async def _read(self, source: int) -> None:
        lines = Lines(lambda: self._service.gateway.body_limit(None))
        async for chunk in chunks(source):
            for line in lines.feed(chunk):
                await self._receive(line)
            if self.output.backlog > _BACKLOG:
                await self.output.flushed()
        for line in lines.feed(b"\n"):
            await self._receive(line)
        await asyncio.sleep(0)  # The last requests start.
        self._service.listen.close()
        with suppress(TimeoutError):
            async with asyncio.timeout(LINGER):
                if self._running:
                    await asyncio.wait(self._running.values())
                await self.output.flushed()

    async def _receive(self, line: bytes | Refused) -> None:
        if isinstance(line, Refused):
            self.output.write(failure(line.request_id, INVALID_REQUEST, line.reason).body)
            return
        try:
            message = parse_json(line)
        except BodyError as error:
            code = INVALID_REQUEST if too_deep(line) else PARSE_ERROR
            self.output.write(failure(id_at_edges(line, line), code, error.message).body)
            return
        kind, request_id = kind_of(message), id_of(message)
        if kind is None:
            self.output.write(failure(request_id, INVALID_REQUEST, NOT_A_MESSAGE).body)
        elif kind == "response":
            if (question := self.questions.get(request_id)) is not None and not question.done():
                question.set_result(result_of(message))
        elif kind == "notification":
            target = as_request_id((message.get("params") or {}).get("requestId"))
            if message["method"] == "notifications/cancelled" and target in self._running:
                self._running[target].cancel()
        elif request_id in self._running:
            self.output.write(failure(request_id, INVALID_REQUEST, "a request with this id is still running").body)
        else:
            task = self._running[request_id] = asyncio.create_task(self._answer(message, len(line)))
            task.add_done_callback(lambda _: self._running.pop(request_id))
            if message["method"] == "initialize":  # The next line may depend on it.
                await task

    async def _answer(self, request: dict[str, Any], size: int) -> None:
        exchange = _StdioExchange(self, self._principal, request["id"], size)
        try:
            reply = await self._respond(exchange, request)
            exchange.over = True
            self.output.write(reply.body)
            if exchange.delivery is not None:
                exchange.settle(delivered=await self.output.flushed())
        finally:
            exchange.over = True
            exchange.settle(delivered=False)

    async def _respond(self, exchange: Exchange, request: dict[str, Any]) -> Reply:
        if has_envelope(request):
            route = classify_inbound_request(request)
            if isinstance(route, InboundLadderRejection):
                return failure(exchange.request_id, route.code, route.message, route.data)
            exchange.declare(route.protocol_version, route.client_capabilities)
        elif self._version is not None or request["method"] in ("initialize", "ping"):
            exchange.version, exchange.can_ask = self._version or LATEST_HANDSHAKE_VERSION, self._can_ask
        else:
            return failure(exchange.request_id, INVALID_PARAMS, "send initialize first, or name a revision in _meta")
        reply = await self._service.respond(exchange, request)
        if request["method"] == "initialize" and reply.code is None:
            self._version, self._can_ask = exchange.version, asks_forms(request["params"]["capabilities"])
        return reply


class _StdioExchange(Exchange):
    transport = TransportContext(kind="stdio", can_send_request=True)
    over = False

    def __init__(self, client: _Client, principal: Principal, request_id: RequestId, size: int) -> None:
        super().__init__(principal, request_id, size)
        self._client = client

    def emit(self, message: bytes, *, optional: bool = False) -> None:
        if not self.over and not (optional and self._client.output.backlog > _PROGRESS_BACKLOG):
            self._client.output.write(message)

    async def send_raw_request(
        self, method: str, params: Mapping[str, Any] | None, opts: CallOptions | None = None
    ) -> dict[str, Any]:
        request_id = secrets.token_hex(16)
        answer: asyncio.Future[dict[str, Any]] = asyncio.get_running_loop().create_future()
        self._client.questions[request_id] = answer
        try:
            self.emit(outgoing(method, params, request_id))
            return await answer
        finally:
            del self._client.questions[request_id]
            if answer.cancelled():
                self.emit(outgoing("notifications/cancelled", {"requestId": request_id}))
