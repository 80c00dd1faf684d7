"""Finds the agent that an address names. One that is out of the user's reach does not exist."""

from typing import Any

from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.urls import reverse
from django.utils.translation import gettext as _

from chat.models import Agent
from chat.models.users import is_permitted


def find_editable(request: HttpRequest, name: str) -> Agent | None:
    agents = Agent.objects.editable_by(request.user).select_related("current", "owner")
    return agents.filter(name=name).first()


def find_known(request: HttpRequest, name: str) -> Agent | None:
    return Agent.objects.known_to(request.user).select_related("current").filter(name=name).first()


def editable(request: HttpRequest, name: str) -> Agent:
    if agent := find_editable(request, name):
        return agent
    raise Http404


def own_agent(request: HttpRequest, name: str) -> Agent:
    """For its ratings, cases and evaluations, which hold rated text that no editor may read."""
    return get_object_or_404(Agent.objects.select_related("current"), owner=request.user, name=name)


def rights(user: Any, agent: Agent) -> dict[str, bool]:
    """What else someone who may edit the agent may do."""
    return {
        "may_edit": True,
        "may_use": Agent.objects.usable_by(user).filter(pk=agent.pk).exists(),
        "may_delete": agent.owner_id == user.pk or is_permitted(user, "chat.delete_agent"),
    }


def gone(request: HttpRequest) -> HttpResponse:
    reason = _("This agent does not exist, or is not shared with you.")
    context = {"reason": reason, "back": reverse("chat:agents")}
    return render(request, "chat/dead_end.html", context, status=404)
