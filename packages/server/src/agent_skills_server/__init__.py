"""Serve skills over REST and MCP, with access control and metrics."""
