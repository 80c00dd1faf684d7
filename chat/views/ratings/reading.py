"""What an agent's owner reads: the ratings by version, and the branch that each one shares."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from django.contrib.auth.decorators import login_required
from django.core.paginator import Paginator
from django.db.models import Count, F, Q
from django.db.models.functions import Left
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.utils.safestring import mark_safe
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

from chat.agent.files import PICTURE_TYPES, Label
from chat.models import Attachment, Message, Rating
from chat.models.answer import answers_in
from chat.models.sources import sources_along
from chat.render import render_markdown
from chat.render.files import LinkedFile
from chat.views.agents.access import rights
from chat.views.conversation.linked_files import files_along, key_of
from chat.views.conversation.references import PageReferences
from chat.views.http.downloads import inert_file
from chat.views.ratings.access import own_agent, shared_rating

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
    context = {
        "agent": agent,
        "versions": [{**each, "key": _key(each), "is_chosen": each is chosen} for each in versions],
        "is_filtered": bool(chosen),
        "page": Paginator(rows, PAGE_SIZE).get_page(request.GET.get("page")),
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

    def shown(message: Message) -> dict[str, object]:
        answer, id = answers.get(message.pk), message.pk
        references = _References(rating.conversation_id, sources[id], files[id], rating.pk)
        text = (answer.text if answer.first == message else "") if answer else message.content
        is_markdown = message.role != Message.Role.USER
        return {
            "message": message,
            "html": mark_safe(render_markdown(text, references)) if is_markdown else "",
            "files": _links(rating.pk, message.labels),
            "calls": [(call, _links(rating.pk, call.labels)) for call in message.tool_call_list],
        }

    context = {"agent": agent, "rating": rating, "thread": [shown(each) for each in path]}
    return render(request, "chat/ratings/branch.html", context | rights(request.user, agent))


@require_safe
@login_required
@never_cache
def file(request: HttpRequest, rating_id: int, digest: str) -> HttpResponse:
    rating = shared_rating(request, rating_id)[1]
    on_branch = (label for message in rating.branch() for label in message.all_labels)
    labels = [label for label in on_branch if label.digest == digest]
    named = [label for label in labels if label.name == request.GET.get("name")]
    labels = (named or labels)[:1]
    if not (found := Attachment.objects.originals(rating.conversation_id, labels)):
        raise Http404
    media_type = labels[0].media_type
    shown_as = media_type if media_type in PICTURE_TYPES else None
    return inert_file(found[0].name, found[0].data, shown_as)


def _links(rating_id: int, labels: Iterable[Label]) -> list[LinkedFile]:
    def address(label: Label) -> str:
        return reverse(
            "chat:rating_file", args=[rating_id, label.digest], query={"name": label.name}
        )

    return [
        LinkedFile(
            each.name,
            address(each),
            address(each.shown[0]) if each.is_picture and each.shown else "",
        )
        for each in labels
    ]


@dataclass(frozen=True, slots=True)
class _References(PageReferences):
    """They lead nowhere in the conversation, which the reader may not open."""

    rating_id: int

    def file(self, name: str) -> LinkedFile | None:
        place = self.files.get(key_of(name))
        return _links(self.rating_id, [place.label])[0] if place else None

    def _address(self, id: str) -> str:
        return f"#passage-{self.sources[id].call.pk}-{id}"
