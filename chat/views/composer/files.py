"""Files on their way in with a message, and out again to their owner."""

from dataclasses import replace
from uuid import UUID

from django.contrib.auth.decorators import login_required
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404
from django.utils.translation import gettext as _
from django.views.decorators.cache import cache_control
from django.views.decorators.http import require_safe

from chat.agent.files import PICTURE_TYPES, ReadFile
from chat.calls import providers
from chat.conf import limits
from chat.files.file import LARGE, Unusable
from chat.files.read import read_all
from chat.models import Attachment
from chat.runs.refusals import Refused
from chat.runtime import runtime
from chat.views.http.access import own_conversation
from chat.views.http.downloads import inert_file


async def uploaded(request: HttpRequest, model: str) -> tuple[ReadFile, ...]:
    try:
        uploads = request.FILES.getlist("files")
        read = await read_all(uploads, limits.attachment_bytes(), runtime.parse, LARGE)
    except Unusable as error:
        raise Refused(str(error)) from None
    if pictures := [file.label for file, reading in read if reading.needs_pictures]:
        provider = await runtime.read(providers.choose, model)
        if not provider.traits.pictures:
            why = _("“%(name)s” is a picture, and %(model)s reads only text. Choose another model.")
            if not pictures[0].is_picture:
                why = _(
                    "“%(name)s” is scanned, and %(model)s reads only text. Choose another model."
                )
            raise Refused(why % {"name": pictures[0].name, "model": provider.model_name})
    return tuple(file for file, reading in read)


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
