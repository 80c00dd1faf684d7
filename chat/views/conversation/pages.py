"""The pages that a browser opens, and what a long conversation fetches afterwards."""

from typing import Any
from uuid import UUID

from django.conf import settings
from django.contrib.auth.decorators import login_required
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST, require_safe
from django.views.i18n import set_language

from chat.models import Conversation
from chat.runs.agents import new_conversation
from chat.runs.refusals import NoSuchAgent
from chat.runs.settle import recover
from chat.views.composer.agents import offered_agents, settings_context
from chat.views.composer.last_model import with_last_model
from chat.views.conversation.meter import load_meter
from chat.views.conversation.paging import PAGE
from chat.views.conversation.tab import thread_of_tab
from chat.views.conversation.thread import Thread
from chat.views.http.access import own_conversation
from chat.views.sidebar.listing import title_context
from chat.views.sidebar.lists import list_context


@require_safe
@login_required
@never_cache
def home(request: HttpRequest) -> HttpResponse:
    return page(request, with_last_model(new_conversation(request.user, None)))


@require_safe
@login_required
@never_cache
def agent(request: HttpRequest, name: str) -> HttpResponse:
    try:
        return page(request, with_last_model(new_conversation(request.user, name)))
    except NoSuchAgent:
        reason = _("This agent does not exist, or is not shared with you.")
        return render(request, "chat/dead_end.html", {"reason": reason}, status=404)


@require_safe
@login_required
@never_cache
def conversation(request: HttpRequest, id: UUID) -> HttpResponse:
    try:
        return page(request, own_conversation(request, id))
    except Http404:
        return gone(request)


def gone(request: HttpRequest) -> HttpResponse:
    reason = _(
        "This conversation has been deleted, or belongs to another account. "
        "If someone sent you its address, ask them for a link from its Share button."
    )
    return render(request, "chat/dead_end.html", {"reason": reason}, status=404)


@require_POST
@login_required
def language(request: HttpRequest) -> HttpResponse:
    """Django's own view, which a host project need not have among its URLs."""
    response = set_language(request)
    if cookie := response.cookies.get(settings.LANGUAGE_COOKIE_NAME):
        cookie["max-age"] = cookie["max-age"] or 365 * 24 * 60 * 60  # else it ends with the browser
    return response


def page(
    request: HttpRequest, conversation: Conversation | None, status: int = 200, **extra: Any
) -> HttpResponse:
    """None, or a conversation that is not saved yet, makes it the empty page."""
    conversation = conversation or Conversation()
    current = None if conversation._state.adding else conversation.pk
    context = list_context(request, current) | settings_context(conversation, request.user)
    if conversation._state.adding:
        context["offered"] = offered_agents(request.user, context["agent"])
    else:
        context |= title_context(conversation)
        at = request.GET.get("at", "")
        thread = thread_of_tab(request, conversation)
        context |= thread.opening(int(at[:19]) if at.isdecimal() else None)
    return render(request, "chat/page.html", context | extra, status=status)


@require_safe
@login_required
@never_cache
def older(request: HttpRequest, id: UUID, message_id: int) -> HttpResponse:
    thread, path, place = _find(request, id, message_id)
    places = thread.paging.stretch(path, place - PAGE, place)
    return render(request, "chat/prepend.html", thread.context(path, places))


@require_safe
@login_required
@never_cache
def newer(request: HttpRequest, id: UUID, message_id: int) -> HttpResponse:
    thread, path, place = _find(request, id, message_id)
    stop = thread.paging.stretch(path, place, place + 1 + PAGE).stop
    return render(request, "chat/append.html", thread.context(path, range(place + 1, stop)))


@require_safe
@login_required
@never_cache
def meter(request: HttpRequest, id: UUID) -> HttpResponse:
    context = {"meter": load_meter(own_conversation(request, id)), "oob": True}
    return render(request, "chat/meter.html", context)


@require_safe
@login_required
@never_cache
def busy(request: HttpRequest, id: UUID) -> HttpResponse:
    """The alert that says so asks here. It stays on a 204, and goes on a 200."""
    conversation = own_conversation(request, id)
    recover(conversation.runs.all())  # a host's server has no sweep
    return HttpResponse(status=204 if conversation.live_run() else 200)


def _find(request: HttpRequest, id: UUID, message_id: int) -> tuple[Thread, list[int], int]:
    thread = Thread.load(own_conversation(request, id))
    if message_id not in thread.paging.tree.messages:
        raise Http404
    path = thread.paging.through(message_id)
    return thread, path, path.index(message_id)
