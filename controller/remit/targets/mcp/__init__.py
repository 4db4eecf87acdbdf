"""MCP servers as targets. Only `session`, `stdio` and `streamable` import the SDK, and only once a server is used."""
