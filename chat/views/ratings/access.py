"""A rating is shared with its agent's owner alone. So are cases, which hold the rated text."""

from django.http import HttpRequest
from django.shortcuts import get_object_or_404

from chat.models import Agent, Rating


def own_agent(request: HttpRequest, name: str) -> Agent:
    return get_object_or_404(Agent.objects.select_related("current"), owner=request.user, name=name)


def shared_rating(request: HttpRequest, id: int) -> tuple[Agent, Rating]:
    ratings = Rating.objects.standing().select_related("agent__current")
    rating = get_object_or_404(ratings, agent__owner=request.user, pk=id)
    assert rating.agent
    return rating.agent, rating
