"""Charts the model calls of all users by day and model, in two queries.

It shows no one's words, and what is unknown never counts as zero.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from typing import Any

from django.contrib import admin
from django.db.models import Avg, Count, F, Q, Sum
from django.db.models.functions import TruncDate
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils import timezone
from django.utils.translation import gettext, gettext_lazy
from django.utils.translation import gettext as _
from django.views.decorators.http import require_safe

from chat.admin.chart import Chart, Figure
from chat.models import Conversation, ModelCall
from chat.models.fields import storable, with_zone
from chat.models.model_call import Cost
from chat.templatetags.chat import dollars, duration

Sums = Mapping[str, Any]

BILLED = Q(status=200)  # as in `Cost.of`
FINISHED = Q(state=ModelCall.State.FINISHED)
SUMS = {
    "calls": Count("pk"),
    "input": Sum("input_tokens", default=0),
    "output": Sum("output_tokens"),
    "cached": Sum("cached_tokens"),
    "uncounted": Count("pk", filter=BILLED & Q(input_tokens=None)),
    "dollars": Sum("cost", filter=BILLED, default=0),
    "unpriced": Count("pk", filter=BILLED & Q(cost=None)),
    "errors": Count("pk", filter=Q(state=ModelCall.State.FAILED)),
    "first_token": Avg("first_token_ms", filter=FINISHED),
    "duration": Avg("duration_ms", filter=FINISHED),
}
PERIODS = ["7", "30", "90"]
COLOURS = 8  # in the stylesheet, and so the number of models that are drawn


@dataclass(frozen=True, slots=True)
class Measure:
    title: Any
    value: Callable[[Sums], float | None]
    label: Callable[[float], str]
    missing: str = ""  # names the count of calls that the value leaves out

    def read(self, sums: Sums) -> Figure:
        value, is_whole = self.value(sums), not sums.get(self.missing)
        if value is None or not (value or is_whole):
            return Figure(None, gettext("unknown"))
        return Figure(value, ("" if is_whole else "≥ ") + self.label(value), is_whole)


def _count(value: float) -> str:
    return f"{value:,.0f}"


def _money(value: float) -> str:
    return dollars(Cost(Decimal(str(value)), is_whole=True))


def _time(value: float) -> str:
    return duration(round(value))


def _hit_rate(sums: Sums) -> float | None:
    return sums["cached"] / sums["input"] if sums["input"] else None


MEASURES = [
    Measure(gettext_lazy("Tokens"), lambda s: s["input"] + s["output"], _count, "uncounted"),
    Measure(gettext_lazy("Cost"), lambda s: float(s["dollars"]), _money, "unpriced"),
    Measure(gettext_lazy("Cache hit rate"), _hit_rate, "{:.0%}".format),
    Measure(gettext_lazy("Errors"), lambda s: s["errors"], _count),
    Measure(gettext_lazy("Time to first token"), lambda s: s["first_token"], _time),
    Measure(gettext_lazy("Duration"), lambda s: s["duration"], _time),
]


@require_safe
def overview(request: HttpRequest, site: admin.AdminSite) -> HttpResponse:
    period = request.GET["days"] if request.GET.get("days") in PERIODS else "30"
    today = timezone.localdate(with_zone(timezone.now()))
    days = [today - timedelta(days=ago) for ago in reversed(range(int(period)))]
    since = datetime.combine(days[0], time.min, timezone.get_current_timezone())
    calls = ModelCall.objects.filter(started_at__gte=storable(since))
    calls = calls.filter(conversation__hidden_at=None)
    totals = list(calls.values("model").annotate(**SUMS).order_by(F("calls").desc(), "model"))
    by_day = calls.values("model", day=TruncDate("started_at"))
    daily = list(by_day.annotate(**SUMS).order_by("-day", "model"))
    context = site.each_context(request) | {
        "title": _("Overview"),
        "opts": Conversation._meta,
        "periods": PERIODS,
        "period": period,
        "panels": [_panel(measure, days, totals[:COLOURS], daily) for measure in MEASURES],
        "undrawn": len(totals[COLOURS:]),
        "rows": [(sums, [measure.read(sums) for measure in MEASURES]) for sums in daily],
    }
    return render(request, "chat/admin/overview.html", context)


def _panel(measure: Measure, days: list[date], totals: list[Any], daily: list[Any]) -> Sums:
    readings: dict[str, dict[date, Figure]] = {total["model"]: {} for total in totals}
    for sums in daily:
        if sums["model"] in readings:
            readings[sums["model"]][sums["day"]] = measure.read(sums)
    values = [reading.value or 0 for model in readings.values() for reading in model.values()]
    chart = Chart(days, max(values, default=0), measure.label)
    series = [
        (total["model"], measure.read(total), chart.lines(readings[total["model"]]))
        for total in totals
    ]
    return {"title": measure.title, "chart": chart, "series": series}
