"""The tools of `_skills.py` on a peer or bare: `_peer.py sdk|fastmcp|floor PORT`, or `... TOOL FILE` for one call.

Port 0 means stdio. The floor validates the input, runs the function and serializes its result, and does nothing else.
"""

import asyncio
import gc
import inspect
import sys
from functools import cache
from pathlib import Path
from typing import Any

from pydantic import BaseModel, create_model
from pydantic_core import from_json, to_json


class Quote(BaseModel):
    total: float
    tags: list[str]


class Place(BaseModel):
    city: str
    position: list[float]


class Parcel(BaseModel):
    id: int
    note: str | None
    to: Place


class Shipment(BaseModel):
    total: float
    parcels: list[Parcel]


class Stamped(BaseModel):
    total: float
    text: str


async def quote(customer: str, quantity: int, price: float, express: bool, tags: list[str]) -> Quote:
    return Quote(total=quantity * price, tags=tags)


async def ship(parcels: list[Parcel]) -> Shipment:
    return Shipment(total=28.5, parcels=parcels)


async def stamp(text: str) -> Stamped:
    return Stamped(total=28.5, text=text)


TOOLS: dict[str, Any] = {"quote": quote, "ship": ship, "stamp": stamp}


def peer(kind: str, tools: dict[str, Any] = TOOLS) -> Any:
    server: Any
    if kind == "sdk":
        from mcp.server import MCPServer

        server = MCPServer("bench", log_level="ERROR")
    else:
        from fastmcp import FastMCP

        server = FastMCP("bench")
    for name, tool in tools.items():
        server.tool(name=name)(tool)
    return server


@cache
def _input(tool: str) -> Any:
    fields: Any = {name: one.annotation for name, one in inspect.signature(TOOLS[tool]).parameters.items()}
    return create_model(tool, **fields).__pydantic_validator__


async def floor(tool: str, arguments: Any) -> Any:
    result = await TOOLS[tool](**vars(_input(tool).validate_python(arguments)))
    return result.__pydantic_serializer__.to_python(result, mode="json")


async def _floor_mcp(line: bytes) -> bytes:
    """MCP carries a result twice: as JSON, and as text."""
    request = from_json(line, cache_strings="keys")
    data = to_json(await floor(request["params"]["name"], request["params"]["arguments"]))
    reply = b'{"jsonrpc":"2.0","id":%d,"result":{"content":[{"type":"text","text":%b}],"structuredContent":%b}}'
    return reply % (request["id"], to_json(data.decode()), data)


async def _floor_http(scope: Any, receive: Any, send: Any) -> None:
    parts = [await receive()]
    while parts[-1].get("more_body"):
        parts.append(await receive())
    body, tool = b"".join(part["body"] for part in parts), scope["path"].rpartition("/")[2]
    body = (
        await _floor_mcp(body) if tool == "mcp" else to_json(await floor(tool, from_json(body, cache_strings="keys")))
    )
    await send({"type": "http.response.start", "status": 200, "headers": [(b"content-length", b"%d" % len(body))]})
    await send({"type": "http.response.body", "body": body})


async def _floor_stdio() -> None:
    for line in open(0, "rb", 1 << 20):  # noqa: SIM115
        sys.stdout.buffer.write(await _floor_mcp(line) + b"\n")
        sys.stdout.buffer.flush()


def serve(kind: str, port: int) -> None:
    quiet = {"show_banner": False, "log_level": "ERROR"} if kind == "fastmcp" else {}
    if kind == "floor":
        gc.set_threshold(100_000)  # As skctl does.
    if kind == "floor" and port:
        import uvicorn

        uvicorn.run(_floor_http, port=port, lifespan="off", log_level="error", access_log=False)
    elif kind == "floor":
        asyncio.run(_floor_stdio())
    elif port:
        peer(kind).run("streamable-http", port=port, stateless_http=True, json_response=True, **quiet)
    else:
        peer(kind).run("stdio", **quiet)


if __name__ == "__main__":
    if len(sys.argv) == 3:
        serve(sys.argv[1], int(sys.argv[2]))
    else:
        call = floor if sys.argv[1] == "floor" else peer(sys.argv[1]).call_tool
        sys.stdout.buffer.write(to_json(asyncio.run(call(sys.argv[2], from_json(Path(sys.argv[3]).read_bytes())))))
