"""A conversation's agent as the page shows it, and the agents that the empty page offers."""

from copy import copy
from typing import Any
from urllib.parse import urlencode

from django.db.models import Max
from django.http import HttpRequest
from django.template.loader import render_to_string

from chat import conf
from chat.calls.providers import choose
from chat.models import Agent, Conversation
from chat.runs.agents import has_model
from chat.views.composer.picker import composer_context, shown_switches
from chat.views.composer.tool_switches import tools_context

OFFERED = 12


def offered_agents(user: Any, chosen: Agent | None) -> list[Agent]:
    """The recently used first, then by name. Only these few are ever loaded."""
    usable = Agent.objects.usable_by(user)
    chats = Conversation.objects.filter(owner=user, kind=Conversation.Kind.CHAT)
    used = chats.filter(agent__in=usable).values("agent")
    latest = used.annotate(last=Max("updated_at")).order_by("-last")[:OFFERED]
    candidates = [*(row["agent"] for row in latest), *usable.values_list("pk", flat=True)[:OFFERED]]
    ids = list(dict.fromkeys(candidates))[:OFFERED]
    if chosen and chosen.pk not in ids:
        ids[-1:] = [chosen.pk]
    agents = Agent.objects.filter(pk__in=ids).select_related("current")
    titled = agents.only("name", "current__title", "current__description")
    return sorted(titled, key=lambda agent: ids.index(agent.pk))


def agent_context(conversation: Conversation) -> dict[str, Any]:
    """`upcoming` is a copy of the conversation, as its next question will find it."""
    upcoming, agent = copy(conversation), conversation.usable_agent()
    if agent:
        upcoming.follow(agent.current)
    return {"upcoming": upcoming, "agent": agent}


def settings_context(conversation: Conversation, user: Any) -> dict[str, Any]:
    """The agent, and the switches and tools that come from it."""
    context = agent_context(conversation)
    upcoming, agent = context["upcoming"], context["agent"]
    context |= composer_context(upcoming) | tools_context(upcoming, user, agent=agent)
    if upcoming.agent_name:
        context["from_agent"] = urlencode(_from_agent(upcoming, agent))
        model = upcoming.model
        context["lost_model"] = "" if has_model(choose(model), model) else model
    else:
        context["prompt_differs"] = upcoming.system_prompt != conf.system_prompt()
    return context


def agent_changes(request: HttpRequest, conversation: Conversation) -> str:
    """Brings a page up to the agent's version. Its switches stay unless that has changed."""
    context = settings_context(conversation, request.user)
    is_behind = request.POST.get("from_agent") not in (None, context["from_agent"])
    context |= {"conversation": conversation, "is_behind": is_behind, "oob": True}
    return render_to_string("chat/agent_changes.html", context, request)


def _from_agent(upcoming: Conversation, agent: Agent | None) -> dict[str, Any]:
    """How the switches stand when they are the agent's. The page posts this back beside them."""
    if agent and not upcoming.keeps_to_version:
        (theirs := Conversation()).begin_with(agent)
    else:
        theirs = upcoming
    unknown = set(theirs.own_settings)
    if not has_model(choose(theirs.model), theirs.model):
        unknown.add("model")
    known = {name: value for name, value in shown_switches(theirs).items() if name not in unknown}
    return known | {"version": theirs.agent_version or ""}
