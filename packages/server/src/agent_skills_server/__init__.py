"""Serve skills over REST and MCP, with access control and metrics.

`gateway.Gateway` wraps a runtime, and `app.create_app` makes its ASGI application. They are not imported here, so that
MCP on stdio starts without the HTTP stack.
"""
