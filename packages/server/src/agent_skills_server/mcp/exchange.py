"""One request, and the way back to the client that sent it."""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import Mapping
from functools import cached_property
from typing import Any

import anyio
from mcp.shared.dispatcher import CallOptions
from mcp.shared.transport_context import TransportContext
from mcp_types import RequestId
from mcp_types.version import MODERN_PROTOCOL_VERSIONS
from pydantic_core import to_json

from agent_skills_server.access.principal import Principal

TASKS = "io.modelcontextprotocol/tasks"


class Exchange(ABC):
    """The SDK's `DispatchContext`, with what the handlers need to know of the caller."""

    transport: TransportContext
    message_metadata = None
    version = ""
    traceparent: str | None = None
    """From the transport, for a request that has none in `_meta`."""
    can_ask = False
    """The client can put a question to its user."""
    takes_tasks = False
    delivery: asyncio.Future[bool] | None = None
    structured: bytes | None = None
    """A tool's output as JSON, to take the place of the result's empty `structuredContent`."""

    def __init__(self, principal: Principal, request_id: RequestId, size: int) -> None:
        self.principal = principal
        self.request_id = request_id
        self.size = size

    def declare(self, version: str, capabilities: Any) -> None:
        """Take the envelope of a stateless request."""
        self.version, self.can_ask = version, asks_forms(capabilities)
        extensions = capabilities.get("extensions") if isinstance(capabilities, dict) else None
        self.takes_tasks = isinstance(extensions, dict) and TASKS in extensions

    @property
    def can_send_request(self) -> bool:
        """Only the handshake revisions let a server send requests."""
        return self.version not in MODERN_PROTOCOL_VERSIONS

    @cached_property
    def cancel_requested(self) -> anyio.Event:
        """Never set: cancelling a request cancels its task."""
        return anyio.Event()

    @abstractmethod
    def emit(self, message: bytes, *, optional: bool = False) -> None:
        """Send a message ahead of the reply. An optional one is dropped if the client is not keeping up."""

    @abstractmethod
    async def send_raw_request(
        self, method: str, params: Mapping[str, Any] | None, opts: CallOptions | None = None
    ) -> dict[str, Any]:
        """The client's result, which is empty if it answered with an error."""

    async def notify(self, method: str, params: Mapping[str, Any] | None, opts: CallOptions | None = None) -> None:
        """Send a notification ahead of the reply."""
        self.emit(outgoing(method, params))

    async def progress(self, progress: float, total: float | None = None, message: str | None = None) -> None:  # noqa: B027
        """Unused: skills report from plain functions, so their progress goes through `emit`."""

    def track_delivery(self) -> asyncio.Future[bool]:
        """Whether the reply was handed to a connection that was still open, once that is known."""
        self.delivery = asyncio.get_running_loop().create_future()
        return self.delivery

    def settle(self, *, delivered: bool) -> None:
        """End the exchange. Only the first verdict counts."""
        if self.delivery is not None and not self.delivery.done():
            self.delivery.set_result(delivered)


def outgoing(method: str, params: Mapping[str, Any] | None = None, request_id: str | None = None) -> bytes:
    """A notification, or with an id a request."""
    message = {"jsonrpc": "2.0", "id": request_id, "method": method, "params": params}
    return to_json({key: value for key, value in message.items() if value is not None})


def asks_forms(capabilities: Any) -> bool:
    """Whether these client capabilities include form questions, which is what naming no mode means."""
    modes = capabilities.get("elicitation") if isinstance(capabilities, dict) else None
    return isinstance(modes, dict) and ("form" in modes or "url" not in modes)
