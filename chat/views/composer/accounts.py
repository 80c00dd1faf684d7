"""Connecting and disconnecting the user's own account at an MCP server."""

import secrets
from typing import Any
from urllib.parse import parse_qs, urlsplit

from django.contrib.auth.decorators import login_required
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.html import escape
from django.utils.http import url_has_allowed_host_and_scheme
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_GET, require_POST
from django_htmx.http import HttpResponseClientRedirect, HttpResponseClientRefresh

from chat.models.users import is_permitted, is_staff
from chat.runs.tools.accounts import accounts_of
from chat.runtime import runtime
from chat.tools.mcp.accounts import Account, ConnectError, DeclinedError
from chat.views.notices import as_sentence

BEGUN = "chat_mcp_begun"  # in the session: by OAuth's `state`, the latest attempts to connect
MOST_BEGUN = 5


@require_POST
@login_required
async def connect(request: HttpRequest) -> HttpResponse:
    user = await request.auser()
    account = await runtime.read(_account, user, request.POST.get("server", ""))
    here = request.build_absolute_uri(reverse("chat:mcp_callback", args=["-"]))
    # Not the session's key, which changes with the content of a session that is kept in a cookie.
    browser = secrets.token_urlsafe()
    try:
        authorization = await account.authorization()
        url = await authorization.begin(here.removesuffix("-") + "{issuer_hash}", browser)
    except ConnectError as error:
        return _problem(_explain(user, account, error))
    begun = await request.session.aget(BEGUN, [])
    # A page that routes by its fragment has the parameters there.
    state = parse_qs(url.rpartition("?")[2])["state"][0]
    attempt = {"state": state, "server": account.server, "browser": browser, "back": _back(request)}
    await request.session.aset(BEGUN, [attempt, *begun][:MOST_BEGUN])
    # The content security policy lets no form lead to another site.
    return HttpResponseClientRedirect(url)


@require_GET
@login_required
@never_cache
async def callback(request: HttpRequest, issuer: str) -> HttpResponse:
    """Each authorization server has an address of its own here, so none can pose as another."""
    user, state = await request.auser(), request.GET.get("state")
    begun = await request.session.aget(BEGUN, [])
    if not (attempt := next((each for each in begun if each["state"] == state), None)):
        problem = _("This sign-in was not begun in this browser. Connect again from Tools.")
        return await runtime.read(_failed, request, problem, reverse("chat:home"), 404)
    account = await runtime.read(_account, user, attempt["server"])
    try:
        authorization = await account.authorization()
        await authorization.finish(request.build_absolute_uri(), attempt["browser"])
    except ConnectError as error:
        problem = _explain(user, account, error)
        return await runtime.read(_failed, request, problem, attempt["back"])
    return redirect(attempt["back"])


@require_POST
@login_required
async def disconnect(request: HttpRequest) -> HttpResponse:
    user = await request.auser()
    account = await runtime.read(_account, user, request.POST.get("server", ""))
    try:
        await (await account.authorization()).disconnect()
    except ConnectError:
        return _problem(_("The tokens could not be deleted. Try again."))
    return HttpResponseClientRefresh()


def _account(user: Any, server: str) -> Account:
    account = accounts_of(user.pk).get(server)
    if account is None or not is_permitted(user, account.entry.permission):
        raise Http404
    return account


def _back(request: HttpRequest) -> str:
    page = request.headers.get("HX-Current-URL", "")
    if url_has_allowed_host_and_scheme(page, {request.get_host()}):
        path = urlsplit(page).path
        if path.startswith(reverse("chat:home")) and url_has_allowed_host_and_scheme(path, None):
            return path
    return reverse("chat:home")


def _explain(user: Any, account: Account, error: ConnectError) -> str:
    if isinstance(error, DeclinedError):
        return _("%(name)s was not connected, as access was denied.") % {"name": account.server}
    words = _("%(name)s could not be connected.") % {"name": account.server}
    if is_staff(user):
        return f"{words} {as_sentence(str(error))}"
    return f"{words} {_('Try again, or ask whoever runs this site.')}"


def _problem(problem: str) -> HttpResponse:
    return HttpResponse(escape(problem), status=409)


def _failed(request: HttpRequest, problem: str, back: str, status: int = 400) -> HttpResponse:
    context = {"problem": problem, "back": back}
    return render(request, "chat/accounts/failed.html", context, status=status)
