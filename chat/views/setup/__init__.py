"""The pages on which a superuser sets up providers and MCP servers."""
