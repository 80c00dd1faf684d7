"""Finds a text, or its words, in the titles and the messages of one's own conversations."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import islice
from typing import Any
from urllib.parse import urlencode

from django import forms
from django.contrib.auth.decorators import login_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils import timezone
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

from chat.agent.plain_text import plain_answer
from chat.models import Conversation, Message
from chat.search.messages import MAX_CHARACTERS, find_messages, index_messages
from chat.search.words import fold, places, words
from chat.views.sidebar.lists import reader_zone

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
    is_archived: bool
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
    is_indexing = not skip and before is None and index_messages(user)
    hits = _in_titles(user, text, skip) if before is None else []
    if len(hits) > PAGE_SIZE:
        hits, more = hits[:PAGE_SIZE], ("skip", skip + PAGE_SIZE)
        return {"hits": hits, "next": more, "is_indexing": is_indexing}
    messages = find_messages(user, text, PAGE_SIZE + 1, before)
    hits += [_message_hit(message, text) for message in messages[:PAGE_SIZE]]
    following = len(messages) > PAGE_SIZE and ("before", messages[PAGE_SIZE - 1].pk)
    return {"hits": hits, "next": following, "is_indexing": is_indexing}


def _in_titles(user: Any, text: str, skip: int) -> list[Hit]:
    """Titles are short and often change, so they are read and not indexed."""
    terms = fold(text).split() or [text]
    own = Conversation.objects.listed_for(user).order_by("-updated_at", "-pk")
    titles = ((id, fold(title)) for id, title in own.values_list("pk", "title"))
    ids = (id for id, title in titles if all(term in title for term in terms))
    return [
        Hit(each.get_absolute_url(), each.updated_at, _marked(text, each.title), each.is_archived)
        for each in own.filter(pk__in=list(islice(ids, skip, skip + PAGE_SIZE + 1)))
    ]


def _message_hit(message: Message, text: str) -> Hit:
    conversation = message.conversation
    contents = [message.content, *(label.name for label in message.labels)]
    if message.role == Message.Role.ASSISTANT:  # a match in a link's address is in the source alone
        contents.insert(0, plain_answer(message.content))
    snippet = _marked(text, *contents)
    query = urlencode({"at": message.pk, "mark": snippet.match})
    url = f"{conversation.get_absolute_url()}?{query}#m{message.pk}"
    return Hit(
        url, message.created_at, Marked(conversation.name), conversation.is_archived, snippet
    )


def _marked(text: str, *contents: str) -> Marked:
    """The best match in any of `contents`, with a little of what surrounds it."""
    content, (start, end) = next(_matches(text, contents), (contents[0], (0, 0)))
    before = content[:start] if start <= LEAD else "…" + content[start - LEAD : start]
    after = content[end : end + TAIL] + ("…" if len(content) > end + TAIL else "")
    return Marked(before, content[start:end], after)


def _matches(text: str, contents: Sequence[str]) -> Iterator[tuple[str, tuple[int, int]]]:
    """The whole text is best, then one of its terms, then another form of a word."""
    terms = [rf"(?<![a-z]){re.escape(term)}" for term in sorted(text.split(), key=len)[::-1]]
    for pattern in (re.escape(text), *terms):
        for content in contents:
            if match := re.search(pattern, content, re.IGNORECASE):
                yield content, match.span()
    for content in contents:
        for span in places(content[:MAX_CHARACTERS], set(words(text))):
            yield content, span
