"""Starts, stops, resumes and deletes an evaluation. None of these can run a live tool."""

from contextlib import suppress
from typing import Any
from uuid import UUID, uuid5

from asgiref.sync import async_to_sync
from django.contrib.auth.decorators import login_required
from django.core.exceptions import ValidationError
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.utils.http import urlencode
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from chat.evaluation.suites.engine import Running, begin, request_stop
from chat.evaluation.suites.planning import Subject, plan_evaluation
from chat.evaluation.suites.sample import Sample
from chat.evaluation.suites.stored import stored_samples
from chat.models import Agent, AgentVersion, Evaluation
from chat.runs.refusals import Refused
from chat.views.agents.access import own_agent
from chat.views.agents.editor import editor
from chat.views.agents.forms import AgentForm, posted_base
from chat.views.evaluations.access import own_evaluation
from chat.views.evaluations.forms import EvaluationForm, VersionForm
from chat.views.evaluations.lists import agent_page
from chat.views.evaluations.report import report_page
from chat.views.notices import translated


@require_POST
@login_required
def evaluate_version(request: HttpRequest, name: str) -> HttpResponse:
    agent = own_agent(request, name)
    form = VersionForm(agent, request.POST)
    if not form.is_valid():
        return agent_page(request, agent, form, 400)
    version = agent.versions.get(number=form.cleaned_data["version"])
    try:
        return _to_report(request, _start(agent, version, form.cleaned_data))
    except Refused as error:
        return agent_page(request, agent, form, error.status, alert=translated(str(error)))


@require_POST
@login_required
def evaluate_draft(request: HttpRequest, name: str) -> HttpResponse:
    agent = own_agent(request, name)
    form = AgentForm(posted_base(agent, request.POST), request.POST)
    choices = EvaluationForm(agent, request.POST)
    if form.is_valid() and choices.is_valid():
        draft = form.applied_to(form.base)
        try:
            draft.clean_content()
            is_saved = draft.content == agent.draft().content
            evaluation = _start(agent, agent.current if is_saved else draft, choices.cleaned_data)
            return _to_report(request, evaluation)
        except ValidationError as error:
            form.refuse(error)
        except Refused as error:
            return editor(request, agent, form, error.status, alert=translated(str(error)))
    return editor(request, agent, form, 400)


@require_POST
@login_required
def stop(request: HttpRequest, evaluation_id: UUID) -> HttpResponse:
    request_stop(evaluation := own_evaluation(request, evaluation_id))
    return _to_report(request, evaluation)


@require_POST
@login_required
def resume(request: HttpRequest, evaluation_id: UUID) -> HttpResponse:
    evaluation = own_evaluation(request, evaluation_id)
    if evaluation.suite or evaluation.live_tools or not evaluation.agent:
        alert = _("Only the command that began this evaluation can go on with it.")
        return report_page(request, evaluation_id, 400, alert=alert)
    try:
        _begin(evaluation, stored_samples(own_agent(request, evaluation.agent.name)))
    except Refused as error:
        return report_page(request, evaluation_id, error.status, alert=translated(str(error)))
    return _to_report(request, evaluation)


@require_POST
@login_required
def delete(request: HttpRequest, evaluation_id: UUID) -> HttpResponse:
    evaluation = own_evaluation(request, evaluation_id)
    if evaluation.is_running():
        return report_page(request, evaluation_id, 409, alert=_("Stop it before you delete it."))
    evaluation.delete()
    if evaluation.agent and evaluation.agent.owner_id == request.user.pk:
        return redirect("chat:agent_evaluations", evaluation.agent.name)
    return redirect("chat:evaluations")


def _start(agent: Agent, version: AgentVersion, choices: dict[str, Any]) -> Evaluation:
    """A page may stay open with its one ticket, so only the same request is a double click."""
    samples = stored_samples(agent)
    judge_model, repeat = choices["judge_model"], choices["repeat"]
    cases = [(sample.name, sample.digest) for sample in samples]
    asked = agent.pk, agent.owner_id, version.pk, version.content, judge_model, repeat, cases
    evaluation = plan_evaluation(
        agent.owner,
        Subject(agent.name, version, agent),
        samples,
        judge_model=judge_model,
        repeat=repeat,
        id=uuid5(choices["ticket"], ascii(asked)),
    )
    if evaluation.ended_at is None:
        _begin(evaluation, samples)
    return evaluation


def _begin(evaluation: Evaluation, samples: list[Sample]) -> None:
    with suppress(Running):  # another click has begun it
        # On the server's event loop, where it outlives this request.
        async_to_sync(begin)(evaluation, samples)


def _to_report(request: HttpRequest, evaluation: Evaluation) -> HttpResponse:
    address = reverse("chat:evaluation", args=[evaluation.pk])
    if "against" in request.GET:
        address += "?" + urlencode({"against": request.GET["against"]})
    return redirect(address)
