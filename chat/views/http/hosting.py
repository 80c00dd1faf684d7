"""Fits every route to the project that includes it, whatever its server and its settings."""

from collections.abc import Callable, Iterable
from functools import wraps
from typing import Any

from asgiref.sync import iscoroutinefunction
from django.conf import settings
from django.core.handlers.wsgi import WSGIRequest
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.urls import URLPattern

from chat.api.v1.errors import NO_RETRY, error_response
from chat.providers.relay.errors import RelayError
from chat.runtime.database import OUTAGES
from chat.views.http.bodies import is_v1
from chat.views.http.outage import outage

View = Callable[..., Any]

NEEDS_ASGI = (
    "The assistant needs an ASGI server, and this request came through WSGI, where an answer "
    "cannot outlive its request.\n\n"
    'In development, put "daphne" first in INSTALLED_APPS and set ASGI_APPLICATION, so that '
    "runserver uses ASGI. In production, send this prefix to daphne or uvicorn; the rest of the "
    "site can stay on WSGI. See docs/embedding.md in agentsite.\n"
)


def hosted(routes: Iterable[URLPattern]) -> list[URLPattern]:
    return [
        URLPattern(route.pattern, _fitted(route.callback), route.default_args, route.name)
        for route in routes
    ]


def _fitted(view: View) -> View:
    def serve(request: HttpRequest, **kwargs: Any) -> Any:
        try:
            return _refusal(request) or view(request, **kwargs)
        except OUTAGES as error:
            return outage(request, error)

    async def aserve(request: HttpRequest, **kwargs: Any) -> Any:
        try:
            return _refusal(request) or await view(request, **kwargs)
        except OUTAGES as error:
            return outage(request, error)

    fitted: View = wraps(view)(aserve if iscoroutinefunction(view) else serve)
    # Runs write from a thread of their own, which a request's transaction would lock out.
    for alias in settings.DATABASES:
        fitted = transaction.non_atomic_requests(alias)(fitted)
    return fitted


def _refusal(request: HttpRequest) -> HttpResponse | None:
    # Django's test client speaks WSGI too, whatever server the project runs on.
    if isinstance(request, WSGIRequest) and request.META.get("SERVER_NAME") != "testserver":
        if is_v1(request):
            return error_response(RelayError(NEEDS_ASGI, status=501), NO_RETRY)
        return HttpResponse(NEEDS_ASGI, content_type="text/plain; charset=utf-8", status=501)
    return None
