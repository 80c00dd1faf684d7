"""Server-sent events on the wire."""

import re
from collections.abc import AsyncIterator

from django.http import StreamingHttpResponse

HEARTBEAT = b": keep-alive\n\n"
HEARTBEAT_SECONDS = 15.0

_LINE_BREAK = re.compile(r"\r\n|\r|\n")


def event(name: str, data: str = "") -> bytes:
    return f"event: {name}\ndata: ".encode() + _LINE_BREAK.sub("\ndata: ", data).encode() + b"\n\n"


def response(frames: AsyncIterator[bytes]) -> StreamingHttpResponse:
    # no-transform and X-Accel-Buffering keep proxies from holding words back.
    headers = {"Cache-Control": "no-cache, no-transform", "X-Accel-Buffering": "no"}
    headers["Content-Encoding"] = "identity"  # likewise a host's GZipMiddleware
    return StreamingHttpResponse(
        frames, content_type="text/event-stream; charset=utf-8", headers=headers
    )
