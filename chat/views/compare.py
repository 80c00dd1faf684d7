"""Asking a second model, seeing its answer beside the first, and choosing one of them."""

from contextlib import suppress
from uuid import UUID, uuid4, uuid5

from django.contrib.auth.decorators import login_required
from django.db.models import Q
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST, require_safe
from django_htmx.middleware import HtmxDetails

from chat.runs import start
from chat.runs.comparison import choose_answer
from chat.runs.refusals import AlreadySent, Refused
from chat.runtime import runtime
from chat.runtime.database import DATABASE_ERRORS
from chat.views.composer.agents import settings_context
from chat.views.composer.forms import ComposerForm, checked
from chat.views.conversation.actions import go_to
from chat.views.conversation.comparison import comparison_context, comparison_in
from chat.views.conversation.pages import gone
from chat.views.conversation.updates import refusal
from chat.views.http.access import aown_conversation, own_conversation, signed_in
from chat.views.sidebar.listing import title_context
from chat.views.sidebar.lists import list_context

MOST_LISTED = 10  # earlier comparisons of one answer


@require_safe
@login_required
@never_cache
def menu(request: HttpRequest, id: UUID, message_id: int) -> HttpResponse:
    """A form for the page's list of models, and the comparisons that this answer is a side of."""
    conversation = own_conversation(request, id)
    message = get_object_or_404(conversation.messages, pk=message_id)
    compared = conversation.runs.exclude(compared_with=None).select_related("compared_with")
    earlier = compared.filter(Q(compared_with=message) | Q(pk=message.run_id)).reverse()
    context = {"message": message, "earlier": earlier[:MOST_LISTED], "ticket": uuid4()}
    return render(request, "chat/compare/menu.html", context)


@require_POST
@signed_in
async def ask(request: HttpRequest, id: UUID, message_id: int) -> HttpResponse:
    conversation = await aown_conversation(request, id)
    try:
        data = checked(ComposerForm(request.POST)).cleaned_data
        ticket = data["ticket"] and uuid5(data["ticket"], f"{request.path} {data['model']}")
        run = (await start.compare(conversation, message_id, data["model"], ticket)).run
    except AlreadySent:
        run = await runtime.read(conversation.runs.get, ticket=ticket)
    except (Refused, *DATABASE_ERRORS) as error:
        return await runtime.read(refusal, request, conversation, error)
    return go_to(request, reverse("chat:comparison", args=[id, run.pk]))


@require_safe
@login_required
@never_cache
def comparison(request: HttpRequest, id: UUID, run_id: int) -> HttpResponse:
    """The page asks here again when the second answer has ended, for its time and cost."""
    with suppress(Http404):
        conversation = own_conversation(request, id)
        shown = comparison_context(conversation, comparison_in(conversation, run_id))
        if HtmxDetails(request):
            return render(request, "chat/compare/second.html", shown)
        context = list_context(request, conversation.pk)
        context |= settings_context(conversation, request.user)
        context |= title_context(conversation) | shown
        return render(request, "chat/compare/page.html", context)
    return gone(request)


@require_POST
@signed_in
async def decide(request: HttpRequest, id: UUID, run_id: int) -> HttpResponse:
    conversation = await aown_conversation(request, id)
    run = await runtime.read(comparison_in, conversation, run_id)
    try:
        if (side := request.POST.get("side")) not in ("first", "second"):
            raise Refused(_("Choose the first or the second answer."))
        await choose_answer(conversation, run, second=side == "second")
    except (Refused, *DATABASE_ERRORS) as error:
        return await runtime.read(refusal, request, conversation, error)
    return go_to(request, conversation.get_absolute_url())
