"""Charts the model calls of all users by day and model, in two queries. It shows no one's words."""

from datetime import date, datetime, time, timedelta
from typing import Any

from django.contrib import admin
from django.db.models import F
from django.db.models.functions import TruncDate
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils import timezone
from django.utils.translation import gettext as _
from django.views.decorators.http import require_safe

from chat.admin.chart import Chart, Reading
from chat.admin.measures import MEASURES, SUMS, Measure, Sums
from chat.models import Conversation, ModelCall
from chat.models.times import storable, with_zone

PERIODS = ["7", "30", "90"]
COLOURS = 8  # in the stylesheet, and so the number of models that are drawn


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
    readings: dict[str, dict[date, Reading]] = {total["model"]: {} for total in totals}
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
