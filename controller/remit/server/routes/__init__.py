"""The HTTP API. Every module here is served."""
