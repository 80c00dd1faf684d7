"""What a link opens: the shared branch, its files and passages, and a copy to continue in."""

from collections.abc import Callable
from functools import partial, wraps
from typing import Any
from uuid import uuid4, uuid5

from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.views import redirect_to_login
from django.core.paginator import Paginator
from django.db import IntegrityError, transaction
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils import timezone
from django.utils.cache import add_never_cache_headers
from django.utils.safestring import mark_safe
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST, require_safe
from django_htmx.middleware import HtmxDetails

from chat.models import Agent, Attachment, Conversation, Message, Share, ToolCall
from chat.models.sources import Sources, document_calls, sources_along
from chat.render import render_markdown
from chat.runs import quota
from chat.transfer.copying import store_with_branch
from chat.views.composer.last_model import with_last_model
from chat.views.conversation.linked_files import files_along
from chat.views.conversation.outsiders import FileRoute, OutsideReferences, branch_file
from chat.views.conversation.shown import Shown
from chat.views.conversation.turn import with_turns
from chat.views.notices import translated
from chat.views.shares.branch import left_out, shared_branch
from chat.views.sidebar.lists import reader_zone

TURNS_PER_PAGE = 25

View = Callable[..., HttpResponse]


def by_token(view: View) -> View:
    """Gives the view the share. Someone who is signed out cannot tell whether a link exists."""

    @login_not_required
    @wraps(view)
    def opened(request: HttpRequest, token: str, **kwargs: Any) -> HttpResponse:
        share = Share.objects.opened_by(token)
        response: HttpResponse
        if not request.user.is_authenticated and (share is None or share.needs_sign_in):
            is_post = request.method == "POST"  # signing in can only lead back to a page
            back = reverse("chat:shared", args=[token]) if is_post else request.get_full_path()
            response = redirect_to_login(back)
        elif share is None:
            reason = _("This link has been revoked, or its conversation has been deleted.")
            response = _dead_end(request, reason, 404)
        else:
            response = view(request, share, **kwargs)
        response["X-Robots-Tag"] = "noindex, nofollow, noarchive"
        response.setdefault("Referrer-Policy", "no-referrer")
        add_never_cache_headers(response)
        return response

    return opened


@require_safe
@by_token
def page(request: HttpRequest, share: Share) -> HttpResponse:
    branch = shared_branch(share)
    sources, files = sources_along(branch), files_along(branch, {})
    route = FileRoute("chat:shared_file", share.token)

    def passage_address(call: ToolCall, id: str) -> str:
        return reverse("chat:shared_source", args=[share.token, id])

    def part(shown: Shown) -> dict[str, object]:
        message, html = shown.message, ""
        if message.role == Message.Role.ASSISTANT and message.content.strip():
            known = share.conversation_id, sources[message.pk], files[message.pk]
            references = OutsideReferences(*known, route, passage_address)
            html = mark_safe(render_markdown(message.content, references))
        returned = [label for call in message.tool_call_list for label in call.labels]
        links = [(route.link(label), label.size) for label in (*message.labels, *returned)]
        return {"shown": shown, "html": html, "files": links, "left_out": left_out(share, message)}

    turns = Paginator(_turns(branch), TURNS_PER_PAGE).get_page(request.GET.get("page"))
    thread = (Shown(each, sources=sources[each.pk]) for turn in turns for each in turn)
    context = {
        "share": share,
        "page": turns,
        "thread": [*map(part, with_turns(thread))],
        "ticket": uuid4(),
        "sign_in": redirect_to_login(share.address).url,
    }
    with timezone.override(reader_zone(request)):
        response = render(request, "chat/shares/page.html", context)
    if request.user.is_authenticated:
        # Other sites are still told nothing. With no-referrer, its form would fail the CSRF check.
        response["Referrer-Policy"] = "same-origin"
    return response


@require_safe
@by_token
def file(request: HttpRequest, share: Share, digest: str) -> HttpResponse:
    return branch_file(request, share.conversation_id, shared_branch(share), digest)


@require_safe
@by_token
def source(request: HttpRequest, share: Share, source_id: str) -> HttpResponse:
    sources = Sources(document_calls(shared_branch(share)))
    if source_id not in sources:
        raise Http404
    context = {"source": sources[source_id].source, "is_shared": True}
    if HtmxDetails(request):
        return render(request, "chat/sources/dialog.html", context)
    return render(request, "chat/shares/source.html", context | {"back": share.address})


@require_POST
@by_token
def copy(request: HttpRequest, share: Share) -> HttpResponse:
    """It starts as any new conversation of the reader's does, and counts as one of their runs."""
    if not request.user.is_authenticated:
        return redirect_to_login(share.address)
    ticket = request.POST.get("ticket") or uuid4()
    id = uuid5(share.conversation_id, ascii((share.token, request.user.pk, ticket)))
    conversation = Conversation(pk=id, owner=request.user, title=share.title, is_renamed=True)
    if agent := _usable_agent(request.user, share):
        conversation.begin_with(agent)
    load_files = partial(Attachment.objects.load, share.conversation_id)
    try:
        with transaction.atomic():
            store_with_branch(with_last_model(conversation), shared_branch(share), load_files)
            if excess := quota.count_run(request.user.pk):
                transaction.set_rollback(True)
    except IntegrityError:  # the first click of two has made it
        return redirect(conversation)
    if excess:
        return _dead_end(request, translated(excess.why), 429, share.address)
    return redirect(conversation)


def _usable_agent(user: Any, share: Share) -> Agent | None:
    return Agent.objects.usable_by(user).filter(conversations=share.conversation_id).first()


def _turns(branch: list[Message]) -> list[list[Message]]:
    turns: list[list[Message]] = []
    for message in branch:
        if message.role == Message.Role.USER or not turns:
            turns.append([])
        turns[-1].append(message)
    return turns


def _dead_end(request: HttpRequest, reason: str, status: int, back: str = "") -> HttpResponse:
    return render(request, "chat/dead_end.html", {"reason": reason, "back": back}, status=status)
