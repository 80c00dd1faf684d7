"""Draws the page that edits an agent, with the models, tools and groups to choose from."""

from typing import Any
from uuid import uuid4

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from chat.calls.providers import choose
from chat.evaluation.suites.stored import cases_to_ask
from chat.models import Agent
from chat.models.users import is_staff
from chat.views.agents.access import rights
from chat.views.agents.forms import AgentForm
from chat.views.composer.picker import picker_context
from chat.views.composer.tool_switches import tools_context
from chat.views.evaluations.forms import EvaluationForm


def editor(
    request: HttpRequest, agent: Agent | None, form: AgentForm, status: int = 200, **extra: Any
) -> HttpResponse:
    context = {
        "agent": agent,
        "form": form,
        "ticket": uuid4(),
        "group_choices": form.group_choices(request.user),
        "is_staff": is_staff(request.user),
        **_models(form["model"].value() or ""),
        **_tools(request.user, form),
        **(rights(request.user, agent) if agent else {}),
        **(_evaluating(request, agent) if agent and agent.owner_id == request.user.pk else {}),
    }
    return render(request, "chat/agents/edit.html", context | extra, status=status)


def _evaluating(request: HttpRequest, agent: Agent) -> dict[str, Any]:
    form = EvaluationForm(agent, request.POST if "repeat" in request.POST else None)
    return {
        "has_cases": agent.cases.exists(),
        "case_count": len(cases_to_ask(agent)),
        "evaluation_form": form,
    }


def _models(model: str) -> dict[str, Any]:
    context = picker_context(choose(model))
    offered = {"", *(choice.value for _, choices in context["groups"] for choice in choices)}
    return context | {"other_model": "" if model in offered else model}


def _tools(user: Any, form: AgentForm) -> dict[str, Any]:
    """A listed tool that this user is not offered has a box too, or saving would drop it."""
    context, base = tools_context(None, user), form.base
    offered = {tool.name for _, tools in context["tool_groups"] for tool in tools}
    if (ticked := form["tools"].value()) is None:
        ticked = {*offered, *base.tools_on} - set(base.tools_off) if base.tools_off else ()
    unseen = sorted({*ticked, *(base.tools or ())} - offered)
    return context | {"ticked": set(ticked), "unseen_tools": unseen}
