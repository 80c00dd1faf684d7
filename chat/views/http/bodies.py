"""Refuses a body that is too large, has too many files, or finds no room on the disk.

Its head decides how large it may be, so a server can refuse it unread.
"""

import errno
import logging
import sys
from contextlib import suppress
from dataclasses import dataclass

from django.conf import settings
from django.core.exceptions import DisallowedHost, RequestDataTooBig, TooManyFilesSent
from django.http import HttpRequest, HttpResponse
from django.template.loader import render_to_string
from django.urls import Resolver404, ResolverMatch, resolve
from django.utils import translation
from django.utils.translation import gettext as _
from django.views import defaults

from chat.api.call import error_response
from chat.api.v1 import errors as v1
from chat.conf import limits
from chat.conf.limits import MB
from chat.files.file import MAX_FILES
from chat.providers.relay.errors import RelayError
from chat.views.http import outage

logger = logging.getLogger(__name__)

SMALLEST_LIMIT = MB
NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


@dataclass(frozen=True, slots=True)
class BodyLimit:
    size: int
    setting: str

    def refusal(self, request: HttpRequest) -> HttpResponse:
        with translation.override(translation.get_language_from_request(request)):
            why = _("What you sent is larger than the limit of {size} MB, set by {setting}.")
        return _refusal(request, 413, why.format(size=self.size // MB, setting=self.setting))


def limit_of(request: HttpRequest) -> BodyLimit:
    if is_v1(request):
        return BodyLimit(limits.request_bytes(), limits.request_bytes.setting)
    if is_api(request) or not _has_files(request):
        return _fields()
    if (route := _route(request)) and route.view_name == "chat:import":
        form = 64 * 1024  # around the file
        return BodyLimit(limits.import_bytes() + form, limits.import_bytes.setting)
    files = MAX_FILES * limits.attachment_bytes()
    return BodyLimit(_fields().size + files, limits.attachment_bytes.setting)


def most_files() -> int:
    """In one message. A host project may let Django take fewer than we would."""
    allowed = settings.DATA_UPLOAD_MAX_NUMBER_FILES
    return MAX_FILES if allowed is None else min(MAX_FILES, allowed)


def not_kept(request: HttpRequest, error: OSError) -> HttpResponse:
    """The answer to a body that could not be written to the temporary folder."""
    logger.warning("An upload could not be written to the temporary folder: %s", error)
    with translation.override(translation.get_language_from_request(request)):
        if error.errno in NO_ROOM:
            why = _(
                "The server's temporary disk is full, so nothing was stored. "
                "Send less, or free some space in its temporary folder (TMPDIR)."
            )
        else:
            why = _(
                "The server cannot write to its temporary folder (TMPDIR), so nothing was stored. "
                "Its log says why."
            )
    return _refusal(request, 503, why)


def bad_request(request: HttpRequest, exception: Exception) -> HttpResponse:
    """A `handler400`. In a form with files, only Django can tell that the text is too long."""
    if isinstance(exception, RequestDataTooBig):
        return _fields().refusal(request)
    if isinstance(exception, TooManyFilesSent):
        why = _("A message can have {most} files, and this one has more than {count}.")
        count = settings.DATA_UPLOAD_MAX_NUMBER_FILES
        return _refusal(request, 400, why.format(most=most_files(), count=count))
    if isinstance(exception, DisallowedHost) and is_v1(request):
        return _refusal(request, 400, v1.UNKNOWN_HOST)
    return defaults.bad_request(request, exception)


def server_error(request: HttpRequest) -> HttpResponse:
    """A `handler500`. Django writes a form's files out for the CSRF check, before any view."""
    error = sys.exception()
    if not (isinstance(error, OSError) and error.errno in NO_ROOM and _has_files(request)):
        return outage.server_error(request)
    for handler in request.upload_handlers:
        with suppress(OSError):
            handler.upload_interrupted()  # or half a file would go on filling the disk
    return not_kept(request, error)


def _refusal(request: HttpRequest, status: int, why: str) -> HttpResponse:
    if is_v1(request):
        return v1.error_response(RelayError(why, status=status))
    if is_api(request):
        return error_response(status, why)
    if "HX-Request" in request.headers:
        alert = render_to_string("chat/alert.html", {"alert": why, "oob": True})
        return HttpResponse(alert, status=status)
    return HttpResponse(why, "text/plain; charset=utf-8", status=status)


def _has_files(request: HttpRequest) -> bool:
    return request.headers.get("Content-Type", "").startswith("multipart/form-data")


def _fields() -> BodyLimit:
    return BodyLimit(settings.DATA_UPLOAD_MAX_MEMORY_SIZE, limits.message_length.setting)


def is_api(request: HttpRequest) -> bool:
    route = _route(request)
    return route is not None and route.func.__module__.startswith("chat.api.")


def is_v1(request: HttpRequest) -> bool:
    route = _route(request)
    return route is not None and route.func.__module__.startswith("chat.api.v1.")


def _route(request: HttpRequest) -> ResolverMatch | None:
    """A body may be refused before Django has looked for its view."""
    try:
        return request.resolver_match or resolve(request.path_info)
    except Resolver404:
        return None
