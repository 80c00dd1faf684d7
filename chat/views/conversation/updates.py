"""What the page is told after an action: what has changed, or why nothing has."""

import re
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.template.loader import render_to_string
from django_htmx.middleware import HtmxDetails

from chat.models import Conversation
from chat.runs import titles
from chat.runs.held import held_runs
from chat.runs.live import LiveRun
from chat.runs.refusals import Busy, MovedOn, Refused, not_stored
from chat.runtime import runtime
from chat.views.conversation.comparison import comparison_context, comparison_of_tab
from chat.views.conversation.pages import page
from chat.views.conversation.paging import Held
from chat.views.conversation.shown_run import QUICK, size_to_render
from chat.views.conversation.tab import thread_of_tab
from chat.views.conversation.thread import Thread
from chat.views.sidebar.listing import title_context


def update(
    request: HttpRequest, conversation: Conversation, status: int = 200, **extra: Any
) -> HttpResponse:
    """Bring the page up to date, with whatever other tabs have added to its branch."""
    if not HtmxDetails(request):
        return redirect(conversation)
    if run := comparison_of_tab(request, conversation):
        context = comparison_context(conversation, run) | extra
        return render(request, "chat/compare/update.html", context, status=status)
    changes = _changes(request, thread_of_tab(request, conversation), extra)
    return _rendered(title_context(conversation) | changes, status)


def is_behind(request: HttpRequest, conversation: Conversation) -> bool:
    """Whether a message has been added since the page was last told."""
    held = _held(request)
    return conversation.messages.filter(pk__gt=max(held.last, held.newest) if held else 0).exists()


def show_current(request: HttpRequest, conversation: Conversation, **extra: Any) -> HttpResponse:
    """Take the page to the current branch, which its own action has chosen."""
    if not HtmxDetails(request):
        return redirect(conversation)
    changes = _changes(request, Thread.load(conversation), extra)
    return _rendered(title_context(conversation) | changes)


async def show_start(request: HttpRequest, live: LiveRun, **extra: Any) -> HttpResponse:
    """The same for a run that has just begun. It holds the conversation, so nothing is read."""
    if not HtmxDetails(request):
        return redirect(live.run.conversation)
    if key := request.session.session_key:
        held_runs().expect_watcher(live, key)
    context = _changes(request, Thread.of(live), extra)
    context["title_is_coming"] = titles.follows(live)
    messages = [shown.message for shown in context["thread"]]
    # Who decided a tool call, and what came before a summary, may each take a query.
    is_plain = not any(each.tool_call_list or each.notice for each in messages)
    if is_plain and sum(map(size_to_render, messages)) < QUICK:
        return _rendered(context)
    return await runtime.read(_rendered, context)


def _changes(request: HttpRequest, thread: Thread, extra: dict[str, Any]) -> dict[str, Any]:
    # A new ticket follows a run, which its sender must see however far behind the page is.
    return thread.changes(_held(request), to_the_end="ticket" in extra) | extra


def _rendered(context: dict[str, Any], status: int = 200) -> HttpResponse:
    return HttpResponse(render_to_string("chat/update.html", context), status=status)


def _held(request: HttpRequest) -> Held | None:
    header = request.headers.get("Chat-Held", "")
    if ids := re.fullmatch(r"(\d{1,19}) (\d{1,19}) (\d{1,19})", header):
        return Held(*map(int, ids.groups()))
    return None


def refusal(
    request: HttpRequest,
    conversation: Conversation | None,
    error: Exception,
    catches_up: bool = True,
) -> HttpResponse:
    """Say why nothing happened. The text stays in the box."""
    if isinstance(error, Refused):
        status, alert = error.status, str(error)
    else:
        status, alert = 503, not_stored(error)
    stored = None if conversation is None or conversation._state.adding else conversation
    said: dict[str, Any] = {"alert": alert, "busy": isinstance(error, Busy) and stored}
    if not HtmxDetails(request):
        return page(request, conversation, status, draft=request.POST.get("message"), **said)
    if stored and catches_up and isinstance(error, Busy | MovedOn):
        return update(request, stored, status, **said)
    return render(request, "chat/alert.html", said | {"oob": True}, status=status)
