"""Serves static files compressed, straight from the apps' folders."""

from asgiref.sync import sync_to_async
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.middleware.gzip import GZipMiddleware
from servestatic.middleware import AsyncServeStaticFileResponse, ServeStaticMiddleware

_GZIP = GZipMiddleware(lambda request: HttpResponse())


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
