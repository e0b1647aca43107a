"""`mcp = ...`: the tools of an existing MCP server, as skills."""
