"""Finds a text in the titles and the messages of one's own conversations, on every branch.

It looks for substrings, because Chinese has no spaces for a full-text index to split words at.
"""

import re
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from django import forms
from django.contrib.auth.decorators import login_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils import timezone
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

from chat.models import Conversation, Message
from chat.views.sidebar.listing import reader_zone

PAGE_SIZE = 20
LEAD, TAIL = 16, 90


class SearchForm(forms.Form):
    """Titles come first, `skip` of them being shown already; then messages, `before` an id."""

    q = forms.CharField(max_length=200, required=False)
    skip = forms.IntegerField(min_value=0, max_value=2**31, required=False)
    before = forms.IntegerField(min_value=0, required=False)


@dataclass(frozen=True, slots=True)
class Marked:
    before: str
    match: str = ""
    after: str = ""


@dataclass(frozen=True, slots=True)
class Hit:
    url: str
    time: datetime
    title: Marked
    snippet: Marked | None = None


@require_safe
@login_required
@never_cache
def search(request: HttpRequest) -> HttpResponse:
    if not (form := SearchForm(request.GET)).is_valid():
        return render(request, "chat/hits.html", {"is_refused": True}, status=400)
    text, skip, before = (form.cleaned_data[name] for name in ("q", "skip", "before"))
    context = _page(request.user, text, skip or 0, before) if text else {}
    with timezone.override(reader_zone(request)):
        return render(request, "chat/hits.html", context | {"q": text})


def _page(user: Any, text: str, skip: int, before: int | None) -> dict[str, Any]:
    hits = _in_titles(user, text, skip) if before is None else []
    if len(hits) > PAGE_SIZE:
        return {"hits": hits[:PAGE_SIZE], "next": ("skip", skip + PAGE_SIZE)}
    found = Message.objects.filter(conversation__owner=user, content__icontains=text)
    found = found.filter(conversation__hidden_at=None)
    found = found.exclude(role=Message.Role.SUMMARY).select_related("conversation")
    if before is not None:
        found = found.filter(pk__lt=before)
    found = found.only("content", "created_at", "conversation__title").order_by("-pk")
    messages = list(found[: PAGE_SIZE + 1])
    hits += [_message_hit(message, text) for message in messages[:PAGE_SIZE]]
    has_more = len(messages) > PAGE_SIZE
    return {"hits": hits, "next": has_more and ("before", messages[PAGE_SIZE - 1].pk)}


def _in_titles(user: Any, text: str, skip: int) -> list[Hit]:
    found = Conversation.objects.filter(owner=user, title__icontains=text)
    return [
        Hit(each.get_absolute_url(), each.updated_at, _marked(each.title, text))
        for each in found.order_by("-updated_at", "-pk")[skip : skip + PAGE_SIZE + 1]
    ]


def _message_hit(message: Message, text: str) -> Hit:
    conversation = message.conversation
    url = f"{conversation.get_absolute_url()}?at={message.pk}#m{message.pk}"
    return Hit(url, message.created_at, Marked(conversation.name), _marked(message.content, text))


def _marked(content: str, text: str) -> Marked:
    """The first match, with a little of what surrounds it."""
    match = re.search(re.escape(text), content, re.IGNORECASE)
    start, end = match.span() if match else (0, 0)  # a database may fold case in its own way
    before = content[:start] if start <= LEAD else "…" + content[start - LEAD : start]
    after = content[end : end + TAIL] + ("…" if len(content) > end + TAIL else "")
    return Marked(before, content[start:end], after)
