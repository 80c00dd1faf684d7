"""The HTTP API, described in docs/api.md."""
