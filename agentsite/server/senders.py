"""Decides from a request's head whether its sender may put a body on the disk."""

from django.conf import settings
from django.contrib.auth import get_user
from django.contrib.sessions.backends.db import SessionStore
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils import translation

from chat.api.auth import Unauthorized, bearer_token, caller
from chat.api.call import error_response
from chat.api.v1 import errors as v1
from chat.providers.relay.errors import RelayError
from chat.runs.refusals import not_stored
from chat.runtime.database import DATABASE_ERRORS
from chat.views.http.bodies import is_api, is_v1
from chat.views.http.outage import outage


def refusal_of(head: HttpRequest) -> HttpResponse | None:
    """None for a sender who is signed in. This asks the database."""
    if is_v1(head):
        return _of_v1(head)
    return _of_api(head) if is_api(head) else _of_page(head)


def _of_v1(head: HttpRequest) -> HttpResponse | None:
    try:
        bearer_token(head)
    except Unauthorized as error:
        return v1.unauthorized(error)
    except DATABASE_ERRORS:
        return v1.error_response(RelayError(not_stored("it does not answer"), status=503))
    return None


def _of_api(head: HttpRequest) -> HttpResponse | None:
    try:
        caller(head)
    except Unauthorized as error:
        return error_response(401, str(error), **{"WWW-Authenticate": "Bearer"})
    except DATABASE_ERRORS:
        return error_response(503, not_stored("it does not answer"))
    return None


def _of_page(head: HttpRequest) -> HttpResponse | None:
    head.session = SessionStore(head.COOKIES.get(settings.SESSION_COOKIE_NAME))
    try:
        return None if get_user(head).is_authenticated else redirect(settings.LOGIN_URL)
    except DATABASE_ERRORS as error:
        with translation.override(translation.get_language_from_request(head)):
            return outage(head, error)
