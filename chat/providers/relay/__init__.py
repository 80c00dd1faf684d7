"""OpenAI's chat completions, as a caller of `/v1/` speaks them. Nothing here does I/O."""
