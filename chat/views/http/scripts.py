"""Serves htmx from django-htmx's package, so that a host need not install that as an app."""

from functools import cache
from importlib.resources import files

from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse
from django.views.decorators.cache import cache_control
from django.views.decorators.gzip import gzip_page
from django.views.decorators.http import conditional_page, require_safe

FILES = ("htmx-2.min.js", "ext/hx-sse-2.min.js")


@require_safe
@login_not_required
@gzip_page
@conditional_page
@cache_control(public=True, max_age=3600)
def htmx(request: HttpRequest) -> HttpResponse:
    return HttpResponse(_source(), content_type="text/javascript; charset=utf-8")


@cache
def _source() -> bytes:
    folder = files("django_htmx") / "static" / "django_htmx"
    return b"\n;".join(folder.joinpath(name).read_bytes() for name in FILES)
