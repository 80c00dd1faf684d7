"""Pairs the cases of two evaluations by name, and says how each one moved."""

from collections import Counter
from dataclasses import dataclass, field
from decimal import Decimal
from fractions import Fraction

from django.db.models import TextChoices
from django.utils.translation import gettext_lazy as _

from chat.evaluation.report.chance import SignTest
from chat.models import Evaluation, Result
from chat.models.model_call import Cost

PENDING, PASSED, FAILED, ERROR = (
    Result.Outcome.PENDING,
    Result.Outcome.PASSED,
    Result.Outcome.FAILED,
    Result.Outcome.ERROR,
)


class Group(TextChoices):
    """In the order of the report."""

    BROKE = "broke", _("Broke")
    MENDED = "mended", _("Mended")
    FAILING = "failing", _("Failing")
    ERROR = "error", _("Could not be run or judged")
    PASSING = "passing", _("Passing")
    EDITED = "edited", _("Edited between the two")
    ADDED = "added", _("Only in this evaluation")
    REMOVED = "removed", _("Only in the other evaluation")
    PENDING = "pending", _("Not finished")


@dataclass(slots=True)
class Attempts:
    """How one case went in one evaluation."""

    first_id: int
    digest: str
    outcomes: list[str] = field(default_factory=list)

    @property
    def outcome(self) -> Result.Outcome:
        """It has passed only if every attempt has."""
        return next(each for each in (PENDING, FAILED, ERROR, PASSED) if each in self.outcomes)

    @property
    def passed(self) -> int:
        return self.outcomes.count(PASSED)

    @property
    def rate(self) -> Fraction | None:
        """Of the attempts that were judged: a provider's failure says nothing of the agent."""
        judged = self.passed + self.outcomes.count(FAILED)
        return Fraction(self.passed, judged) if judged and PENDING not in self.outcomes else None


class Tally:
    """One evaluation's results, read in one query and without their conversations."""

    def __init__(self, evaluation: Evaluation) -> None:
        self.evaluation = evaluation
        self.cases: dict[str, Attempts] = {}
        columns = "pk", "name", "digest", "outcome", "cost", "is_cost_whole", "duration_ms"
        rows = list(evaluation.results.values_list(*columns, named=True))
        for row in rows:
            attempts = self.cases.setdefault(row.name, Attempts(row.pk, row.digest))
            attempts.outcomes.append(row.outcome)
        self.counts = dict(Counter(case.outcome.value for case in self.cases.values()))
        self.asked, self.ended = len(rows), sum(row.outcome != PENDING for row in rows)
        self.has_errors = any(row.outcome == ERROR for row in rows)
        dollars = sum((row.cost for row in rows), Decimal(0))
        self.cost = Cost(dollars, all(row.is_cost_whole for row in rows))
        times = sorted(row.duration_ms for row in rows if row.duration_ms is not None)
        self.median_ms = times[len(times) // 2] if times else None
        self.milliseconds = round(evaluation.duration.total_seconds() * 1000)


@dataclass(frozen=True, slots=True)
class Row:
    name: str
    before: Attempts | None
    after: Attempts | None
    group: Group


class Report:
    def __init__(self, evaluation: Evaluation, baseline: Evaluation | None) -> None:
        self.after, self.before = Tally(evaluation), Tally(baseline) if baseline else None
        old, new = self.before.cases if self.before else {}, self.after.cases
        self.compared = 0
        groups: dict[Group, list[Row]] = {group: [] for group in Group}
        for name in new | old:
            before, after = old.get(name), new.get(name)
            group = self._group(before, after)
            groups[group].append(Row(name, before, after, group))
        self.sizes = {group: len(rows) for group, rows in groups.items()}
        self.rows = [row for rows in groups.values() for row in rows]
        self.test = SignTest(self.sizes[Group.BROKE], self.sizes[Group.MENDED])

    def _group(self, before: Attempts | None, after: Attempts | None) -> Group:
        if after is None:
            return Group.REMOVED
        if after.outcome == PENDING:
            return Group.PENDING
        if self.before and before is None:
            return Group.ADDED
        if before and before.digest != after.digest:
            return Group.EDITED
        was, now = before.rate if before else None, after.rate
        if was is not None and now is not None:
            self.compared += 1
            if was != now:
                return Group.BROKE if now < was else Group.MENDED
        return {PASSED: Group.PASSING, FAILED: Group.FAILING, ERROR: Group.ERROR}[after.outcome]
