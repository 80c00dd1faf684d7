"""The conversations that programs made through /v1/, listed by the name of their token.

By name, because that outlives the token, and a token that replaces another can take it over.
"""

from collections.abc import Iterator
from itertools import islice
from typing import Any

from django import forms
from django.contrib.auth.decorators import login_required
from django.db.models import OuterRef, Q, QuerySet, Subquery
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils import timezone
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

from chat.models import Conversation, Run
from chat.views.sidebar.lists import reader_zone

PAGE_SIZE = 40


class PlaceForm(forms.Form):
    """The token that is open, and the last row of the page before."""

    token = forms.CharField(required=False, strip=False)
    after = forms.CharField(required=False, strip=False)
    time = forms.DateTimeField(required=False)
    id = forms.UUIDField(required=False)


@require_safe
@login_required
@never_cache
def listing(request: HttpRequest) -> HttpResponse:
    if not (form := PlaceForm(request.GET)).is_valid():
        return HttpResponse(status=400)
    place, own = form.cleaned_data, _own(request.user)
    if is_open := "token" in request.GET:
        found = own.filter(token_name=place["token"]).order_by("-updated_at", "-pk")
        if (time := place["time"]) and place["id"]:
            found = found.filter(
                Q(updated_at__lt=time) | Q(pk__lt=place["id"]), updated_at__lte=time
            )
        rows = list(found[: PAGE_SIZE + 1])
    else:
        rows = list(islice(_latest_of_each_token(own, place["after"] or None), PAGE_SIZE + 1))
    context = {
        "is_open": is_open,
        "token": place["token"],
        "rows": rows[:PAGE_SIZE],
        "last": rows[-2] if len(rows) > PAGE_SIZE else None,
    }
    with timezone.override(reader_zone(request)):
        return render(request, "chat/relayed.html", context)


def _own(user: Any) -> QuerySet[Conversation]:
    live = Run.objects.live().filter(conversation=OuterRef("pk")).values("state")
    own = Conversation.objects.filter(owner=user, kind=Conversation.Kind.RELAY)
    shown = own.only("title", "updated_at", "token_name", "model", "agent_name", "agent_title")
    return shown.annotate(live_state=Subquery(live))


def _latest_of_each_token(own: QuerySet[Conversation], after: str | None) -> Iterator[Conversation]:
    """One step in the index for each name. Grouping would read every conversation."""
    own = own.order_by("token_name", "-updated_at")
    while latest := (own if after is None else own.filter(token_name__gt=after)).first():
        yield latest
        after = latest.token_name
