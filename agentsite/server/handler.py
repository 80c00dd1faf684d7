"""Django's ASGI handler, with a thread only for the requests that need one."""

import asyncio
from contextlib import suppress
from io import BytesIO
from tempfile import SpooledTemporaryFile
from typing import IO, Any

from asgiref.sync import iscoroutinefunction
from django.conf import settings
from django.core.exceptions import RequestAborted
from django.core.handlers.asgi import ASGIHandler, ASGIRequest, get_script_prefix
from django.http import HttpRequest, HttpResponseBase
from django.urls import Resolver404, resolve
from django.utils import translation

from agentsite.server.middleware import on_event_loop
from chat.views.http.bodies import not_kept


class NotKept(Exception):
    """A body could not be written to the temporary folder."""

    def __init__(self, error: OSError) -> None:
        self.error = error


class Handler(ASGIHandler):
    def __init__(self) -> None:
        super().__init__()
        for language, _ in settings.LANGUAGES:  # or their files would be read on the event loop
            with translation.override(language):
                translation.check_for_language(language)

    async def __call__(self, scope: Any, receive: Any, send: Any) -> None:
        """Django keeps a thread for each request until its response ends, which a stream's may not.

        An async view has no use for one, so only the signals at its two ends run on a shared one.
        """
        try:
            if scope["type"] == "http" and not _has_sync_view(scope):
                await self.handle(scope, receive, send)
            else:
                await super().__call__(scope, receive, send)
        except NotKept as failure:
            await self.send_response(not_kept(ASGIRequest(scope, BytesIO()), failure.error), send)

    def adapt_method_mode(self, is_async: bool, method: Any, *args: Any, **kwargs: Any) -> Any:
        """Django passes each step of the middleware through here, once, as it builds the chain."""
        if is_async and (replacement := on_event_loop(method)):
            return replacement
        return super().adapt_method_mode(is_async, method, *args, **kwargs)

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


def _has_sync_view(scope: dict[str, Any]) -> bool:
    try:
        view = resolve(scope["path"].removeprefix(get_script_prefix(scope))).func
    except Resolver404:
        return False  # such as a static file
    return not iscoroutinefunction(view)
