"""Django's ASGI handler, with a thread only for a sync view. A stream then holds none."""

import asyncio
import os
from contextlib import suppress
from io import BytesIO
from tempfile import SpooledTemporaryFile
from typing import IO, Any

from asgiref.sync import iscoroutinefunction
from django.conf import settings
from django.core.exceptions import RequestAborted
from django.core.handlers.asgi import ASGIHandler, ASGIRequest, get_script_prefix
from django.core.signals import request_finished, request_started
from django.http import HttpRequest, HttpResponseBase
from django.urls import Resolver404, ResolverMatch, resolve, set_script_prefix
from django.utils import translation

from agentsite.server.hooks import on_event_loop
from chat.views.http.bodies import not_kept

ROUTE = "agentsite.route"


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
        if scope["type"] != "http":
            raise ValueError(f"The site serves HTTP alone, not {scope['type']}.")
        route = _route(scope)
        scope = {**scope, ROUTE: route}
        try:
            if route and not iscoroutinefunction(route.func):
                await super().__call__(scope, receive, send)
            else:
                await self._handle_without_thread(scope, receive, send)
        except RequestAborted:
            pass
        except NotKept as failure:
            await self.send_response(not_kept(ASGIRequest(scope, BytesIO()), failure.error), send)

    async def _handle_without_thread(self, scope: Any, receive: Any, send: Any) -> None:
        """As Django's `handle`, which starts a thread for its two signals and keeps it meanwhile.

        Their receivers tidy up that thread's connections, and so have nothing to wait for here.
        """
        body = await self.read_body(receive)
        is_on_disk = body.seek(0, os.SEEK_END) > settings.FILE_UPLOAD_MAX_MEMORY_SIZE
        body.seek(0)
        set_script_prefix(get_script_prefix(scope))
        request_started.send(sender=type(self), scope=scope)
        request, response = self.create_request(scope, body)

        async def answer() -> None:
            nonlocal response
            if request:
                response = await self.run_get_response(request)
            assert response is not None
            await self.send_response(response, send)

        def close() -> None:
            body.close()
            if response is None:
                request_finished.send(sender=type(self))
            else:
                response.close()  # which sends the signal

        answering = asyncio.create_task(answer())
        leaving = asyncio.create_task(receive())  # after the body, only a disconnect can come
        leaving.add_done_callback(lambda _: answering.cancel())
        try:
            await answering
        except asyncio.CancelledError:
            if not leaving.done():
                raise
        finally:
            leaving.cancel()
            if is_on_disk:
                await asyncio.to_thread(close)  # deleting large files takes a while
            else:
                close()

    def resolve_request(self, request: Any) -> ResolverMatch:
        if hasattr(request, "urlconf") or not request.scope[ROUTE]:
            return super().resolve_request(request)
        route: ResolverMatch = request.scope[ROUTE]
        request.resolver_match = route
        return route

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


def _route(scope: dict[str, Any]) -> ResolverMatch | None:
    try:
        return resolve(scope["path"].removeprefix(get_script_prefix(scope)))
    except Resolver404:
        return None  # such as a static file
