"""The site's own middleware: compressed static files, and the content security policy."""

from collections.abc import Awaitable, Callable

from asgiref.sync import sync_to_async
from django.conf import settings
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.middleware.gzip import GZipMiddleware
from django.utils.decorators import async_only_middleware
from servestatic.middleware import AsyncServeStaticFileResponse, ServeStaticMiddleware

Respond = Callable[[HttpRequest], Awaitable[HttpResponseBase]]

_GZIP = GZipMiddleware(lambda request: HttpResponse())


@async_only_middleware
def content_security_policy(get_response: Respond) -> Respond:
    """For every response that has none of its own."""
    directives = settings.CONTENT_SECURITY_POLICY["DIRECTIVES"]
    policy = "; ".join(" ".join([name, *sources]) for name, sources in directives.items())

    async def respond(request: HttpRequest) -> HttpResponseBase:
        response = await get_response(request)
        # Django's debug pages have inline styles and scripts.
        if not (settings.DEBUG and response.status_code in (404, 500)):
            response.setdefault("Content-Security-Policy", policy)
        return response

    return respond


class CompressedStaticMiddleware(ServeStaticMiddleware):
    """ServeStatic alone needs copies made by `collectstatic`, a step that nobody has to run here.

    Django's middleware is not installed for the whole site, as it would compress the streams too.
    """

    async def __call__(self, request: HttpRequest) -> HttpResponseBase:
        response = await super().__call__(request)
        if not isinstance(response, AsyncServeStaticFileResponse):
            return response
        if request.method != "GET" or response.status_code != 200:
            return response
        content = b"".join([chunk async for chunk in response])
        compress = sync_to_async(_GZIP.process_response, thread_sensitive=False)
        compressed = await compress(request, HttpResponse(content, headers=response.headers))
        compressed["ETag"] = response["ETag"]  # ServeStatic would not know its weakened form
        return compressed
