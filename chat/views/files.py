"""Files on their way in with a message, and out again to their owner."""

from uuid import UUID

from django.contrib.auth.decorators import login_required
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404
from django.utils.http import content_disposition_header
from django.utils.translation import gettext as _
from django.views.decorators.cache import cache_control
from django.views.decorators.http import require_safe

from chat import limits
from chat.files.file import File, Unusable, plain_name
from chat.files.read import read_all
from chat.models import Attachment
from chat.runs import providers
from chat.runs.database import in_database
from chat.runs.refusals import Refused
from chat.views.access import own_conversation


async def uploaded(request: HttpRequest, model: str) -> tuple[File, ...]:
    try:
        files = await read_all(request.FILES.getlist("files"), limits.attachment_bytes())
    except Unusable as error:
        raise Refused(str(error)) from None
    if pictures := [file.label.name for file in files if file.label.is_picture]:
        provider = await in_database(providers.choose, model)
        if not provider.traits.pictures:
            why = _("“%(name)s” is a picture, and %(model)s reads only text. Choose another model.")
            raise Refused(why % {"name": pictures[0], "model": provider.model_name})
    return files


@require_safe
@login_required
@cache_control(private=True, no_cache=True)
def download(request: HttpRequest, id: UUID, message_id: int, position: int) -> HttpResponse:
    """A picture is shown. Anything else is saved, as bytes of no type that a browser would run."""
    conversation = own_conversation(request, id)
    labels = get_object_or_404(conversation.messages, pk=message_id).labels
    if not (files := Attachment.objects.load(id, labels[position : position + 1])):
        raise Http404
    label = files[0].label
    headers = {
        "Content-Type": label.media_type if label.is_picture else "application/octet-stream",
        "Content-Disposition": content_disposition_header(
            not label.is_picture, plain_name(label.name) or "file"
        ),
        "Content-Security-Policy": "sandbox; frame-ancestors 'none'",
        "X-Content-Type-Options": "nosniff",
    }
    return HttpResponse(files[0].data, headers=headers)
