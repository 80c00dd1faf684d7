"""Inspect: a user's own runs and model calls, as the admin shows them."""

from typing import Any
from uuid import UUID

from django.contrib.auth.decorators import login_required
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

from chat.inspection.model_call import CallPage, download
from chat.inspection.run import RunPage
from chat.models import ModelCall, Run
from chat.views.http.access import own_conversation


@require_safe
@login_required
def message(request: HttpRequest, id: UUID, message_id: int) -> HttpResponse:
    """Leads to the call that wrote a message, or to its run if no request was ever sent."""
    messages = own_conversation(request, id).messages.exclude(run=None)
    found = get_object_or_404(messages, pk=message_id)
    calls = found.model_calls.all()
    if call := calls.filter(purpose=ModelCall.Purpose.ANSWER).last() or calls.last():
        return redirect("chat:inspect_call", id, call.pk)
    return redirect("chat:inspect_run", id, found.run_id)


@require_safe
@login_required
@never_cache
def run(request: HttpRequest, id: UUID, run_id: int) -> HttpResponse:
    return _page(request, get_object_or_404(own_conversation(request, id).runs, pk=run_id))


@require_safe
@login_required
@never_cache
def model_call(request: HttpRequest, id: UUID, call_id: int) -> HttpResponse:
    calls = ModelCall.objects.filter(conversation=own_conversation(request, id))
    call = get_object_or_404(calls, pk=call_id)
    if "download" in request.GET:
        return download(call, request.GET["download"])
    if call.run is None:
        raise Http404
    return _page(request, call.run, call_page=CallPage(call, request.GET))


def _page(request: HttpRequest, run: Run, **extra: Any) -> HttpResponse:
    context = {"run_page": RunPage(run), "may_read": True, **extra}
    return render(request, "chat/inspect/page.html", context)
