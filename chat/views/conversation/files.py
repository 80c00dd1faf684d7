"""Serves the files that were attached or returned, and the first rows of a returned table."""

from uuid import UUID

from django.contrib.auth.decorators import login_required
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404
from django.template.loader import render_to_string
from django.views.decorators.cache import cache_control, never_cache
from django.views.decorators.http import require_safe

from chat.agent.files import PICTURE_TYPES, File, Label
from chat.files.file import Unusable
from chat.files.read import read_outline
from chat.models import Attachment
from chat.runtime import runtime
from chat.views.http.access import own_conversation, signed_in, tool_call_in
from chat.views.http.downloads import inert_file


@require_safe
@login_required
@cache_control(private=True, no_cache=True)
def attached(request: HttpRequest, id: UUID, message_id: int, position: int) -> HttpResponse:
    message = get_object_or_404(own_conversation(request, id).messages, pk=message_id)
    return _served(request, id, _label_at(message.labels, position))


@require_safe
@login_required
@cache_control(private=True, no_cache=True)
def returned(request: HttpRequest, id: UUID, tool_call_id: int, position: int) -> HttpResponse:
    return _served(request, id, _returned_label(request, id, tool_call_id, position))


@require_safe
@signed_in
@never_cache
async def first_rows(
    request: HttpRequest, id: UUID, tool_call_id: int, position: int
) -> HttpResponse:
    """Asked for only when the reader unfolds them, as reading a table starts a process."""
    label = await runtime.read(_returned_label, request, id, tool_call_id, position)
    file = await runtime.read(_load, id, label)
    outline, problem = None, ""
    try:
        outline = await read_outline(file.data, file.name, runtime.parse)
    except Unusable as error:
        problem = str(error)
    context = {"outline": outline, "problem": problem}
    return HttpResponse(await runtime.read(render_to_string, "chat/first_rows.html", context))


def _returned_label(request: HttpRequest, id: UUID, tool_call_id: int, position: int) -> Label:
    return _label_at(tool_call_in(own_conversation(request, id), tool_call_id).labels, position)


def _label_at(labels: list[Label], position: int) -> Label:
    if position >= len(labels):
        raise Http404
    return labels[position]


def _served(request: HttpRequest, id: UUID, label: Label) -> HttpResponse:
    """The file as it came, or with `?preview` the first picture that a model is shown of it.

    A PNG or JPEG is shown. Anything else is saved, as bytes of no type that a browser would run.
    """
    if "preview" in request.GET:
        label = _label_at(list(label.shown), 0)
    shown_as = label.media_type if label.media_type in PICTURE_TYPES else None
    return inert_file(label.name, _load(id, label).data, shown_as)


def _load(conversation_id: UUID, label: Label) -> File:
    if not (files := Attachment.objects.originals(conversation_id, [label])):
        raise Http404
    return files[0]
