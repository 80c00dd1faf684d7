"""What the page is told after an action: what has changed, or why nothing has."""

import re
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django_htmx.middleware import HtmxDetails

from chat.models import Conversation
from chat.runs import titles
from chat.runs.live import LiveRun
from chat.runs.refusals import Busy, Refused, not_stored
from chat.views.conversation.pages import page
from chat.views.conversation.paging import Held
from chat.views.conversation.thread import Thread
from chat.views.sidebar.listing import title_context


def update(
    request: HttpRequest,
    conversation: Conversation,
    status: int = 200,
    live: LiveRun | None = None,
    **extra: Any,
) -> HttpResponse:
    """Bring the page up to date, with whatever other tabs have added.

    A run that has just begun holds the whole conversation, so with `live` nothing is read.
    """
    if not HtmxDetails(request):
        return redirect(conversation)
    # A new ticket follows a question, which its writer must see however far behind the page is.
    thread = Thread.of(live) if live else Thread.load(conversation)
    changes = thread.changes(_held(request), to_the_end="ticket" in extra)
    title = {"title_is_coming": titles.follows(live)} if live else title_context(conversation)
    context = title | changes | extra
    return render(request, "chat/update.html", context, status=status)


def _held(request: HttpRequest) -> Held | None:
    header = request.headers.get("Chat-Held", "")
    if ids := re.fullmatch(r"(\d{1,19}) (\d{1,19}) (\d{1,19})", header):
        return Held(*map(int, ids.groups()))
    return None


def refusal(
    request: HttpRequest, conversation: Conversation | None, error: Exception
) -> HttpResponse:
    """Say why nothing happened. The text stays in the box."""
    if isinstance(error, Refused):
        status, alert = error.status, str(error)
    else:
        status, alert = 503, not_stored(error)
    if not HtmxDetails(request):
        return page(request, conversation, status, alert=alert, draft=request.POST.get("message"))
    if conversation and isinstance(error, Busy):
        return update(request, conversation, status=status, alert=alert)
    return render(request, "chat/alert.html", {"alert": alert, "oob": True}, status=status)
