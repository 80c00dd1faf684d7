"""What a long conversation's page fetches after it has opened."""

from uuid import UUID

from django.contrib.auth.decorators import login_required
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

from chat.views.conversation.meter import load_meter
from chat.views.conversation.paging import PAGE
from chat.views.conversation.thread import Thread
from chat.views.http.access import own_conversation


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


def _find(request: HttpRequest, id: UUID, message_id: int) -> tuple[Thread, list[int], int]:
    thread = Thread.load(own_conversation(request, id))
    if message_id not in thread.paging.tree.messages:
        raise Http404
    path = thread.paging.through(message_id)
    return thread, path, path.index(message_id)
