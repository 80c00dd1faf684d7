"""An evaluation's conversations are in no list, so they go with whatever they were held for."""

from typing import Any

from django.db import transaction
from django.db.models import Q, QuerySet

from chat.models import Agent, Conversation, Evaluation, Rating, Result
from chat.runs.deletion import delete_conversations


def delete_with(instance: Evaluation | Rating) -> None:
    """In the transaction that deletes it, before its results lose their conversations."""
    if isinstance(instance, Rating):
        _delete(Result.objects.filter(rating=instance))
    else:
        library = Evaluation.objects.filter(pk=instance.pk).values("library")
        _delete(instance.results.all(), Q(pk__in=library))


def take_from_former_owners(agent: Agent) -> None:
    """Their copies of rated branches, which they could still open and export."""
    rated = Result.objects.filter(rating__agent=agent).exclude(evaluation__owner=agent.owner_id)
    if rated.exists():
        with transaction.atomic():
            _delete(results := Result.objects.filter(pk__in=rated))
            results.delete()


def _delete(results: QuerySet[Result], *more: Any) -> None:
    list(results.select_for_update().values_list("pk"))  # so that none gets another meanwhile
    conversations = Conversation.objects.filter(Q(*more, result__in=results, _connector=Q.OR))
    if conversations.exists():
        delete_conversations(conversations)
