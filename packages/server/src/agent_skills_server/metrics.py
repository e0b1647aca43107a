"""The Prometheus endpoint."""

from typing import Any, Self


class MetricsEndpoint:
    """Answers `GET /metrics`."""

    def __init__(self, gateway: Any) -> None:
        self._gateway = gateway

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        pass

    async def __call__(self, scope: Any, receive: Any, send: Any) -> None:
        await send({"type": "http.response.start", "status": 503, "headers": []})
        await send({"type": "http.response.body", "body": b""})
