"""Tells a visitor that the database is away, when even the sign-in cannot be looked up."""

import logging
import sys

from django.http import HttpRequest, HttpResponse
from django.template.loader import render_to_string
from django.utils.cache import add_never_cache_headers
from django.utils.translation import gettext as _

from chat.agent.notices import Notice
from chat.models import disk
from chat.runs.refusals import not_stored
from chat.runtime.database import OUTAGES, first_line
from chat.views.http.dead_ends import dead_end
from chat.views.notices import translated

logger = logging.getLogger(__name__)

RETRY_SECONDS = 5


def outage(request: HttpRequest, error: Exception) -> HttpResponse:
    """The error's own words go to the log alone: they name the database's host.

    The templates get no request, as looking up its user would wait for the database again.
    """
    logger.warning("The database cannot be used: %s", first_line(error))
    context = {"alert": _alert(request, error)}
    response = HttpResponse(status=503, headers={"Retry-After": RETRY_SECONDS})
    add_never_cache_headers(response)
    if "HX-Request" in request.headers:
        response["HX-Reswap"] = "none"  # the target keeps what it shows
        response.content = render_to_string("chat/alert.html", context | {"oob": True})
    else:
        response.content = render_to_string("chat/outage.html", context)
    return response


def _alert(request: HttpRequest, error: Exception) -> str:
    if disk.is_to_blame(error):
        return translated(Notice("disk_full"))
    if "HX-Request" in request.headers and request.method == "POST":
        return not_stored(type(error).__name__)
    return _("The database did not answer. Try again in a moment.")


def server_error(request: HttpRequest) -> HttpResponse:
    """A `handler500`, for middleware and for the routes that are not this app's."""
    if isinstance(error := sys.exception(), OUTAGES):
        return outage(request, error)
    return dead_end(_("Something went wrong on the server. Its log says what."), 500)
