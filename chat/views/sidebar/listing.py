"""The list of conversations, and what changes a place in it: renaming and pinning."""

from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime, tzinfo
from typing import Any
from uuid import UUID
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from django import forms
from django.contrib.auth.decorators import login_required
from django.db.models import OuterRef, Q, QuerySet, Subquery
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils import timezone
from django.utils.formats import date_format
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST, require_safe
from django_htmx.middleware import HtmxDetails

from chat.models import Conversation, Run
from chat.runs import titles
from chat.runs.settle import recover
from chat.runtime.database import OUTAGES
from chat.views.http.access import own_conversation

PAGE_SIZE = 40
ZONE_COOKIE = "chat_zone"


class PageForm(forms.Form):
    """The last row that the page has, and the conversation that it shows."""

    time = forms.DateTimeField(required=False)
    id = forms.UUIDField(required=False)
    current = forms.UUIDField(required=False)


class RenameForm(forms.Form):
    title = forms.CharField(max_length=200)


@dataclass(frozen=True, slots=True)
class Row:
    """Only the first row of a group has a heading."""

    heading: str
    item: Conversation


@require_safe
@login_required
@never_cache
def more(request: HttpRequest) -> HttpResponse:
    """The rows after a given one, or the list from its start."""
    if not (form := PageForm(request.GET)).is_valid():
        return HttpResponse(status=400)
    time, id, current = (form.cleaned_data[name] for name in ("time", "id", "current"))
    shown = {"conversation": current and Conversation(pk=current)}
    if time and id:
        return render(request, "chat/rows.html", _page(request, (time, id)) | shown)
    return render(request, "chat/list.html", list_context(request) | shown | {"oob": True})


@require_safe
@login_required
def mark(request: HttpRequest, id: UUID) -> HttpResponse:
    """The list's mark on a live conversation, which asks here until the run ends or waits."""
    # A host's server has no sweep, and a dead run would keep its mark for ever.
    conversation = own_conversation(request, id)
    with suppress(*OUTAGES):  # a database that takes no writes can still be read
        recover(conversation.runs.all())
    item = get_object_or_404(listed_conversations(request.user), pk=id)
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
        alert = _("Not renamed: a title needs 1 to 200 characters of text.")
        return render(request, "chat/alert.html", {"alert": alert, "oob": True}, status=400)
    conversation.title = " ".join(form.cleaned_data["title"].split())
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
    Conversation.objects.filter(pk=id).update(is_pinned=conversation.is_pinned)
    if not HtmxDetails(request):
        return redirect(conversation)
    context = list_context(request) | {"conversation": conversation, "oob": True}
    return render(request, "chat/pinned.html", context)


def title_context(conversation: Conversation | None) -> dict[str, Any]:
    return {"title_is_coming": conversation and titles.is_coming(conversation)}


def list_context(request: HttpRequest) -> dict[str, Any]:
    # On its own, with no order, this has an index that skips those from /v1/.
    ids = Conversation.objects.filter(owner=request.user.pk, is_pinned=True).values("pk")
    pinned = _as_rows(Conversation.objects.filter(pk__in=ids))
    relayed = Conversation.objects.filter(owner=request.user.pk, kind=Conversation.Kind.RELAY)
    zone = request.COOKIES.get(ZONE_COOKIE, "")
    return {"pinned": pinned, "has_relayed": relayed.exists, "zone": zone} | _page(request)


def listed_conversations(user: Any) -> QuerySet[Conversation]:
    return _as_rows(Conversation.objects.listed_for(user))


def _as_rows(conversations: QuerySet[Conversation]) -> QuerySet[Conversation]:
    live = Run.objects.live().filter(conversation=OuterRef("pk")).values("state")
    own = conversations.order_by("-updated_at", "-pk")
    shown = own.only("title", "updated_at", "agent_name", "agent_title")
    return shown.annotate(live_state=Subquery(live))


def reader_zone(request: HttpRequest) -> tzinfo:
    """The page's script puts the browser's time zone in a cookie."""
    with suppress(ZoneInfoNotFoundError, ValueError, OSError):
        return ZoneInfo(request.COOKIES.get(ZONE_COOKIE, ""))
    return timezone.get_current_timezone()


def _page(request: HttpRequest, after: tuple[datetime, UUID] | None = None) -> dict[str, Any]:
    # With the owner and the kind, an index gives them in order and skips those from /v1/.
    found = listed_conversations(request.user).filter(
        owner=request.user.pk, kind=Conversation.Kind.CHAT, is_pinned=False
    )
    zone = reader_zone(request)
    today = timezone.now().astimezone(zone).date()
    group = _("Today")  # the list always has this heading, for a row to move under
    if after:
        time, id = after
        found = found.filter(Q(updated_at__lt=time) | Q(pk__lt=id), updated_at__lte=time)
        group = _group(time.astimezone(zone).date(), today)
    items, rows = list(found[: PAGE_SIZE + 1]), []
    for item in items[:PAGE_SIZE]:
        before, group = group, _group(item.updated_at.astimezone(zone).date(), today)
        rows.append(Row("" if group == before else group, item))
    return {"rows": rows, "last_row": rows[-1].item if len(items) > PAGE_SIZE else None}


def _group(day: date, today: date) -> str:
    age = (today - day).days
    if age < 1:
        return _("Today")
    if age == 1:
        return _("Yesterday")
    if age <= 7:
        return _("Previous 7 days")
    return _("Previous 30 days") if age <= 30 else date_format(day, "YEAR_MONTH_FORMAT")
