"""The SDK's server with our handlers. Both transports hand it their requests."""

from collections.abc import Callable
from importlib.metadata import version
from typing import Any, Self

from agent_skills_runtime.report import ReloadReport
from mcp.server.connection import Connection
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel.server import NotificationOptions, Server
from mcp.server.runner import ServerRunner, modern_error_data
from mcp.server.subscriptions import InMemorySubscriptionBus, ListenHandler, ToolsListChanged
from mcp_types import CallToolRequestParams, PaginatedRequestParams, ReadResourceRequestParams
from pydantic_core import to_json

from agent_skills_server.gateway import Gateway
from agent_skills_server.mcp.calls import Calls
from agent_skills_server.mcp.exchange import TASKS, Exchange, outgoing
from agent_skills_server.mcp.files import read_link
from agent_skills_server.mcp.messages import Reply, failure, success
from agent_skills_server.mcp.tasks import NAME_PARAMS, TaskParams, Tasks
from agent_skills_server.mcp.tools import PRIVATE, Tools

TOOLS_CHANGED = outgoing("notifications/tools/list_changed")


class Service:
    """Use it as an async context manager. Leaving waits for the writes in flight."""

    def __init__(self, gateway: Gateway) -> None:
        self.gateway = gateway
        self.tools = Tools(gateway)
        self.changes = InMemorySubscriptionBus()
        self.listen = ListenHandler(self.changes)
        self._calls = Calls(gateway)
        self._connections: dict[str, Connection] = {}
        self._server: Server[Exchange] = Server(
            "agent-skills", version=version("agent-skills-server"), on_subscriptions_listen=self.listen
        )
        self._server.middleware.clear()  # The runtime makes the spans, and only when tracing is on.
        add = self._server.add_request_handler
        add("tools/call", CallToolRequestParams, self._calls)
        add("tools/list", PaginatedRequestParams, _empty("tools"))
        add("resources/list", PaginatedRequestParams, _empty("resources"))
        add("resources/templates/list", PaginatedRequestParams, _empty("resourceTemplates"))
        add("resources/read", ReadResourceRequestParams, self._read)
        self._handshake = self._server.create_initialization_options(NotificationOptions(tools_changed=True))
        if gateway.has_runs:  # After the handshake was made, since its revisions have no extensions.
            self._server.extensions[TASKS] = {}
            for method in NAME_PARAMS:
                add(method, TaskParams, Tasks(gateway))

    async def __aenter__(self) -> Self:
        self._unfollow = self.gateway.runtime.on_reload(self._reloaded)
        return self

    async def __aexit__(self, *exc_info: object) -> None:
        self._unfollow()
        self.listen.close()
        await self._calls.writes.drain()

    async def respond(self, exchange: Exchange, request: dict[str, Any]) -> Reply:
        """The reply to a request. The transport has set the exchange's revision; `initialize` sets it anew."""
        method = request["method"]
        connection = self._connections.get(exchange.version)
        if connection is None or method == "initialize":
            connection = Connection.from_envelope(exchange.version, None, None)
            if method != "initialize":  # Nothing else writes to a connection, so requests can share one.
                self._connections[exchange.version] = connection
        runner = ServerRunner(self._server, connection, exchange, init_options=self._handshake)
        handle = runner.on_request
        del runner.on_request  # Cached, it is a cycle that leaves the whole request to the garbage collector.
        try:
            result = to_json(await handle(exchange, method, request.get("params")))
            if method == "tools/list":
                # The SDK has checked the request and shaped the result. The tools were encoded once, for all lists.
                tools = self.tools.listing(exchange.principal, exchange.version)
                result = result.replace(b'"tools":[]', b'"tools":' + tools, 1)
            elif exchange.structured is not None:
                before, found, after = result.rpartition(b'"structuredContent":{}')
                if found:  # The SDK drops the field for the revisions that lack it.
                    result = b'%b"structuredContent":%b%b' % (before, exchange.structured, after)
        except Exception as error:
            wire = modern_error_data(error)
            return failure(exchange.request_id, wire.code, wire.message, wire.data)
        exchange.version = connection.protocol_version
        return success(exchange.request_id, result)

    async def _read(self, context: ServerRequestContext[Exchange], params: ReadResourceRequestParams) -> dict[str, Any]:
        return await read_link(self.gateway.runtime.files, context.lifespan_context, params.uri)

    async def _reloaded(self, report: ReloadReport) -> None:
        if report.changed:
            self.tools.forget()
            await self.changes.publish(ToolsListChanged())


def _empty(field: str) -> Callable[..., Any]:
    async def handle(context: object, params: object) -> dict[str, Any]:
        return {**PRIVATE, field: []}

    return handle
