"""Who may see and change the settings, and how a posted key is kept out of error reports."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from django.contrib.auth.decorators import login_required
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.cache import never_cache
from django.views.decorators.debug import sensitive_post_parameters, sensitive_variables
from django.views.decorators.http import require_POST, require_safe

from chat import conf
from chat.conf.editing import read_only_reason

View = Callable[..., HttpResponse]


def require_superuser(request: HttpRequest) -> None:
    if not getattr(request.user, "is_superuser", False):
        raise PermissionDenied


def shows_settings(view: View) -> View:
    @wraps(view)
    def guarded(request: HttpRequest, **kwargs: Any) -> HttpResponse:
        require_superuser(request)
        return view(request, **kwargs)

    return require_safe(login_required(never_cache(sensitive_variables()(guarded))))


def changes_settings(view: View) -> View:
    @wraps(view)
    def guarded(request: HttpRequest, **kwargs: Any) -> HttpResponse:
        require_superuser(request)
        if read_only_reason():
            return page(request, "base", {}, status=403)
        return view(request, **kwargs)

    checked = require_POST(login_required(never_cache(guarded)))
    return sensitive_post_parameters()(sensitive_variables()(checked))


def page(
    request: HttpRequest, name: str, context: dict[str, Any], status: int = 200
) -> HttpResponse:
    common = {
        "read_only": read_only_reason(),
        "problems": conf.problems(),
        "is_saved": "saved" in request.GET,
        "is_refused": status >= 400,
    }
    return render(request, f"chat/setup/{name}.html", common | context, status=status)
