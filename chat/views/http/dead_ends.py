"""Error pages in the visitor's language that lead somewhere, in place of Django's bare ones.

They are rendered without the request, so they ask the database nothing and are the same for all.
"""

from django.http import HttpRequest, HttpResponse
from django.template.loader import render_to_string
from django.utils.translation import gettext as _


def forbidden(request: HttpRequest, exception: Exception) -> HttpResponse:
    """A `handler403`."""
    return dead_end(_("Your account is not allowed to do this."), 403)


def not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    """A `handler404`."""
    return dead_end(_("This page does not exist, or is not shared with you."), 404)


def dead_end(reason: str, status: int) -> HttpResponse:
    return HttpResponse(render_to_string("chat/dead_end.html", {"reason": reason}), status=status)
