"""What the page shows of the local model until it is ready. The page asks again until then."""

from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST, require_safe
from django_htmx.middleware import HtmxDetails

from chat.calls.providers import choose, is_local
from chat.runtime import runtime
from chat.views.composer.local_state import local_state
from chat.views.composer.picker import picker_context
from chat.views.http.access import signed_in


@require_safe
@signed_in
@never_cache
async def state(request: HttpRequest) -> HttpResponse:
    return await runtime.read(_news, request)


@require_POST
@signed_in
async def try_again(request: HttpRequest) -> HttpResponse:
    """Any user may, as any user's question would."""
    if is_local(provider := await runtime.read(choose)):
        runtime.local_model.begin(provider)
    if not HtmxDetails(request):
        return redirect("chat:home")
    return await runtime.read(_news, request)


def _news(request: HttpRequest) -> HttpResponse:
    provider = choose()
    context: dict[str, Any] = {"provider": provider, "local": local_state(provider)}
    context["current"] = current = picker_context(provider)["current"]
    return render(request, "chat/local/news.html", context | {"choices": [current]})
