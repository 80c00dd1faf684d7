"""Inspect: a user's own runs and model calls, as the admin shows them."""

from typing import Any
from uuid import UUID

from django.contrib.auth.decorators import login_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

from chat.inspection.model_call import CallPage, download
from chat.inspection.run import RunPage
from chat.models import Conversation, ModelCall, Run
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
    found = get_object_or_404(own_conversation(request, id).runs, pk=run_id)
    return _page(request, found.conversation, found)


@require_safe
@login_required
@never_cache
def model_call(request: HttpRequest, id: UUID, call_id: int) -> HttpResponse:
    calls = ModelCall.objects.filter(conversation=own_conversation(request, id))
    call = get_object_or_404(calls, pk=call_id)
    if "download" in request.GET:
        return download(call, request.GET["download"])
    return _page(request, call.conversation, call.run, call_page=CallPage(call, request.GET))


def _page(
    request: HttpRequest, conversation: Conversation, run: Run | None, **extra: Any
) -> HttpResponse:
    context = {"conversation": conversation, "run_page": run and RunPage(run), "may_read": True}
    return render(request, "chat/inspect/page.html", context | extra)
