"""Requests to `/v1/` as recorded runs. The caller keeps the history, and we store it once."""
