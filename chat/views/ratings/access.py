"""A rating is shared with its agent's owner alone."""

from django.http import HttpRequest
from django.shortcuts import get_object_or_404

from chat.models import Agent, Rating


def shared_rating(request: HttpRequest, id: int) -> tuple[Agent, Rating]:
    ratings = Rating.objects.standing().select_related("agent__current")
    rating = get_object_or_404(ratings, agent__owner=request.user, pk=id)
    assert rating.agent
    return rating.agent, rating
