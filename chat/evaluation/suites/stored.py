"""An agent's stored cases: making one of a rating, and reading them as samples."""

from dataclasses import replace
from itertools import count

from django.db import transaction
from django.utils.translation import gettext as _

from chat.evaluation.suites.sample import Sample, sample_at
from chat.models import Agent, Case, Rating
from chat.models.conversation import title_from


def cases_to_ask(agent: Agent) -> list[Case]:
    """A case that checks nothing could not fail, and is left out."""
    cases = Case.objects.of(agent).select_related("rating__conversation", "rating__message")
    return [case for case in cases if case.can_fail]


def stored_samples(agent: Agent) -> list[Sample]:
    return [_sample(case) for case in cases_to_ask(agent)]


def _sample(case: Case) -> Sample:
    if rating := case.rating:
        asked = sample_at(rating.conversation, rating.message_id, case.name)
    else:
        asked = Sample(case.name, case.question)
    return replace(
        asked,
        is_standard=case.is_standard,
        calls=case.calls,
        not_calls=case.not_calls,
        contains=case.contains,
        not_contains=case.not_contains,
        rubric=case.rubric,
        results=case.results,
        case_id=case.pk,
        rating_id=case.rating_id,
    )


@transaction.atomic
def case_from(agent: Agent, rating_id: int) -> Case:
    """The one that it has, or a new one. Raises `DoesNotExist` if either has just gone."""
    Agent.objects.select_for_update().get(pk=agent.pk)  # so that the name stays free
    rating = Rating.objects.select_for_update().get(pk=rating_id, agent=agent)
    if made := Case.objects.filter(rating=rating).first():
        return made
    questions = [each for each in rating.branch() if each.role == each.Role.USER]
    stem = title_from(questions[-1].content if questions else "") or _("Rated answer")
    taken = set(agent.cases.values_list("name", flat=True))
    names = (f"{stem} ({number})" if number > 1 else stem for number in count(1))
    name = next(name for name in names if name not in taken)
    return agent.cases.create(name=name, rating=rating, rubric=rating.rubric)
