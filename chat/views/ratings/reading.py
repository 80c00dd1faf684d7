"""What an agent's owner reads: the ratings by version, and the branch that each one shares."""

from collections.abc import Mapping
from typing import Any

from django.contrib.auth.decorators import login_required
from django.core.paginator import Page, Paginator
from django.db.models import Count, F, Q
from django.db.models.functions import Left
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.safestring import mark_safe
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

from chat.agent.plain_text import plain_answer
from chat.models import Message, Rating, ToolCall
from chat.models.answer import answers_in
from chat.models.sources import sources_along
from chat.render import render_markdown
from chat.views.agents.access import own_agent, rights
from chat.views.conversation.linked_files import files_along
from chat.views.conversation.outsiders import FileRoute, OutsideReferences, branch_file
from chat.views.ratings.access import shared_rating

PAGE_SIZE = 30


@require_safe
@login_required
@never_cache
def listing(request: HttpRequest, name: str) -> HttpResponse:
    agent = own_agent(request, name)
    ratings = Rating.objects.standing().filter(agent=agent)
    versions = (
        ratings.values("agent_version")
        .annotate(good=Count("pk", Q(is_good=True)), bad=Count("pk", Q(is_good=False)))
        .order_by(F("agent_version").desc(nulls_last=True))
    )
    if chosen := next((v for v in versions if _key(v) == request.GET.get("version")), None):
        ratings = ratings.filter(agent_version=chosen["agent_version"])
    rows = ratings.select_related("case", "conversation__owner").annotate(
        opening=Left("message__content", 300)
    )
    page: Page[Any] = Paginator(rows, PAGE_SIZE).get_page(request.GET.get("page"))
    context = {
        "agent": agent,
        "versions": [{**each, "key": _key(each), "is_chosen": each is chosen} for each in versions],
        "is_filtered": bool(chosen),
        "page": page,
        "ratings": [(rating, plain_answer(rating.opening).strip()) for rating in page],
    }
    return render(request, "chat/ratings/list.html", context | rights(request.user, agent))


def _key(version: Mapping[str, object]) -> str:
    return str(version["agent_version"] or "none")


@require_safe
@login_required
@never_cache
def branch(request: HttpRequest, rating_id: int) -> HttpResponse:
    agent, rating = shared_rating(request, rating_id)
    path = rating.branch()
    answers, sources, files = answers_in(path), sources_along(path), files_along(path, {})
    route = FileRoute("chat:rating_file", rating.pk)

    def shown(message: Message) -> dict[str, object]:
        answer, id = answers.get(message.pk), message.pk
        known = rating.conversation_id, sources[id], files[id]
        references = OutsideReferences(*known, route, _passage_address)
        text = (answer.text if answer.first == message else "") if answer else message.content
        is_markdown = message.role != Message.Role.USER
        return {
            "message": message,
            "html": mark_safe(render_markdown(text, references)) if is_markdown else "",
            "files": [*map(route.link, message.labels)],
            "calls": [
                (call, list(map(route.link, call.labels))) for call in message.tool_call_list
            ],
        }

    context = {"agent": agent, "rating": rating, "thread": [shown(each) for each in path]}
    return render(request, "chat/ratings/branch.html", context | rights(request.user, agent))


@require_safe
@login_required
@never_cache
def file(request: HttpRequest, rating_id: int, digest: str) -> HttpResponse:
    rating = shared_rating(request, rating_id)[1]
    return branch_file(request, rating.conversation_id, rating.branch(), digest)


def _passage_address(call: ToolCall, id: str) -> str:
    return f"#passage-{call.pk}-{id}"
