"""What a sharer sees: the dialog that makes a link, and the list of all their links."""

from typing import Any
from uuid import UUID

from django.contrib.auth.decorators import login_required
from django.core.paginator import Paginator
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils import timezone
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST, require_safe
from django_htmx.middleware import HtmxDetails

from chat import conf
from chat.models import Conversation, Share
from chat.runs.refusals import Refused
from chat.views.composer.forms import posted_leaf
from chat.views.conversation.paging import Paging
from chat.views.http.access import own_conversation
from chat.views.shares.branch import make_share
from chat.views.sidebar.lists import reader_zone

PAGE_SIZE = 30


@require_safe
@login_required
@never_cache
def dialog(request: HttpRequest, id: UUID) -> HttpResponse:
    conversation = own_conversation(request, id)
    context = {"conversation": conversation, "allows_public": conf.allows_public_shares()}
    return _render(request, "dialog", shares=conversation.shares.standing(), **context)


@require_POST
@login_required
@never_cache
def create(request: HttpRequest, id: UUID) -> HttpResponse:
    conversation, is_public = own_conversation(request, id), "public" in request.POST
    try:
        if is_public and not conf.allows_public_shares():
            raise Refused(_("This site shares only with people who are signed in."))
        _turn_to_tab(request, conversation)
        made = make_share(conversation, "steps" in request.POST, is_public)
    except Refused as refusal:
        return HttpResponse(str(refusal), status=400, content_type="text/plain; charset=utf-8")
    except Conversation.DoesNotExist:
        raise Http404 from None
    return _render(request, "links", shares=conversation.shares.standing(), made=made)


@require_POST
@login_required
def revoke(request: HttpRequest, share_id: int) -> HttpResponse:
    """One that is gone already is no error, so a double click is none."""
    shares = Share.objects.standing().filter(pk=share_id)
    if shares.exclude(conversation__owner=request.user.pk).exists():
        raise Http404
    shares.delete()
    return HttpResponse(status=204) if HtmxDetails(request) else redirect("chat:shares")


@require_safe
@login_required
@never_cache
def listing(request: HttpRequest) -> HttpResponse:
    page = Paginator(Share.objects.of(request.user), PAGE_SIZE).get_page(request.GET.get("page"))
    return _render(request, "list", page=page)


def _turn_to_tab(request: HttpRequest, conversation: Conversation) -> None:
    """Share what the tab shows, whatever another has chosen or asked since. Nothing is saved."""
    if (leaf := posted_leaf(request.POST)) is None:
        return
    paging = Paging.load(conversation)
    if leaf in paging.tree.messages:  # a row of the sidebar may be another conversation's
        path = paging.through(leaf)
        place = path.index(leaf)
        conversation.leaf_id = path[paging.stretch(path, place, place + 1).stop - 1]


def _render(request: HttpRequest, template: str, **context: Any) -> HttpResponse:
    context["origin"] = request.build_absolute_uri("/").removesuffix("/")
    with timezone.override(reader_zone(request)):
        return render(request, f"chat/shares/{template}.html", context)
