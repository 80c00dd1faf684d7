"""An evaluation beside another. It reads rows, so any process can show one that is under way."""

from dataclasses import dataclass
from itertools import groupby
from typing import Any
from uuid import UUID

from django.contrib.auth.decorators import login_required
from django.core.paginator import Paginator
from django.db.models import QuerySet
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

from chat.evaluation.report.cases import Report
from chat.evaluation.report.rates import RateChart
from chat.evaluation.report.sides import Side, side_by_side
from chat.evaluation.turns import Turn, turns_of, turns_to
from chat.models import Evaluation, Rating, Result, Run
from chat.views.agents.access import rights
from chat.views.agents.versions import FieldChange, differences
from chat.views.evaluations.access import own_evaluation, visible_to

PAGE_SIZE = 100
MOST_CHOICES = 50


@dataclass(frozen=True, slots=True)
class Attempt:
    """The one that is shown, and all of its case's in the same evaluation."""

    result: Result
    siblings: list[Result]
    side: Side | None

    @property
    def judge_runs(self) -> QuerySet[Run]:
        return Run.objects.filter(conversation__in=self.result.judge_conversations()).order_by("pk")


@require_safe
@login_required
@never_cache
def report(request: HttpRequest, evaluation_id: UUID) -> HttpResponse:
    if not visible_to(request.user).filter(pk=evaluation_id).exists():
        return _gone(request)
    return report_page(request, evaluation_id)


def report_page(
    request: HttpRequest, evaluation_id: UUID, status: int = 200, **extra: Any
) -> HttpResponse:
    # Asked first, or one that ends meanwhile would be drawn as interrupted.
    is_running = Evaluation(pk=evaluation_id).is_running()
    evaluation = own_evaluation(request, evaluation_id)
    baseline = _baseline(request, evaluation)
    report = Report(evaluation, baseline)
    page = Paginator(report.rows, PAGE_SIZE).get_page(request.GET.get("page"))
    context: dict[str, Any] = {
        "evaluation": evaluation,
        "baseline": baseline,
        "report": report,
        "page": page,
        "groups": [
            (group, report.sizes[group], list(rows))
            for group, rows in groupby(page, lambda row: row.group)
        ],
        "is_running": is_running,
        "is_changing": is_running or bool(baseline and baseline.is_running()),
    }
    if evaluation.agent and not (evaluation.suite or is_running):
        context["chart"] = RateChart(visible_to(request.user).filter(agent=evaluation.agent))
    if "HX-Request" in request.headers:
        return render(request, "chat/evaluations/results.html", context)
    choices = list(_related(request, evaluation).defer("content")[:MOST_CHOICES])
    context |= {
        "choices": [*choices, baseline] if baseline and baseline not in choices else choices,
        "changes": baseline and _changes(baseline, evaluation),
    }
    if (agent := evaluation.agent) and agent.owner_id == request.user.pk:
        context |= {"agent": agent, **rights(request.user, agent)}
    return render(request, "chat/evaluations/report.html", context | extra, status=status)


@require_safe
@login_required
@never_cache
def case(request: HttpRequest, evaluation_id: UUID, result_id: int) -> HttpResponse:
    """One case on both sides. The result that names it may be of either."""
    evaluation = own_evaluation(request, evaluation_id)
    baseline = _baseline(request, evaluation)
    both = Result.objects.filter(evaluation__in=filter(None, (baseline, evaluation)))
    name = get_object_or_404(both, pk=result_id).name
    results = list(both.filter(name=name).select_related("conversation"))
    old = [each for each in results if each.evaluation_id != evaluation.pk]
    new = [each for each in results if each.evaluation_id == evaluation.pk]
    after = _chosen(new, request.GET.get("after"), unlike=Result.Outcome.PASSED)
    before = _chosen(old, request.GET.get("before"), unlike=after.outcome if after else "")
    turns = _turn(before), _turn(after)
    was, now = side_by_side(*turns)
    shown = after or before
    rating_id = shown.rating_id if shown else None
    rating = Rating.objects.standing().filter(pk=rating_id).first() if rating_id else None
    rated = None
    if rating:
        recorded = turns_to(rating.conversation.tree(), rating.message_id)[-1]
        rated, beside = side_by_side(recorded, None if before else turns[1])
        now = beside or now
    questions = {turn.question.content: turn.question for turn in turns if turn}
    context = {
        "evaluation": evaluation,
        "baseline": baseline,
        "case_id": after and after.case_id,
        "questions": questions.values(),
        "rating": rating,
        "rated": rated,
        "before": before and Attempt(before, old, was),
        "after": after and Attempt(after, new, now),
    }
    return render(request, "chat/evaluations/case.html", context)


def _chosen(results: list[Result], number: str | None, unlike: str) -> Result | None:
    """The attempt that was asked for, or else the one that shows a difference."""
    return min(
        results,
        key=lambda each: (
            str(each.attempt) != number,
            each.outcome == Result.Outcome.PENDING,
            each.outcome == unlike,
            each.outcome == Result.Outcome.ERROR,
        ),
        default=None,
    )


def _turn(result: Result | None) -> Turn | None:
    turns = turns_of(result.conversation) if result and result.conversation else []
    return turns[-1] if turns else None


def _related(request: HttpRequest, evaluation: Evaluation) -> QuerySet[Evaluation]:
    others = visible_to(request.user).exclude(pk=evaluation.pk)
    if evaluation.suite:
        return others.filter(suite=evaluation.suite)
    return others.filter(agent=evaluation.agent_id)


def _baseline(request: HttpRequest, evaluation: Evaluation) -> Evaluation | None:
    """Unless one is named, the last to have finished before, and no draft if there is a choice."""
    if (named := request.GET.get("against")) is None:
        earlier = _related(request, evaluation).filter(
            suite=evaluation.suite, ended_at__isnull=False, created_at__lt=evaluation.created_at
        )
        saved = None if evaluation.suite else earlier.exclude(agent_version=None).first()
        return saved or earlier.first()
    try:
        id = UUID(named) if named else evaluation.pk
    except ValueError:
        raise Http404 from None
    return visible_to(request.user).exclude(pk=evaluation.pk).filter(pk=id).first()


def _changes(before: Evaluation, after: Evaluation) -> list[FieldChange]:
    old, new = before.version(), after.version()
    old.number, old.model, new.model = 1, before.model, after.model
    return differences(old, new)


def _gone(request: HttpRequest) -> HttpResponse:
    reason = _("This evaluation does not exist, or is not yours.")
    context = {"reason": reason, "back": reverse("chat:evaluations")}
    response = render(request, "chat/dead_end.html", context, status=404)
    response["HX-Refresh"] = "true"  # or a report that is being watched would ask for ever
    return response
