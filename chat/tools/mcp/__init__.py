"""Tools from MCP servers. Only `session` and `oauth` import the SDK, which is slow to load."""
