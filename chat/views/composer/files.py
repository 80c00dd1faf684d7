"""Gives attached files back to their owner."""

from dataclasses import replace
from uuid import UUID

from django.contrib.auth.decorators import login_required
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404
from django.views.decorators.cache import cache_control
from django.views.decorators.http import require_safe

from chat.agent.files import PICTURE_TYPES
from chat.models import Attachment
from chat.views.http.access import own_conversation
from chat.views.http.downloads import inert_file


@require_safe
@login_required
@cache_control(private=True, no_cache=True)
def download(request: HttpRequest, id: UUID, message_id: int, position: int) -> HttpResponse:
    """The file as it came, or with `?preview` the first picture that a model is shown of it.

    A PNG or JPEG is shown. Anything else is saved, as bytes of no type that a browser would run.
    """
    conversation = own_conversation(request, id)
    labels = get_object_or_404(conversation.messages, pk=message_id).labels[position : position + 1]
    if labels and "preview" in request.GET:
        labels = list(labels[0].shown[:1])
    if not (files := Attachment.objects.load(id, [replace(each, pictures=()) for each in labels])):
        raise Http404
    label = files[0].label
    shown_as = label.media_type if label.media_type in PICTURE_TYPES else None
    return inert_file(label.name, files[0].data, shown_as)
