"""A server to mount: `mcp_server.py sdk|fastmcp [PORT_FILE]`."""

import socket
import sys
from pathlib import Path

if sys.argv[1] == "fastmcp":
    from fastmcp import Context
    from fastmcp import FastMCP as Server
    from fastmcp.utilities.types import Image
else:
    from mcp.server import MCPServer as Server
    from mcp.server.mcpserver import Context, Image

server = Server("demo")


@server.tool(annotations={"readOnlyHint": True})
def add(a: int, b: int = 1) -> int:
    """Add two numbers."""
    return a + b


@server.tool(name="takePhoto")
def photo():
    return ["here", Image(data=b"png", format="png")]


@server.tool()
async def fail(ctx: Context) -> str:
    await ctx.report_progress(1, 2)
    raise ValueError("no")


if sys.argv[2:]:
    import uvicorn

    listener = socket.create_server(("127.0.0.1", 0))
    Path(sys.argv[2]).write_text(str(listener.getsockname()[1]))
    app = server.http_app() if sys.argv[1] == "fastmcp" else server.streamable_http_app()
    uvicorn.Server(uvicorn.Config(app, log_level="error")).run([listener])
else:
    server.run(**({"show_banner": False} if sys.argv[1] == "fastmcp" else {}))
