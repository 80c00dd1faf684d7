"""How many cases each evaluation passed, and that by version as columns for an SVG."""

from collections.abc import Iterable
from dataclasses import dataclass
from uuid import UUID

from django.db.models import Count, Q, QuerySet

from chat.models import Evaluation, Result

MOST_VERSIONS = 10
# In the units of the SVG's view box, which is 600 by 190.
LEFT, RIGHT, TOP, BOTTOM = 60, 600, 22, 164
FEWEST_SLOTS = 6  # so that a few versions are not drawn as slabs


@dataclass(frozen=True, slots=True)
class Rate:
    passed: int = 0
    cases: int = 0

    @property
    def percent(self) -> int:
        """Rounded down, so that 100 means all."""
        return 100 * self.passed // self.cases


def rates_of(ids: Iterable[UUID]) -> dict[UUID, Rate]:
    """A case has passed if every attempt at it has."""
    rows = (
        Result.objects.filter(evaluation__in=list(ids))
        .order_by()
        .values_list("evaluation")
        .annotate(
            cases=Count("name", distinct=True),
            others=Count("name", distinct=True, filter=~Q(outcome=Result.Outcome.PASSED)),
        )
    )
    return {id: Rate(cases - others, cases) for id, cases, others in rows}


@dataclass(frozen=True, slots=True)
class Column:
    version: int
    evaluation_id: UUID
    rate: Rate
    x: int
    y: int
    height: int


class RateChart:
    """The newest finished evaluation of each of the newest versions, on the stored cases."""

    levels = ((BOTTOM, 0), ((TOP + BOTTOM) // 2, 50), (TOP, 100))

    def __init__(self, evaluations: QuerySet[Evaluation]) -> None:
        finished = evaluations.filter(suite="").exclude(ended_at=None).order_by("created_at")
        newest = {v: id for v, id in finished.values_list("agent_version", "pk") if v is not None}
        shown = sorted(newest.items())[-MOST_VERSIONS:]
        rates = rates_of(id for _, id in shown)
        shown = [(version, id) for version, id in shown if id in rates]
        slot = (RIGHT - LEFT) // max(len(shown), FEWEST_SLOTS)
        self.columns = []
        for index, (version, id) in enumerate(shown):
            height = max(1, (BOTTOM - TOP) * rates[id].percent // 100)
            middle = LEFT + index * slot + slot // 2
            self.columns.append(Column(version, id, rates[id], middle, BOTTOM - height, height))
