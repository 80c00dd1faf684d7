import asyncio
import os
from contextlib import suppress
from io import BytesIO
from tempfile import SpooledTemporaryFile
from typing import IO, Any

import django
from channels.routing import ProtocolTypeRouter
from django.conf import settings
from django.core.exceptions import RequestAborted
from django.core.handlers.asgi import ASGIHandler, ASGIRequest
from django.http import HttpRequest, HttpResponseBase

# These responses last as long as a run.
LONG_PATHS = ("/stream", "/api/chat", "/api/stream_chat")


class NotKept(Exception):
    """A body could not be written to the temporary folder."""

    def __init__(self, error: OSError) -> None:
        self.error = error


class Handler(ASGIHandler):
    async def __call__(self, scope: Any, receive: Any, send: Any) -> None:
        """Django gives each request a thread, and so a database connection. Streams share one."""
        try:
            if scope["path"].endswith(LONG_PATHS):
                await self.handle(scope, receive, send)
            else:
                await super().__call__(scope, receive, send)
        except NotKept as failure:
            from chat.views.http.bodies import not_kept  # which needs Django to be set up

            await self.send_response(not_kept(ASGIRequest(scope, BytesIO()), failure.error), send)

    async def read_body(self, receive: Any) -> IO[bytes]:
        """As Django's, but a full disk gets its room back at once, and the sender an answer."""
        body = SpooledTemporaryFile(settings.FILE_UPLOAD_MAX_MEMORY_SIZE)  # noqa: SIM115
        message: dict[str, Any] = {"more_body": True}
        try:
            while message.get("more_body"):
                message = await receive()
                if message["type"] == "http.disconnect":
                    body.close()
                    raise RequestAborted
                body.write(message.get("body", b""))
            body.seek(0)
        except OSError as error:
            with suppress(OSError):
                body.close()
            while message.get("more_body"):  # a browser reads no answer until it has sent all
                message = await receive()
            raise NotKept(error) from None
        return body

    async def run_get_response(self, request: HttpRequest) -> HttpResponseBase:
        try:
            return await super().run_get_response(request)
        except asyncio.CancelledError:
            request.close()  # Django leaves a cancelled upload's files to the garbage collector
            raise


os.environ.setdefault("DJANGO_SETTINGS_MODULE", "agentsite.settings")
django.setup(set_prefix=False)

application = ProtocolTypeRouter({"http": Handler()})
