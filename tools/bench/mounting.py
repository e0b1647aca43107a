"""A call to a mounted MCP server over stdio, beside fastmcp's proxy and the SDK's bare client."""

import asyncio
import sys
import tempfile

from _measure import cpu_per_call, show, target
from agent_skills_runtime import Runtime
from fastmcp import Client as PeerClient
from fastmcp.client.transports import StdioTransport
from fastmcp.server import create_proxy
from mcp import Client, StdioServerParameters

SERVER = """
from mcp.server import MCPServer
server = MCPServer("sums")
@server.tool()
async def add(a: int, b: int) -> int:
    return a + b
server.run()
"""


async def main() -> None:
    args, arguments = ["-c", SERVER], {"a": 1, "b": 2}
    with tempfile.TemporaryDirectory() as state:
        async with (
            Runtime([], config={"state": state, "package": {"sums": {"mcp": [sys.executable, *args]}}}) as runtime,
            Client(StdioServerParameters(command=sys.executable, args=args)) as bare,
            PeerClient(StdioTransport(sys.executable, args, keep_alive=False)) as connected,
        ):
            proxy = create_proxy(connected)  # Given a connected client, it reuses the session.
            contenders = {
                "mounted": lambda: runtime.call("sums_add", arguments),
                "fastmcp's proxy": lambda: proxy.call_tool("add", arguments),
                "the SDK's client": lambda: bare.call_tool("add", arguments),
            }
            figures = await cpu_per_call(contenders, calls=50)
    show("The host's CPU µs a call", figures)
    target("less CPU than fastmcp's proxy", figures["fastmcp's proxy"] / figures["mounted"], 1)


if __name__ == "__main__":
    asyncio.run(main())
