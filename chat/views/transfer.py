"""The page for import and export, and the downloads."""

import re
import shutil
from collections.abc import AsyncIterator, Collection, Iterator, Sequence
from contextlib import ExitStack
from tempfile import TemporaryFile
from typing import IO
from uuid import UUID, uuid4, uuid5

from asgiref.sync import sync_to_async
from django import forms
from django.contrib.auth.decorators import login_required
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse, HttpResponseBadRequest, StreamingHttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import redirect, render
from django.utils import timezone
from django.utils.http import content_disposition_header
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST, require_safe

from chat.agent.text import repair_text
from chat.conf import limits
from chat.models import Conversation, Folder, Import
from chat.transfer.export import as_json
from chat.transfer.importing import import_in_background
from chat.transfer.markdown import as_markdown
from chat.views.http.access import own_conversation

MEDIA_TYPES = {"json": "application/json", "md": "text/markdown"}


class ImportForm(forms.Form):
    ticket = forms.UUIDField()


@require_safe
@login_required
@never_cache
def transfer(request: HttpRequest) -> HttpResponse:
    return _page(request)


@require_safe
@login_required
@never_cache
def progress(request: HttpRequest) -> HttpResponse:
    return render(request, "chat/transfer/progress.html", {"tally": _own_import(request).first()})


@require_POST
@login_required
def upload(request: HttpRequest) -> HttpResponse:
    if not (sent := request.FILES.get("file")):
        return _page(request, _("Choose a file first."), 400)
    if (sent.size or 0) > (limit := limits.import_bytes()):
        why = _("The file is larger than the limit of {size} MB (AGENT_MAX_IMPORT_MB).")
        return _page(request, why.format(size=limit // limits.MB), 413)
    try:
        copy = _copy_of(sent)
    except OSError as error:
        why = _("The server's temporary folder cannot hold the file ({reason}).")
        return _page(request, why.format(reason=error.strerror), 507)
    name, form = repair_text(sent.name or ""), ImportForm(request.POST)
    # A page from the browser's history may bring another file with an old ticket.
    ticket = uuid5(
        form.cleaned_data["ticket"] if form.is_valid() else uuid4(), f"{sent.size} {name}"
    )
    _own_import(request).exclude(state=Import.State.RUNNING).exclude(ticket=ticket).delete()
    tally, is_new = Import.objects.get_or_create(
        owner_id=request.user.pk, defaults={"file_name": name, "ticket": ticket}
    )
    if is_new:
        import_in_background(copy, tally)
    else:
        copy.close()
    if tally.ticket != ticket:
        return _page(request, _("An import is running. Send this file when it has ended."), 409)
    return redirect("chat:transfer")


def _copy_of(sent: IO[bytes]) -> IO[bytes]:
    """Django deletes an upload when its request ends. This goes even if the process is killed."""
    with ExitStack() as on_failure:
        copy = on_failure.enter_context(TemporaryFile())
        shutil.copyfileobj(sent, copy)
        copy.flush()
        on_failure.pop_all()
    return copy


def _page(request: HttpRequest, refusal: str = "", status: int = 200) -> HttpResponse:
    context = {"tally": _own_import(request).first(), "refusal": refusal, "ticket": uuid4()}
    return render(request, "chat/transfer/page.html", context, status=status)


def _own_import(request: HttpRequest) -> QuerySet[Import]:
    own = Import.objects.filter(owner=request.user.pk)
    own.end_abandoned()
    return own


@require_safe
@login_required
@never_cache
def export(request: HttpRequest, id: UUID) -> HttpResponseBase:
    conversation = own_conversation(request, id)
    # The id keeps the name from being empty, or one that Windows reserves.
    words = re.findall(r"\w+", conversation.title[:50])
    return _download(request, [conversation], "-".join([*words, str(id)[:8]]))


@require_safe
@login_required
@never_cache
def export_all(request: HttpRequest) -> HttpResponseBase:
    exported = Conversation.objects.without_libraries()
    own = exported.filter(owner=request.user.pk).order_by("created_at", "pk")
    name, folders = f"agentsite-{timezone.now():%Y-%m-%d}", Folder.objects.names_of(request.user)
    return _download(request, list(own.only("pk")), name, folders.values())


def _download(
    request: HttpRequest,
    conversations: Sequence[Conversation],
    name: str,
    folders: Collection[str] = (),
) -> HttpResponseBase:
    format = request.GET.get("format", "json")
    if format not in MEDIA_TYPES:
        return HttpResponseBadRequest(_("The format should be md or json."))
    pieces = as_json(conversations, folders) if format == "json" else as_markdown(conversations)
    return StreamingHttpResponse(
        _one_by_one(pieces),
        content_type=f"{MEDIA_TYPES[format]}; charset=utf-8",
        headers={"Content-Disposition": content_disposition_header(True, f"{name}.{format}")},
    )


async def _one_by_one(pieces: Iterator[bytes]) -> AsyncIterator[bytes]:
    """Under ASGI, Django would read an ordinary iterator to its end before it sent a byte."""
    while piece := await sync_to_async(lambda: next(pieces, b""))():
        yield piece
