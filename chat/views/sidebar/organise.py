"""What the sidebar's menus do, to the chosen conversations or to a folder.

Each form names the state that it wants, so sending it twice is as sending it once. An id that is
gone, or someone else's, is passed over.
"""

from collections.abc import Callable
from functools import wraps
from typing import Any

from django.contrib.auth.decorators import login_required
from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST, require_safe
from django_htmx.http import HttpResponseClientRedirect

from chat.models import Conversation, Folder
from chat.models.folder import MAX_FOLDERS, TooManyFolders
from chat.runs import control
from chat.runtime import runtime
from chat.views.http.access import signed_in
from chat.views.sidebar.forms import ChosenForm, FolderForm, NameForm, RenameForm, valid
from chat.views.sidebar.listing import changed_list
from chat.views.sidebar.lists import CHANGES


@require_safe
@login_required
@never_cache
def dialog(request: HttpRequest) -> HttpResponse:
    kind, count = request.GET.get("kind", "move"), request.GET.get("count", "")
    context = {
        "kind": kind,
        "count": int(count[:9]) if count.isdecimal() else 1,
        "folders": Folder.objects.names_of(request.user) if kind == "move" else {},
    }
    return render(request, "chat/organise/dialog.html", context)


def _redraws(change: Callable[[HttpRequest], None]) -> Callable[[HttpRequest], HttpResponse]:
    """A view that makes the change, whole or not at all, and answers with the list."""

    @require_POST
    @login_required
    @wraps(change)
    def view(request: HttpRequest) -> HttpResponse:
        try:
            with transaction.atomic():
                change(request)
        except ValidationError as error:
            return _refusal(request, error)
        return _list(request)

    return view


@_redraws
def change(request: HttpRequest) -> None:
    chosen, values = _chosen(request), _values(request)
    Conversation.objects.filter(pk__in=chosen).lock()
    chosen.update(**values)


@_redraws
def save_folder(request: HttpRequest) -> None:
    """Rename the one that is given, or else make one."""
    id, name = valid(FolderForm(request.POST))["folder"], valid(NameForm(request.POST))["name"]
    own = Folder.objects.held_by(request.user.pk)
    if id is None:
        _named(request, name)
    elif own.filter(name=name).exclude(pk=id).exists():
        raise ValidationError(_("You already have a folder of this name."))
    elif not own.filter(pk=id).update(name=name):
        raise ValidationError(_("This folder has been deleted."))


@_redraws
def delete_folder(request: HttpRequest) -> None:
    id = valid(FolderForm(request.POST))["folder"]
    folders = Folder.objects.held_by(request.user.pk).filter(pk=id)
    Conversation.objects.filter(folder__in=folders).lock()
    folders.delete()


@require_POST
@signed_in
async def delete(request: HttpRequest) -> HttpResponse:
    try:
        chosen = await runtime.read(lambda: list(_chosen(request).only("pk")))
    except ValidationError as error:
        return await runtime.read(_refusal, request, error)
    await control.delete(*chosen)
    if request.POST.get("current") in request.POST["ids"].split():
        return HttpResponseClientRedirect(reverse("chat:home"))
    return await runtime.read(_list, request)


def _chosen(request: HttpRequest) -> QuerySet[Conversation]:
    ids = valid(ChosenForm(request.POST))["ids"]
    return Conversation.objects.filter(owner=request.user.pk, pk__in=ids)


def _values(request: HttpRequest) -> dict[str, Any]:
    match request.POST.get("action"):
        case "rename":
            return {"title": valid(RenameForm(request.POST))["title"], "is_renamed": True}
        case "move":  # it is then shown where it was put
            return {"folder": _destination(request), "is_pinned": False, "is_archived": False}
        case str(action) if action in CHANGES:
            return CHANGES[action]
    raise ValidationError(_("This action is unknown. Reload the page."))


def _destination(request: HttpRequest) -> Folder | None:
    if "name" in request.POST:
        return _named(request, valid(NameForm(request.POST))["name"])
    if not (id := valid(FolderForm(request.POST))["folder"]):
        return None
    if not (folder := Folder.objects.held_by(request.user.pk).filter(pk=id).first()):
        raise ValidationError(_("This folder has been deleted."))
    return folder


def _named(request: HttpRequest, name: str) -> Folder:
    try:
        return Folder.objects.named(request.user.pk, name)
    except TooManyFolders:
        why = _("You have %(count)d folders, which is the limit. Delete one first.")
        raise ValidationError(why % {"count": MAX_FOLDERS}) from None


def _list(request: HttpRequest) -> HttpResponse:
    try:
        current = Conversation.objects.owned_by(request.user, request.POST.get("current"))
    except Conversation.DoesNotExist:
        current = None
    return changed_list(request, current)


def _refusal(request: HttpRequest, error: ValidationError) -> HttpResponse:
    return render(request, "chat/organise/refused.html", {"why": error.messages[0]}, status=400)
