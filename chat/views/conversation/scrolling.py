"""What a long conversation's page fetches after it has opened."""

from uuid import UUID

from django.contrib.auth.decorators import login_required
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

from chat.views.http.access import own_conversation
from chat.views.conversation.paging import PAGE
from chat.views.conversation.thread import Thread, whole_meter


@require_safe
@login_required
@never_cache
def older(request: HttpRequest, id: UUID, message_id: int) -> HttpResponse:
    thread, path, place = _find(request, id, message_id)
    places = thread.outline.stretch(path, place - PAGE, place)
    return render(request, "chat/prepend.html", thread.context(path, places))


@require_safe
@login_required
@never_cache
def newer(request: HttpRequest, id: UUID, message_id: int) -> HttpResponse:
    thread, path, place = _find(request, id, message_id)
    stop = thread.outline.stretch(path, place, place + 1 + PAGE).stop
    return render(request, "chat/append.html", thread.context(path, range(place + 1, stop)))


@require_safe
@login_required
@never_cache
def meter(request: HttpRequest, id: UUID) -> HttpResponse:
    context = {"meter": whole_meter(own_conversation(request, id)), "oob": True}
    return render(request, "chat/meter.html", context)


def _find(request: HttpRequest, id: UUID, message_id: int) -> tuple[Thread, list[int], int]:
    thread = Thread(own_conversation(request, id))
    if message_id not in thread.outline.parents:
        raise Http404
    path = thread.outline.through(message_id)
    return thread, path, path.index(message_id)
