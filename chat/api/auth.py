"""Finds the user behind an API call: by bearer token or, with `serve --open-api`, the owner."""

from typing import Any

from django.http import HttpRequest

from chat.models import ApiToken, users
from chat.net import is_loopback

# A browser sends Origin with every POST, and a proxy makes any caller look local.
RELAYED = ("origin", "forwarded", "via", "x-forwarded-", "x-real-ip")

# Not a setting: only `serve` turns it on, once it has checked where it listens.
is_open = False


class Unauthorized(Exception):
    pass


def bearer_token(request: HttpRequest) -> ApiToken:
    """It may be limited to agents, which whoever takes it has to see to."""
    if not (header := request.headers.get("Authorization")):
        raise Unauthorized("Send `Authorization: Bearer TOKEN`. `agentsite token` makes one.")
    scheme, _, secret = header.partition(" ")
    if scheme.lower() != "bearer" or not (token := ApiToken.objects.find(secret.strip())):
        raise Unauthorized("This bearer token is unknown or revoked. `agentsite token` makes one.")
    if token.is_expired:
        raise Unauthorized("This bearer token has expired. `agentsite token` makes another.")
    return token


def caller(request: HttpRequest) -> Any:
    if request.headers.get("Authorization") or not is_open:
        if (token := bearer_token(request)).is_limited:
            raise Unauthorized("This bearer token is limited to agents, and works only on /v1/.")
        return token.user
    for name in request.headers:
        if name.lower().startswith(RELAYED):
            raise Unauthorized(f"A call with the header {name} needs a bearer token.")
    if is_loopback(request.META.get("REMOTE_ADDR", "")) and (owner := users.owner()):
        return owner
    raise Unauthorized("Without a token, only the owner can call, from the same computer.")
