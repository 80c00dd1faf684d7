"""What the list and the header fetch, and renaming and pinning from the header."""

from contextlib import suppress
from typing import Any
from uuid import UUID

from django.contrib.auth.decorators import login_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST, require_safe
from django_htmx.middleware import HtmxDetails

from chat.models import Conversation
from chat.runs import titles
from chat.runs.settle import recover
from chat.runtime.database import OUTAGES
from chat.views.http.access import own_conversation
from chat.views.sidebar.forms import BAD_TITLE, PageForm, RenameForm, ShownForm, valid
from chat.views.sidebar.lists import CHANGES, RECENT, as_rows, list_context, read_page


@require_safe
@login_required
@never_cache
def more(request: HttpRequest) -> HttpResponse:
    """A page of one list, or else the whole sidebar's."""
    if not (form := PageForm(request.GET)).is_valid():
        return HttpResponse(status=400)
    name, time, id, current = (form.cleaned_data[key] for key in ("list", "time", "id", "current"))
    context = {"conversation": current and Conversation(pk=current)}
    if name or (time and id):
        page = read_page(request, name or RECENT, (time, id) if time and id else None)
        return render(request, "chat/rows.html", context | {"page": page})
    context |= list_context(request, current, form.cleaned_data["shown"])
    return render(request, "chat/list.html", context | {"oob": True})


@require_safe
@login_required
def mark(request: HttpRequest, id: UUID) -> HttpResponse:
    """The list's mark on a live conversation, which asks here until the run ends or waits."""
    # A host's server has no sweep, and a dead run would keep its mark for ever.
    conversation = own_conversation(request, id)
    with suppress(*OUTAGES):  # a database that takes no writes can still be read
        recover(conversation.runs.all())
    item = get_object_or_404(as_rows(Conversation.objects.filter(pk=id)))
    return render(request, "chat/mark.html", {"item": item})


@require_safe
@login_required
@never_cache
def title(request: HttpRequest, id: UUID) -> HttpResponse:
    """The header asks here for as long as the model's title may yet come."""
    conversation = own_conversation(request, id)
    # In this order, a title that comes in between is asked for once too often, and never missed.
    context = title_context(conversation) | {"conversation": conversation, "oob": True}
    conversation.refresh_from_db(fields=["title"])
    return render(request, "chat/title.html", context)


@require_POST
@login_required
def rename(request: HttpRequest, id: UUID) -> HttpResponse:
    conversation = own_conversation(request, id)
    if not (form := RenameForm(request.POST)).is_valid():
        return render(
            request, "chat/alert.html", {"alert": str(BAD_TITLE), "oob": True}, status=400
        )
    conversation.title = form.cleaned_data["title"]
    Conversation.objects.filter(pk=id).update(title=conversation.title, is_renamed=True)
    if not HtmxDetails(request):
        return redirect(conversation)
    return render(request, "chat/title.html", {"conversation": conversation, "oob": True})


@require_POST
@login_required
def pin(request: HttpRequest, id: UUID) -> HttpResponse:
    """The form names the state that it wants, so a second click or tab does not undo the first."""
    conversation = own_conversation(request, id)
    conversation.is_pinned = request.POST.get("pinned") == "true"
    Conversation.objects.filter(pk=id).update(
        **CHANGES["pin" if conversation.is_pinned else "unpin"]
    )
    if not HtmxDetails(request):
        return redirect(conversation)
    return changed_list(request, conversation)


def changed_list(request: HttpRequest, current: Conversation | None) -> HttpResponse:
    """With the header's parts, as the open conversation may be among those that changed."""
    shown = valid(ShownForm(request.POST))["shown"]
    context = list_context(request, current.pk if current else None, shown) | title_context(current)
    return render(
        request, "chat/organise/changed.html", context | {"conversation": current, "oob": True}
    )


def title_context(conversation: Conversation | None) -> dict[str, Any]:
    return {"title_is_coming": conversation and titles.is_coming(conversation)}
