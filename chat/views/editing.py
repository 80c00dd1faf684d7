"""Asks a new version of a question."""

from uuid import UUID, uuid4

from asgiref.sync import sync_to_async
from django.contrib.auth.decorators import login_required
from django.http import HttpRequest, HttpResponse
from django.views.decorators.http import require_POST
from django_htmx.middleware import HtmxDetails

from chat.runs import start
from chat.runs.live import DATABASE_ERRORS
from chat.runs.refusals import AlreadySent, Refused
from chat.views.http.access import aown_conversation
from chat.views.conversation.updates import refusal, update
from chat.views.composer.forms import ComposerForm, checked


@require_POST
@login_required
async def edit(request: HttpRequest, id: UUID, message_id: int) -> HttpResponse:
    conversation = await aown_conversation(request, id)
    form = ComposerForm(request.POST)
    try:
        data = checked(form).cleaned_data
        await start.send(
            conversation, data["message"], form.switches(), data["ticket"], replacing=message_id
        )
    except AlreadySent:
        pass
    except (Refused, *DATABASE_ERRORS) as error:
        # The thread is left as it is, since catching up could take the open editor with it.
        shown = None if HtmxDetails(request) else conversation
        return await sync_to_async(refusal)(request, shown, error)
    return await sync_to_async(update)(request, conversation, ticket=uuid4())
