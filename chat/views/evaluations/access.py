"""Finds the evaluations that a user may see. One that is out of their reach does not exist."""

from typing import Any
from uuid import UUID

from django.db.models import Exists, OuterRef, QuerySet
from django.http import HttpRequest
from django.shortcuts import get_object_or_404

from chat.models import Evaluation, Result


def visible_to(user: Any) -> QuerySet[Evaluation]:
    """Their own, but for those that copy a rated branch which is no longer theirs to read."""
    rated = Result.objects.filter(evaluation=OuterRef("pk"), rating__isnull=False)
    withheld = Exists(rated.exclude(rating__agent__owner=user))
    return Evaluation.objects.filter(~withheld, owner=user)


def own_evaluation(request: HttpRequest, id: UUID) -> Evaluation:
    return get_object_or_404(visible_to(request.user).select_related("agent"), pk=id)
