"""Starts a rerun, and shows it beside its original."""

from typing import Any
from uuid import UUID, uuid4

from asgiref.sync import async_to_sync
from django import forms
from django.contrib import admin
from django.core.exceptions import PermissionDenied
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_http_methods, require_safe

from chat.admin.access import may_read, may_rerun
from chat.evaluation.compare import Comparison, asked_again
from chat.evaluation.report.sides import side_by_side
from chat.evaluation.rerun import Rerun
from chat.models import Conversation
from chat.runs.refusals import AlreadySent, Refused, not_stored
from chat.runtime.database import DATABASE_ERRORS
from chat.views.notices import translated

REFRESH_SECONDS = 2


class RerunForm(forms.Form):
    model = forms.CharField(
        label=_("Model"),
        required=False,
        max_length=300,
        help_text=_("MODEL or PROVIDER:MODEL. Empty asks the model that answered before."),
    )
    system = forms.CharField(
        label=_("System prompt"), required=False, strip=False, widget=forms.Textarea
    )
    ticket = forms.UUIDField(required=False, widget=forms.HiddenInput)

    def system_prompt(self, original: str) -> str:
        """Browsers send line breaks as CRLF, which alone must not change the prompt."""
        typed: str = self.cleaned_data["system"].replace("\r\n", "\n")
        is_kept = "system" not in self.data or typed == original.replace("\r\n", "\n")
        return original if is_kept else typed


@require_http_methods(["GET", "POST"])
def rerun(request: HttpRequest, id: UUID, site: admin.AdminSite) -> HttpResponse:
    original = get_object_or_404(Conversation, pk=id)
    if not may_rerun(request, original):
        raise PermissionDenied
    data = request.POST if request.method == "POST" else None
    form = RerunForm(data, initial={"system": original.system_prompt, "ticket": uuid4()})
    if form.is_valid():
        try:
            copy = _begin(request, original, form)
            return redirect(f"{site.name}:chat_conversation_compare", copy.pk)
        except Refused as error:
            form.add_error(None, translated(str(error)))
        except DATABASE_ERRORS as error:
            form.add_error(None, translated(not_stored(error)))
    context = _context(request, site, original) | {"title": _("Rerun"), "form": form}
    return render(request, "chat/admin/rerun.html", context, status=400 if form.errors else 200)


def _begin(request: HttpRequest, original: Conversation, form: RerunForm) -> Conversation:
    system = form.system_prompt(original.system_prompt)
    plan = Rerun(original, request.user, model=form.cleaned_data["model"], system=system)
    try:
        # On the server's event loop, where it outlives this request.
        async_to_sync(plan.begin)(form.cleaned_data["ticket"])
    except AlreadySent as earlier:
        return earlier.conversation
    return plan.copy


@require_safe
def compare(request: HttpRequest, id: UUID, site: admin.AdminSite) -> HttpResponse:
    copy = get_object_or_404(Conversation.objects.select_related("rerun_of"), pk=id)
    if (original := copy.rerun_of) is None:
        raise Http404("This is no rerun, or its original has been deleted.")
    if not (may_read(request, copy) and may_read(request, original)):
        raise PermissionDenied
    comparison = Comparison(asked_again(original, copy), copy)
    is_going = comparison.is_going
    context = {
        "in_admin": True,
        "original": original,
        "copy": copy,
        "comparison": comparison,
        "turns": [(pair, *side_by_side(pair.original, pair.rerun)) for pair in comparison.pairs],
        "is_going": is_going,
    }
    response = render(request, "chat/evaluations/rerun.html", context)
    if is_going:
        response["Refresh"] = REFRESH_SECONDS
    return response


def _context(request: HttpRequest, site: admin.AdminSite, original: Conversation) -> dict[str, Any]:
    return site.each_context(request) | {"opts": Conversation._meta, "original": original}
