"""Serves the address that the API and the terminal give for a file, to a token or to a browser."""

from typing import Any
from uuid import UUID

from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.views import redirect_to_login
from django.http import HttpRequest, HttpResponse
from django.views.decorators.cache import cache_control
from django.views.decorators.http import require_safe

from chat.api import auth
from chat.api.call import error_response
from chat.models import Conversation
from chat.views.http.downloads import inert_file


@login_not_required  # the token or the session is checked here
@require_safe
@cache_control(private=True, no_cache=True)
def download(request: HttpRequest, id: UUID, digest: str, name: str) -> HttpResponse:
    """`digest` finds the bytes, which may have several names. `name` is what they are saved as."""
    try:
        if (user := _user(request)) is None:
            return redirect_to_login(request.get_full_path())
        files = Conversation.objects.owned_by(user, id).attachments.filter(digest=digest)
        data = files.values_list("data", flat=True).first()
    except auth.Unauthorized as error:
        return error_response(401, str(error), **{"WWW-Authenticate": "Bearer"})
    except Conversation.DoesNotExist:
        data = None
    if data is None:
        return error_response(404, "You have no such file.")
    return inert_file(name, bytes(data))


def _user(request: HttpRequest) -> Any:
    # A proxy in front of the site may have a browser send another scheme, such as Basic.
    if request.headers.get("Authorization", "").lower().startswith("bearer"):
        return auth.caller(request)
    if request.user.is_authenticated:
        return request.user
    return auth.caller(request) if auth.is_open else None
