"""The account page, where users look after their password and their API tokens."""

import secrets
from typing import Any, cast

from django.conf import settings
from django.contrib import messages
from django.contrib.auth import update_session_auth_hash
from django.contrib.auth.decorators import login_required
from django.contrib.auth.forms import PasswordChangeForm, SetPasswordForm
from django.contrib.auth.models import User
from django.contrib.auth.password_validation import password_changed
from django.core.exceptions import PermissionDenied
from django.forms import Form
from django.http import Http404, HttpRequest, HttpResponse, QueryDict
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_POST, require_safe

from agentsite.accounts import browsers
from chat.models import ApiToken
from chat.models.token import digest
from chat.views.tokens import TokenForm, new_token_context

TICKET_COOKIE = "agentsite_ticket"
HAS_SET_PASSWORD = "agentsite.has_set_password"

# Signing in would lead back to the form's address, where there is no page to get.
signed_in = login_required(redirect_field_name=None)


@require_safe
@login_required
@never_cache
def account(request: HttpRequest) -> HttpResponse:
    ticket = request.get_signed_cookie(TICKET_COOKIE, None, salt=_salt(request))
    if request.method != "GET" or ticket is None:
        return _page(request)
    if not (shown := new_token_context(request, ticket)):
        messages.info(request, _("The token is revoked."))
    response = _page(request, **shown)
    response.delete_cookie(TICKET_COOKIE, reverse("account"))
    return response


@require_POST
@signed_in
@never_cache
@sensitive_post_parameters()
def set_password(request: HttpRequest) -> HttpResponse:
    form: Any = _password_form(request, request.POST)
    if form is None:
        raise PermissionDenied
    user = cast(User, request.user)
    is_set = _save_password(form) if form.is_valid() else _is_sent_again(request, user)
    if not is_set:
        return _page(request, status=400, form=form)
    update_session_auth_hash(request, user)
    request.session[HAS_SET_PASSWORD] = True
    browsers.remember(request, user)
    messages.success(request, _("Your password is saved, and your other browsers are signed out."))
    return redirect("account")


@require_POST
@signed_in
def create_token(request: HttpRequest) -> HttpResponse:
    """The next page shows it. So a reload posts nothing, and the token never waits in a session."""
    if not (form := TokenForm(request.user, request.POST)).is_valid():
        return _page(request, status=400, token_form=form)
    form.issue_once(request, ticket := digest(request.POST.get("ticket") or secrets.token_hex()))
    response = redirect("account")
    response.set_signed_cookie(
        TICKET_COOKIE,
        ticket,
        _salt(request),
        max_age=60,
        path=reverse("account"),
        secure=settings.SESSION_COOKIE_SECURE,
        httponly=True,
        samesite="Lax",
    )
    return response


@require_POST
@signed_in
def revoke_token(request: HttpRequest, token_id: int) -> HttpResponse:
    tokens = ApiToken.objects.filter(pk=token_id)
    if tokens.exclude(user=request.user.pk).exists():
        raise Http404
    tokens.filter(user=request.user.pk).delete()
    messages.success(request, _("The token is revoked."))
    return redirect("account")


def _salt(request: HttpRequest) -> str:
    return str(request.session.session_key)


def _save_password(form: Any) -> bool:
    """Of two requests at once, the first one's hash stays: another would end its session."""
    user, new = form.user, form.cleaned_data["new_password1"]
    unchanged = User.objects.filter(pk=user.pk, password=user.password)
    user.set_password(new)
    if unchanged.update(password=user.password):
        password_changed(new, user)
        return True
    user.refresh_from_db()
    if user.check_password(new):
        return True
    form.add_error("new_password1", _("Your password has just been changed somewhere else."))
    return False


def _is_sent_again(request: HttpRequest, user: User) -> bool:
    """The old password is wrong by now, and the new one is the one that this session has set."""
    new = request.POST.get("new_password1", "")
    is_confirmed = new == request.POST.get("new_password2")
    return HAS_SET_PASSWORD in request.session and is_confirmed and user.check_password(new)


def _password_form(request: HttpRequest, data: QueryDict | None = None) -> Form | None:
    user = cast(User, request.user)
    if user.has_usable_password():
        return PasswordChangeForm(user, data)
    # A password would let them in after the issuer has stopped doing so.
    return None if user.identities.exists() else SetPasswordForm(user, data)


def _page(request: HttpRequest, status: int = 200, **context: Any) -> HttpResponse:
    tokens = ApiToken.objects.filter(user=request.user.pk).prefetch_related("agents")
    context = {
        "form": _password_form(request),
        "tokens": tokens,
        "token_form": TokenForm(request.user),
        "ticket": secrets.token_hex(),
        # Once each, as a form that is sent twice leaves its notice twice.
        "notices": list(dict.fromkeys(map(str, messages.get_messages(request)))),
    } | context
    return render(request, "agentsite/account.html", context, status=status)
