"""The evaluations of one agent, and all of a user's."""

from typing import Any

from django.contrib.auth.decorators import login_required
from django.core.paginator import Paginator
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

from chat.evaluation.report.rates import Rate, RateChart, rates_of
from chat.evaluation.suites.stored import cases_to_ask
from chat.models import Agent, Evaluation
from chat.views.agents.access import own_agent, rights
from chat.views.evaluations.access import visible_to
from chat.views.evaluations.forms import VersionForm

PAGE_SIZE = 20


@require_safe
@login_required
@never_cache
def of_user(request: HttpRequest) -> HttpResponse:
    """Those of an agent that is only a file are listed nowhere else."""
    context = _listed(request, visible_to(request.user))
    return render(request, "chat/evaluations/all.html", context)


@require_safe
@login_required
@never_cache
def of_agent(request: HttpRequest, name: str) -> HttpResponse:
    agent = own_agent(request, name)
    return agent_page(request, agent, VersionForm(agent))


def agent_page(
    request: HttpRequest, agent: Agent, form: VersionForm, status: int = 200, **extra: Any
) -> HttpResponse:
    evaluations = visible_to(request.user).filter(agent=agent)
    context = {
        "agent": agent,
        "form": form,
        "has_cases": agent.cases.exists(),
        "case_count": len(cases_to_ask(agent)),
        "chart": RateChart(evaluations),
        **_listed(request, evaluations),
        **rights(request.user, agent),
    }
    return render(request, "chat/evaluations/list.html", context | extra, status=status)


def _listed(request: HttpRequest, evaluations: QuerySet[Evaluation]) -> dict[str, Any]:
    page = Paginator(evaluations.defer("content"), PAGE_SIZE).get_page(request.GET.get("page"))
    ids = [each.pk for each in page]
    rates = rates_of(ids)
    running = set(Evaluation.objects.running().filter(pk__in=ids).values_list("pk", flat=True))
    rows = [(each, rates.get(each.pk, Rate()), each.pk in running) for each in page]
    return {"page": page, "rows": rows}
