"""The dialog in which a user rates an answer, changes the rating or withdraws it."""

from uuid import UUID

from django import forms
from django.contrib.auth.decorators import login_required
from django.db import transaction
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST, require_safe

from chat.models import Case, Conversation, Message, Rating
from chat.views.agents.forms import Text
from chat.views.http.access import own_conversation

MAX_NOTE_LENGTH = 2_000


class RatingForm(forms.Form):
    verdict = forms.ChoiceField(choices=[("good", "good"), ("bad", "bad")])
    note = Text(required=False, max_length=MAX_NOTE_LENGTH)


@require_safe
@login_required
@never_cache
def dialog(request: HttpRequest, id: UUID, message_id: int) -> HttpResponse:
    conversation, answer = _find(request, id, message_id)
    context = {
        "conversation": conversation,
        "message": answer,
        "agent": conversation.agent,
        "rating": Rating.objects.filter(message=answer).first(),
        "is_good": request.GET.get("verdict") == "good",
    }
    return render(request, "chat/ratings/dialog.html", context)


@require_POST
@login_required
@transaction.atomic
def save(request: HttpRequest, id: UUID, message_id: int) -> HttpResponse:
    Conversation.objects.filter(owner=request.user, pk=id).lock()
    conversation, answer = _find(request, id, message_id)
    if conversation.kind not in (Conversation.Kind.CHAT, Conversation.Kind.RELAY):
        return _refusal(_("An answer in a rerun or an evaluation cannot be rated."))
    if not (form := RatingForm(request.POST)).is_valid():
        return _refusal(" ".join(str(each) for errors in form.errors.values() for each in errors))
    rating, _is_new = Rating.objects.update_or_create(
        conversation=conversation,
        message=answer,
        defaults={
            "is_good": form.cleaned_data["verdict"] == "good",
            "note": form.cleaned_data["note"],
            "agent": conversation.agent,
            "agent_version": answer.run.agent_version if answer.run else None,
        },
    )
    # An answer that turns out bad is a standard no more, and its case needs something else.
    Case.objects.filter(rating=rating, rubric="").update(rubric=rating.rubric)
    return HttpResponse(status=204)


@require_POST
@login_required
def withdraw(request: HttpRequest, id: UUID, message_id: int) -> HttpResponse:
    Rating.objects.filter(message=_find(request, id, message_id)[1]).delete()
    return HttpResponse(status=204)


def _find(request: HttpRequest, id: UUID, message_id: int) -> tuple[Conversation, Message]:
    conversation = own_conversation(request, id)
    answer = get_object_or_404(conversation.messages, pk=message_id)
    if not answer.can_be_rated:
        raise Http404
    return conversation, answer


def _refusal(reason: str) -> HttpResponse:
    return HttpResponse(reason, status=400, content_type="text/plain; charset=utf-8")
