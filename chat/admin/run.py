"""Runs in the admin: a list, and a timeline for each."""

from datetime import timedelta
from typing import Any

from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.utils.translation import gettext_lazy as _

from chat.admin.filters import ErrorFilter, ToolFilter
from chat.admin.recorded import RecordedAdmin
from chat.models import Run
from chat.models.model_call import Cost
from chat.templatetags.chat import dollars, duration


@admin.register(Run)
class RunAdmin(RecordedAdmin):
    list_display = ["__str__", "user", "model", "state", "calls", "cost", "took", "created_at"]
    list_select_related = ["conversation__owner"]
    list_filter = [
        ("conversation__owner", admin.RelatedOnlyFieldListFilter),
        "model",
        "state",
        ToolFilter,
        ErrorFilter,
        "created_at",
    ]
    date_hierarchy = "created_at"

    def get_queryset(self, request: HttpRequest) -> QuerySet[Run]:
        runs = super().get_queryset(request).filter(conversation__hidden_at=None)
        return runs.prefetch_related("model_calls")

    def change_view(
        self, request: HttpRequest, object_id: str, *args: Any, **kwargs: Any
    ) -> HttpResponse:
        run = self.find(request, object_id)
        return self.page(request, run, run)

    @admin.display(description=_("user"))
    def user(self, run: Run) -> str:
        return str(run.conversation.owner)

    @admin.display(description=_("model calls"))
    def calls(self, run: Run) -> int:
        return len(run.model_calls.all())

    @admin.display(description=_("cost"))
    def cost(self, run: Run) -> str:
        return dollars(Cost.of(run.model_calls.all()))

    @admin.display(description=_("duration"))
    def took(self, run: Run) -> str | None:
        if run.ended_at is None or run.state == Run.State.INTERRUPTED:
            return None
        return duration((run.ended_at - run.created_at) // timedelta(milliseconds=1))
