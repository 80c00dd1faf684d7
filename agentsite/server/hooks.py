"""Calls the hooks of Django's middleware on the event loop wherever they cannot block.

Under ASGI, Django takes each hook to a thread and back, which costs more than most hooks do.
Subclasses would do the same as this, but `check --deploy` knows middleware by its path, and would
stop checking the settings of any that was replaced.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

from asgiref.sync import ThreadSensitiveContext, sync_to_async
from django.conf import settings
from django.contrib.auth.middleware import AuthenticationMiddleware
from django.contrib.messages.middleware import MessageMiddleware
from django.contrib.sessions.middleware import SessionMiddleware
from django.core.handlers.exception import convert_exception_to_response
from django.db import close_old_connections
from django.http import HttpRequest
from django.middleware.clickjacking import XFrameOptionsMiddleware
from django.middleware.common import CommonMiddleware
from django.middleware.csrf import CsrfViewMiddleware
from django.middleware.locale import LocaleMiddleware
from django.middleware.security import SecurityMiddleware

SAFE_METHODS = ("GET", "HEAD", "OPTIONS", "TRACE")
SMALL_FORM_BYTES = 8 * 1024


def _saves_session(request: Any) -> bool:
    return bool(request.session.modified or settings.SESSION_SAVE_EVERY_REQUEST)


def _stores_messages(request: Any) -> bool:
    return bool(request._messages.used or request._messages.added_new)


# Whether each may block on the way out. None does on the way in. Any other is left to Django.
MAY_BLOCK: dict[type, Callable[[HttpRequest], bool]] = {
    AuthenticationMiddleware: lambda request: False,
    CommonMiddleware: lambda request: False,
    CsrfViewMiddleware: lambda request: False,
    LocaleMiddleware: lambda request: False,
    MessageMiddleware: _stores_messages,
    SecurityMiddleware: lambda request: False,
    SessionMiddleware: _saves_session,
    XFrameOptionsMiddleware: lambda request: False,
}


def on_event_loop(step: Any) -> Callable[..., Any] | None:
    """What replaces a layer of the middleware chain or a `process_view`, if it is a known one."""
    if settings.CSRF_USE_SESSIONS:  # the token would be read from the database on the way in
        return None
    if type(getattr(step, "__self__", None)) is CsrfViewMiddleware:
        return partial(_check_csrf, step)
    middleware: Any = getattr(step, "__wrapped__", None)
    if type(middleware) in MAY_BLOCK and middleware.async_mode:
        return convert_exception_to_response(partial(_call_hooks, middleware))
    return None


async def _call_hooks(middleware: Any, request: HttpRequest) -> Any:
    response = None
    if hasattr(middleware, "process_request"):
        response = middleware.process_request(request)
    response = response or await middleware.get_response(request)
    if not hasattr(middleware, "process_response"):
        return response
    if MAY_BLOCK[type(middleware)](request):
        return await _on_own_thread(partial(middleware.process_response, request, response))
    return middleware.process_response(request, response)


async def _check_csrf(
    process_view: Callable[..., Any], request: HttpRequest, view: Any, *arguments: Any
) -> Any:
    """The check parses the form. The page that refuses one is rendered later, in a thread."""
    check = partial(process_view, request, view, *arguments)
    length = request.META.get("CONTENT_LENGTH", "")
    is_small = length.isdecimal() and int(length) <= SMALL_FORM_BYTES
    if is_small or request.method in SAFE_METHODS or getattr(view, "csrf_exempt", False):
        return check()
    return await _on_own_thread(check)


async def _on_own_thread(hook: Callable[[], Any]) -> Any:
    """The request's thread if it has one, or else one that ends with the hook."""

    def call() -> Any:
        try:
            return hook()
        finally:
            close_old_connections()

    async with ThreadSensitiveContext():
        return await sync_to_async(call)()
